"""The rows that each goal needs, under the interval or test that will be reported."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.errors import InputError
from geinfer.estimators.proxy import FEWEST_LABELS
from geinfer.options import Alternative, Options, check_count, check_number
from geinfer.planning import power as powers
from geinfer.planning.assumptions import Assumed, as_seen
from geinfer.records.estimate import GEEstimate
from geinfer.records.sample_size import SampleSize
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.unseen import reach

_FEW_GROUPS = 30
_MILD_TAIL = 0.4
_NEVER = 1e-12
_NEARLY = 1.05
"""A pilot of copied rows shows a design effect a little above its group size."""
USUAL_POWER = 0.8


@dataclass(frozen=True)
class Planner:
    """Plans for one set of assumptions, at one confidence level."""

    assumed: Assumed
    options: Options

    def for_width(self, width: float) -> SampleSize:
        """The rows at which the two-sided interval is expected to be this wide."""
        rate, tail = self.assumed.rate, self.options.tail
        if rate is not None and self.assumed.group_size:
            possible = min(max(rate, _NEVER), 1 - _NEVER)
            n, _ = self._simulated(
                possible, lambda ends: bool(np.median(ends[1] - ends[0]) <= width)
            )
            method = "pseudo-group interval, by simulation"
            return self._plan(n, goal="width", width=width, method=method)

        def expected(n: int) -> float:
            if rate is not None:
                low, high = powers.rate_ends(rate, self._as_binomial(n), tail)
                return high - low
            quantile = Level(tail).quantile(self._df(n))
            sides = (self._padded(n, side) for side in (0, 1))
            return sum(shift + quantile * std_error for shift, std_error in sides)

        n = powers.fewest(lambda n: expected(n) <= width, self._fewest_rows)
        method = "t interval" if rate is None else "Clopper-Pearson interval"
        return self._plan(n, goal="width", width=width, method=method)

    def for_threshold(self, threshold: float, power: float, errors: int | None) -> SampleSize:
        """The rows at which the one-sided bound clears the threshold with this chance."""
        below = self.options.alternative == "less"
        assumed, goal = self.assumed, "below" if below else "above"
        truth = assumed.mean if assumed.rate is None else assumed.rate
        if truth is not None and not (truth < threshold if below else truth > threshold):
            raise InputError(
                f"No number of rows can show a value {goal} {threshold:g} if it is truly {truth:g}."
            )
        if assumed.mean is None:
            return self._for_rate(threshold, power, errors)
        gap = abs(threshold - assumed.mean)

        def chance(n: int) -> float:
            shift, padded = self._padded(n, int(below))
            quantile = Level(self.options.tail).quantile(self._df(n))
            # Skew also ties the standard error to the mean, so the bound varies more than that.
            tied = 0 if assumed.bounds else 1.5 * shift * quantile / (quantile**2 + 0.5)
            spread = max(self._std_error(n) + min(tied, self._std_error(n)), gap * 1e-9)
            signal = quantile + (gap - shift - quantile * padded) / spread
            return powers.t_power(signal, self._df(n), self.options.tail)

        n = powers.fewest(lambda n: chance(n) >= power, self._fewest_rows)
        return self._plan(n, goal=goal, threshold=threshold, power=chance(n), method="t bound")

    def for_difference(self, difference: float, power: float) -> SampleSize:
        """The rows at which the paired test finds this difference with this chance."""
        disagreement = self.assumed.disagreement
        if disagreement is not None and difference > disagreement * (1 + 1e-9):
            raise InputError(
                f"Models that disagree on {disagreement:g} of the rows can't differ by "
                f"{difference:g}. Assume more disagreement."
            )
        n = powers.fewest(lambda n: self._detects(difference, n) >= power, self._fewest_rows)
        return self._paired_plan(n, "difference", difference)

    def smallest_difference(self, n: int, power: float) -> SampleSize:
        """The smallest difference that the paired test finds in `n` rows with this chance."""
        if n < self._fewest_rows:
            raise InputError(f"n must be at least {self._fewest_rows}, to see how rows vary.")
        largest = self._largest_difference(n)
        if self._detects(largest, n) < power:
            raise InputError(
                f"{n:,} rows can't detect any difference with power {power:g} if the models "
                "disagree so seldom. Add rows."
            )
        from scipy.optimize import brentq

        def surplus(size: float) -> float:
            return self._detects(size, n) - power

        difference = largest * _NEVER
        if surplus(difference) < 0:
            root = brentq(surplus, difference, largest, xtol=difference * _NEVER, rtol=_NEVER)
            # Just past the root, so that the power is at least what was asked for.
            difference = min(root * (1 + 1e-10), largest)
        return self._paired_plan(n, "smallest_difference", difference)

    def _for_rate(self, threshold: float, power: float, errors: int | None) -> SampleSize:
        if not 0 < threshold < 1:
            raise InputError(
                f"A rate's threshold must be between 0 and 1; got {threshold:g}. For other "
                "values, give mean= and sd=, or a pilot."
            )
        below, rate = self.options.alternative == "less", self.assumed.rate
        limit = threshold if below else 1 - threshold
        chance = None if rate is None else rate if below else 1 - rate
        if errors is None and chance and self.assumed.group_size:
            return self._for_rate_in_groups(threshold, limit, chance, power)
        if errors is None:
            errors = (
                powers.errors_to_allow(chance, limit, self.options.tail, power) if chance else 0
            )
        trials = powers.rows_to_show(errors, limit, self.options.tail)
        planner = self
        if size := self.assumed.group_size:
            cautious = self.assumed.noting(
                "With few or no errors, nothing shows how alike a group's rows are, so each group "
                "counts as one row."
            )
            planner = replace(self, assumed=replace(cautious, design_effect=size))
            n = math.ceil(trials * size)
        else:
            n = powers.fewest(lambda n: self._as_binomial(n) >= trials, self._fewest_rows)
        plan = planner._plan(
            n,
            goal="below" if below else "above",
            threshold=threshold,
            power=None if chance is None else powers.chance_of_at_most(errors, trials, chance),
            allowed_errors=errors if n == trials or not errors or size else None,
            method="exact binomial bound",
        )
        if rate is None:
            seen = f"at most {errors:,} of the rows go" if errors else "no row goes"
            return replace(plan, assumed=f"{seen} wrong")
        return plan

    def _for_rate_in_groups(
        self, threshold: float, limit: float, chance: float, power: float
    ) -> SampleSize:
        """`limit` and `chance` are the threshold and the rate, as rates of the bad outcome."""

        def reached(ends: tuple[FloatArray, FloatArray]) -> float:
            return float(np.mean(ends[1] < limit))

        n, ends = self._simulated(chance, lambda ends: reached(ends) >= power)
        return self._plan(
            n,
            goal="below" if self.options.alternative == "less" else "above",
            threshold=threshold,
            power=reached(ends),
            method="pseudo-group bound, by simulation",
        )

    def _simulated(
        self, rate: float, enough: Callable[[tuple[FloatArray, FloatArray]], bool]
    ) -> tuple[int, tuple[FloatArray, FloatArray]]:
        """The fewest grouped rows whose simulated intervals are good enough, and their ends."""
        effect = self.assumed.design_effect
        # Caution can make a group's rows all alike, and no more.
        effect = max(effect, min(self._effect, self.assumed.group_size or 1))
        # Unequal groups are simulated as equal ones that are no smaller and no more informative.
        size = math.ceil(max(self.assumed.group_size or 1, effect / _NEARLY) - 1e-9)
        groups = powers.BetaBinomialGroups(size, rate, effect)
        count = powers.fewest(lambda count: enough(groups.ends(count, self.options.tail)), 2)
        return count * size, groups.ends(count, self.options.tail)

    def _detects(self, difference: float, n: int) -> float:
        disagreement, tail = self._disagreement(difference), self.options.tail
        if disagreement is None:
            return powers.t_power(difference / self._std_error(n), self._df(n), tail)
        trials = max(round(n / self._effect), 1)
        critical = Level(tail).quantile(self._df(n) if self._few_df else None)
        return powers.mcnemar_power(difference, disagreement, trials, critical)

    def _disagreement(self, difference: float) -> float | None:
        """As assumed; or that of independent errors, the second model being the noisier."""
        rate = self.assumed.rate
        if self.assumed.disagreement is not None or rate is None:
            return self.assumed.disagreement
        rate = min(rate, 1 - rate)
        if rate + difference > 1:
            raise InputError(f"No rate differs from {self.assumed.rate:g} by {difference:g}.")
        return max(2 * rate * (1 - rate) + difference * (1 - 2 * rate), difference)

    def _largest_difference(self, n: int) -> float:
        rate, disagreement = self.assumed.rate, self.assumed.disagreement
        if disagreement is not None:
            return disagreement
        return 1e3 * self._std_error(n) if rate is None else 1 - min(rate, 1 - rate)

    def _paired_plan(self, n: int, goal: str, difference: float) -> SampleSize:
        method = "paired t test" if self.assumed.sd is not None else "Tango's paired score test"
        power = self._detects(difference, n)
        return self._plan(n, goal=goal, difference=difference, power=power, method=method)

    @property
    def _fewest_rows(self) -> int:
        if self.assumed.group_size:
            return math.ceil(2 * self.assumed.group_size)
        if self.assumed.pool:
            return FEWEST_LABELS
        return 1 if self.assumed.sd is None else 2

    @property
    def _effect(self) -> float:
        """The design effect to plan for."""
        return self.assumed.design_effect * self.assumed.caution

    @property
    def _few_df(self) -> bool:
        """Whether a rate's interval uses Student's t, as it does for groups and for a series."""
        return bool(self.assumed.group_size) or math.isfinite(self.assumed.most_df)

    def _df(self, n: int) -> float:
        pool = self.assumed.pool
        units = pool.labelled_units(n) if pool else n / (self.assumed.group_size or 1)
        return min(max(units - 1, 1), self.assumed.most_df)

    def _std_error(self, n: int) -> float:
        if pool := self.assumed.pool:
            return math.sqrt(pool.variance(n, (self.assumed.sd or 0) ** 2 * self._effect))
        return (self.assumed.sd or 0) * math.sqrt(self._effect / n)

    def _padded(self, n: int, side: int) -> tuple[float, float]:
        """How far an unseen row or group moves one end outward, and the standard error there."""
        assumed, std_error, level = self.assumed, self._std_error(n), Level(self.options.tail)
        rows = assumed.pool.labelled_units(n) if assumed.pool else n / assumed.design_effect
        if assumed.bounds is None or assumed.mean is None:
            size = assumed.unseen[side]
            if assumed.shape is not None:
                size += (assumed.sd or 0) * assumed.shape.unseen(rows)[side]
            whole = reach(std_error**2, self._df(n), max(size, 0) / rows, level)
            return whole - level.quantile(self._df(n)) * std_error, std_error
        units = n / assumed.group_size if assumed.group_size else rows
        shift = abs(assumed.bounds[side] - assumed.mean) / (units + 1)
        return shift, math.hypot(std_error, shift)

    def _as_binomial(self, n: int) -> float:
        """Korn and Graubard's effective number of rows."""
        effective, level = n / self._effect, Level(self.options.tail)
        if not self._few_df:
            return effective
        return effective / level.widening(self._df(n)) ** 2

    def _plan(self, n: int, **fields: Any) -> SampleSize:
        assumed, groups = self.assumed, None
        if assumed.group_size:
            groups = math.ceil(n / assumed.group_size - 1e-9)
            if fields["goal"] != "smallest_difference":
                n = math.ceil(groups * assumed.group_size - 1e-9)
            if groups < _FEW_GROUPS:
                assumed = assumed.noting(
                    f"Intervals from fewer than {_FEW_GROUPS} groups can be too narrow; prefer "
                    "more groups, even if they are smaller."
                )
        if (pool := assumed.pool) and n > pool.rows:
            assumed = assumed.noting(
                f"Labelling all the pilot's {pool.rows:,} rows is not enough, so this is for a "
                "larger test set, labelled whole."
            )
        return SampleSize(
            n_with_proxy=max(pool.rows, n) if pool else None,
            n=n,
            n_groups=groups,
            confidence_level=self.options.confidence_level,
            alternative=self.options.alternative,
            assumed=assumed.in_words(),
            design_effect=assumed.design_effect,
            notes=assumed.notes,
            **fields,
        )


def rows_to_settle(pilot: GEEstimate, threshold: float, power: float = USUAL_POWER) -> int | None:
    """The rows in all at which a one-sided bound would probably put the value on one side.

    That is the side where the pilot's point lies, taken as the truth. None without a plan.
    """
    if pilot.proxy is not None:
        return None  # More labels would settle it, and those are not more rows.
    side = "below" if pilot.point < threshold else "above"
    try:
        options = Options(confidence_level=pilot.confidence_level)
        plan = plan_threshold(as_seen(pilot), side, threshold, power, None, options, None)
    except InputError:
        return None
    return max(plan.n, pilot.n + 1)


def _as_mean(assumed: Assumed) -> Assumed:
    """A difference of 0/1 values as any other value."""
    if assumed.disagreement is None:
        return assumed
    sd = (assumed.disagreement - (assumed.mean or 0) ** 2) ** 0.5
    return replace(assumed, sd=sd, rate=None, disagreement=None)


def plan_width(assumed: Assumed, width: float, options: Options) -> SampleSize:
    """The rows for a two-sided interval of this width."""
    check_number("width", width, above=0)
    if options.alternative != "two-sided":
        raise InputError("A one-sided interval has no width. Plan it with below= or above=.")
    assumed = _as_mean(assumed)
    if assumed.rate is None and assumed.sd is None:
        if assumed.mean is not None:
            raise InputError("With mean=, give sd=: the standard deviation of one row's loss.")
        assumed = replace(assumed, rate=0.5).noting(
            "No rate was given, so this is for a rate of 0.5, which needs the most rows."
        )
    if assumed.rate is not None and width >= 1:
        raise InputError(f"A rate's width must be below 1, as 0.02 is 2 points; got {width:g}.")
    return Planner(assumed.rate_toward(0.5), options).for_width(width)


def plan_threshold(
    assumed: Assumed,
    goal: str,
    threshold: float,
    power: float,
    errors: int | None,
    options: Options,
    alternative: Alternative | None,
) -> SampleSize:
    """The rows for a bound "below" or "above" the threshold, by default one-sided."""
    side: Alternative = "less" if goal == "below" else "greater"
    if alternative not in (None, "two-sided", side):
        raise InputError(f"{goal}= contradicts alternative={alternative!r}.")
    if errors is not None:
        check_count("errors", errors)
    assumed = _as_mean(assumed)
    if (assumed.mean is None) != (assumed.sd is None):
        raise InputError(f"For {goal}=, give rate=, or both mean= and sd=, or a pilot.")
    if assumed.rate is None and assumed.mean is None and errors is None:
        assumed = assumed.noting("To allow for errors, give the rate that you expect.")
    level = 1 - options.tail if alternative == "two-sided" else options.confidence_level
    # The rows needed soar as the truth nears the threshold, so it moves at most halfway.
    if assumed.rate is not None:
        # An exact bound is cautious already, so this one is mild.
        assumed = assumed.rate_toward((assumed.rate + threshold) / 2, _MILD_TAIL)
    elif assumed.mean is not None:
        assumed = assumed.mean_toward((assumed.mean + threshold) / 2)
    planner = Planner(assumed, Options(confidence_level=level, alternative=side))
    plan = planner.for_threshold(threshold, power, errors)
    return replace(plan, confidence_level=options.confidence_level, alternative=alternative or side)


def for_pairs(assumed: Assumed) -> Assumed:
    """The assumptions as a paired test needs them."""
    if assumed.disagreement == 0:
        raise InputError("Models that never disagree don't differ. Give a disagreement above 0.")
    if assumed.disagreement is not None or assumed.sd is not None:
        return replace(assumed, mean=None)
    if assumed.rate is None:
        raise InputError(
            "For a difference, give disagreement= or rate= for 0/1 values, sd= of the difference "
            "on a row for any others, or a pair from compare() as the pilot."
        )
    return assumed.rate_toward(0.5).noting(
        "The models' errors are taken to be independent. Real models tend to fail on the same "
        "rows and need fewer: give the share of rows on which they disagree, or a pilot pair."
    )
