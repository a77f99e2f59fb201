"""What a plan takes to be true of the rows to come: given outright, or read from a pilot."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from scipy.special import chdtri, ndtri

from geinfer.arrays import FloatArray, dot
from geinfer.errors import InputError
from geinfer.options import Options, check_number
from geinfer.planning import power as powers
from geinfer.records.comparison import Comparison, Pair
from geinfer.records.estimate import QUANTILE_LEVELS, GEEstimate, LossDistribution, ProxyUse
from geinfer.stats.designs.serial import DRIFT_DF
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.recommended import BETA_METHOD, BINOMIAL_METHODS, PSEUDO_GROUP_METHOD
from geinfer.stats.intervals.unseen import Extremes
from geinfer.wording import counted, plain_number

_SMALL_PILOT = 30
_UNLUCKY = 0.2
"""The chance that the truth is worse than a plan from a pilot allows for."""
_MOST_ROWS_IMAGINED = 100_000


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A row's value in standard deviations, at some normal scores. By default it is normal."""

    scores: tuple[float, ...] = (-9.0, 9.0)
    values: tuple[float, ...] = (-9.0, 9.0)
    rows: int = _MOST_ROWS_IMAGINED
    """The most rows whose extremes it describes."""

    @classmethod
    def of(cls, losses: LossDistribution | None, rows: int) -> "Shape | None":
        """The shape of a pilot's losses, between their quantiles."""
        if losses is None or not losses.sd:
            return None
        levels = np.clip(QUANTILE_LEVELS, 0.5 / rows, 1 - 0.5 / rows)
        values = (np.array(list(losses.quantiles.values())) - losses.mean) / losses.sd
        most = min(rows, _MOST_ROWS_IMAGINED)
        return cls(scores=tuple(ndtri(levels)), values=tuple(values), rows=most)

    def unseen(self, rows: float) -> FloatArray:
        """The unseen row that a typical sample's interval allows for, at each end."""
        n = int(min(max(rows, 2), self.rows))
        values = np.interp(ndtri((np.arange(n) + 0.5) / n), self.scores, self.values)
        influence = (values - values.mean()) / n
        return np.asarray(n * np.array(Extremes.of(influence).steps(dot(influence, influence))))


@dataclass(frozen=True, kw_only=True)
class Pool:
    """A pilot's rows, which all have a proxy, and of which more can be labelled."""

    rows: int
    units: int
    units_per_label: float
    least_variance: float
    """That of the estimate with every row labelled."""

    def labelled_units(self, labels: int) -> float:
        """How many rows, groups or times so many labels lie among."""
        return min(labels * self.units_per_label, self.units * max(labels / self.rows, 1))

    def variance(self, labels: int, residual: float) -> float:
        """`residual` is the variance of what the proxy misses. Past the pool, it grows too."""
        if labels >= self.rows:
            return self.least_variance * self.rows / labels
        return self.least_variance + residual * (1 / labels - 1 / self.rows)


@dataclass(frozen=True, kw_only=True)
class Assumed:
    """One independent row's distribution, and how far real rows fall short of independence."""

    rate: float | None = None
    """Set for 0/1 values."""
    mean: float | None = None
    sd: float | None = None
    disagreement: float | None = None
    """Set for a difference between 0/1 values."""
    bounds: tuple[float, float] | None = None
    """Set where the interval will add a row at each end of this range."""
    shape: Shape | None = None
    """Otherwise, what decides the unseen row that the interval will allow for."""
    unseen: tuple[float, float] = (0.0, 0.0)
    """How much larger the pilot's own interval shows that row to be, at each end."""
    pilot_rows: float | None = None
    """From a pilot, how many independent rows `rate` or `mean` rests on."""
    caution: float = 1.0
    """From a pilot, by what factor the variance may well exceed the one seen."""
    most_df: float = math.inf
    design_effect: float = 1.0
    group_size: float | None = None
    pool: Pool | None = None
    """Set where the plan is for labels. `sd` is then that of what the proxy misses."""
    source: str = ""
    notes: tuple[str, ...] = ()

    def in_words(self) -> str:
        """The assumptions, for the record."""
        named = {
            "a rate of": self.rate,
            "a mean of": self.mean,
            "a standard deviation of": self.sd,
            "disagreement on a share of": self.disagreement,
            "groups of": self.group_size,
        }
        parts = [f"{name} {plain_number(x)}" for name, x in named.items() if x is not None]
        return ", ".join(parts) + self.source

    def rate_toward(self, target: float, tail: float = _UNLUCKY) -> "Assumed":
        """A pilot's rate, moved toward the target as far as its exact bound at this tail."""
        if self.rate is None or self.pilot_rows is None:
            return self
        low, high = powers.rate_ends(self.rate, self.pilot_rows, tail)
        return replace(self, rate=min(max(target, low), high))

    def mean_toward(self, target: float) -> "Assumed":
        """A pilot's mean, moved toward the target as far as bad luck may have kept it away."""
        if self.mean is None or self.sd is None or self.pilot_rows is None:
            return self
        far = Level(_UNLUCKY).quantile() * self.sd * math.sqrt(self.caution / self.pilot_rows)
        return replace(self, mean=min(max(target, self.mean - far), self.mean + far))

    def noting(self, note: str) -> "Assumed":
        """The same, with one more note."""
        return replace(self, notes=(*self.notes, note))


def check_rate(name: str, value: object) -> None:
    """Refuse anything but a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, as 0.05 is 5%; got {value!r}.")


def from_numbers(
    rate: float | None, mean: float | None, sd: float | None, disagreement: float | None
) -> Assumed:
    """Check the assumptions that were given outright."""
    for name, share in (("rate", rate), ("disagreement", disagreement)):
        if share is not None:
            check_rate(name, share)
            if mean is not None or sd is not None:
                raise InputError(f"{name}= is for 0/1 values, and mean= and sd= for any others.")
    if mean is not None:
        check_number("mean", mean)
    if sd is not None:
        check_number("sd", sd, above=0)
    return Assumed(rate=rate, mean=mean, sd=sd, disagreement=disagreement, shape=Shape())


def from_pilot(pilot: GEEstimate | Pair) -> Assumed:
    """The pilot's result and design, allowing for its having seen too little variation by luck."""
    assumed = as_seen(pilot)
    rows = pilot.n / assumed.design_effect
    if isinstance(pilot, GEEstimate) and pilot.proxy is not None:
        rows = pilot.proxy.n_labelled
    assumed = replace(assumed, pilot_rows=rows)
    if assumed.disagreement is not None:
        most = powers.rate_ends(assumed.disagreement, rows, _UNLUCKY)[1]
        assumed = replace(assumed, disagreement=most)
    if assumed.sd is not None or pilot.design != "iid":
        # Losses are skewed, so their variance is worth about half of its degrees of freedom.
        df = max(pilot.df or min(pilot.n_units, rows) - 1, 2) / 2
        assumed = replace(assumed, caution=df / float(chdtri(df, 1 - _UNLUCKY)))
    small = min(pilot.n_units, rows) < _SMALL_PILOT
    return assumed.noting(
        "The plan allows for the chance that the pilot varied less than new rows will."
        + " But a pilot this small can miss rare, large losses altogether." * small
    )


def as_seen(pilot: GEEstimate | Pair) -> Assumed:
    """Take the pilot's point and spread as the truth, and its design as the one to come."""
    if isinstance(pilot, GEEstimate) and pilot.method != "test_set":
        raise InputError(
            "The pilot must be a fixed model's estimate on a test set. Give "
            "rate=, or mean= and sd=, instead."
        )
    if pilot.leaks if isinstance(pilot, Pair) else pilot.independence.status == "leak":
        raise InputError(
            "The pilot's test rows leak, so its result is flattering and would plan too few rows. "
            "Run it on clean rows, or give rate=, mean=, sd= or disagreement= instead."
        )
    use = pilot.proxy if isinstance(pilot, GEEstimate) else None
    if use is None and pilot.effective_n is None and pilot.design == "iid":
        raise InputError("The pilot must compare fixed models on a test set.")
    if pilot.undeclared:
        raise InputError(
            f"The pilot's rows show dependence in {' and '.join(pilot.undeclared)}, and a plan "
            "must know its kind. Run it with group= or time=, or with independent=True if the rows "
            "are independent after all."
        )
    if pilot.design == "crossed":
        raise InputError(
            "The pilot has two crossed kinds of group, such as items and seeds, and a plan must "
            "know which will grow. Run it with only that one as group= or time=, which holds the "
            "other fixed."
        )
    if isinstance(pilot, GEEstimate) and use is not None:
        return _with_a_proxy(pilot, use)
    effective_n = pilot.effective_n or pilot.n_units
    assumed = Assumed(
        design_effect=max(pilot.n / effective_n, 1.0),
        group_size=pilot.n / pilot.n_units if pilot.design == "clustered" else None,
        source=f", from a pilot of {counted(pilot.n, 'row')}",
        most_df=DRIFT_DF if pilot.design == "serial" else math.inf,
    )
    method = pilot.interval.method if pilot.interval else ""
    if isinstance(pilot, Pair) and pilot.disagreement:
        return replace(assumed, disagreement=pilot.disagreement, mean=pilot.point)
    if isinstance(pilot, GEEstimate) and (method in BINOMIAL_METHODS or _is_binary(pilot)):
        return replace(assumed, rate=pilot.point)
    bounded = isinstance(pilot, GEEstimate) and method in (BETA_METHOD, PSEUDO_GROUP_METHOD)
    if pilot.std_error is None or not (pilot.std_error or bounded):
        raise InputError(
            "The pilot shows no variation to plan from. Use a larger one, or give rate=, sd= or "
            "disagreement= instead."
        )
    sd = pilot.std_error * math.sqrt(effective_n)
    assumed = replace(assumed, mean=pilot.point, sd=sd)
    if isinstance(pilot, GEEstimate) and bounded:
        return replace(assumed, bounds=pilot.bounds)
    unseen, shape = _unseen_rows(pilot, assumed.most_df) * effective_n, None
    if isinstance(pilot, GEEstimate) and (shape := Shape.of(pilot.losses, round(effective_n))):
        unseen -= sd * shape.unseen(effective_n)
    return replace(assumed, shape=shape, unseen=(unseen[0], unseen[1]))


def _with_a_proxy(pilot: GEEstimate, use: ProxyUse) -> Assumed:
    """More of the pilot's own rows are to be labelled, in the way that its labelled ones were."""
    if pilot.interval is None or pilot.std_error is None or use.least_std_error is None:
        raise InputError("The pilot has no interval to plan from; its notes say why.")
    if use.n_labelled == pilot.n:
        raise InputError("Every row of the pilot is labelled. Run it without proxy= to plan.")
    least, units = use.least_std_error**2, use.n_units_labelled
    residual = max(pilot.std_error**2 - least, 0) / (1 / use.n_labelled - 1 / pilot.n)
    most_df = DRIFT_DF if pilot.design == "serial" else math.inf
    down, up = _unseen_rows(pilot, min(most_df, max(units - 1, 1))) * units
    return Assumed(
        mean=pilot.point,
        sd=math.sqrt(residual),
        unseen=(down, up),
        most_df=most_df,
        pool=Pool(
            rows=pilot.n,
            units=pilot.n_units,
            units_per_label=units / use.n_labelled,
            least_variance=least,
        ),
        source=f" in what the proxy misses, from a pilot of {counted(use.n_labelled, 'label')}",
    )


def _unseen_rows(pilot: GEEstimate | Pair, most_df: float) -> FloatArray:
    """The steps that would widen Student's interval to the pilot's own, at each end."""
    steps = np.zeros(2)
    if pilot.interval is None or pilot.std_error is None:
        return steps
    level = Level.of(
        Options(confidence_level=pilot.interval.confidence_level, alternative=pilot.alternative)
    )
    plain = level.quantile(min(pilot.df or max(pilot.n_units - 1, 1), most_df)) * pilot.std_error
    for side, open_when in enumerate(("less", "greater")):
        reach = abs((pilot.interval.low, pilot.interval.high)[side] - pilot.point)
        if pilot.alternative != open_when and reach > plain:
            steps[side] = (reach - plain**2 / reach) / level.quantile() ** 2
    return steps


def _is_binary(pilot: GEEstimate) -> bool:
    return pilot.losses is not None and pilot.losses.binary and pilot.bounds == (0, 1)


def with_groups(
    assumed: Assumed, design_effect: float | None, group_size: float | None, icc: float | None
) -> Assumed:
    """Put the design that was given in place of the pilot's, if any."""
    if design_effect is None and group_size is None and icc is None:
        return assumed
    if assumed.pool is not None:
        raise InputError(
            "A pilot with proxy= brings its own groups. Leave out group_size=, icc= and "
            "design_effect=, and run the pilot with group=."
        )
    if group_size is not None:
        check_number("group_size", group_size)
        if group_size < 1:
            raise InputError(f"group_size must be at least 1; got {group_size!r}.")
    if design_effect is None and group_size is not None and icc is not None:
        check_rate("icc", icc)
        design_effect = 1 + (group_size - 1) * icc
    elif design_effect is None or icc is not None:
        raise InputError(
            "Describe groups by group_size= with icc= (the correlation within a group), or by "
            "design_effect=."
        )
    check_number("design_effect", design_effect, above=0)
    return replace(assumed, design_effect=float(design_effect), group_size=group_size)


def usable_pilot(pilot: object, *, paired: bool) -> GEEstimate | Pair:
    """The estimate or pair to plan from. `paired` says that the plan is for a difference."""
    if isinstance(pilot, Comparison):
        if len(pilot.estimates) > 2:
            raise InputError("The pilot compares several models. Choose two: .pair(a, b) (--pair).")
        pilot = pilot.pairs[0]
    if isinstance(pilot, Pair) or (isinstance(pilot, GEEstimate) and not paired):
        return pilot
    if not isinstance(pilot, GEEstimate):
        raise InputError(
            "pilot must be the result of estimate(), or a pair from compare(); got "
            f"{type(pilot).__name__}."
        )
    if from_pilot(pilot).rate is None:
        raise InputError(
            "One model's estimate doesn't show how two models' losses move together. Use a pair "
            "from compare() as the pilot, or give sd= of the difference on a row."
        )
    return pilot
