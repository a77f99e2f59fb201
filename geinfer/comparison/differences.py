"""The difference between two fixed models on the same rows, and the test that suits it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, islice, pairwise
from typing import Any, Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot, sort_order
from geinfer.comparison.pairs import PairedDifference
from geinfer.data.observations import Observations
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.dependence import find_dependence
from geinfer.estimators.proxy import corrected_tests
from geinfer.estimators.risk import bind, sample_of
from geinfer.options import Options
from geinfer.progress import part_of, progress_bar
from geinfer.stats.designs.base import Design, NoIntervalError, Spread, effective_count
from geinfer.stats.designs.draws import MANY_COLUMNS
from geinfer.stats.designs.independent import Independent
from geinfer.stats.intervals.bias import allowing_for, bias_of, judged
from geinfer.stats.intervals.gaps import Gap, Sizes, Tails, every_gap
from geinfer.stats.intervals.inference import SMOOTH_WITHIN, after_the_jackknife, effective_n
from geinfer.stats.intervals.method import Ends
from geinfer.stats.intervals.paired import (
    ExactMcNemar,
    Inverted,
    PairedTest,
    Studentized,
    Tango,
    Union,
)
from geinfer.stats.intervals.recommended import CAUTIOUS
from geinfer.stats.intervals.sample import Sample, beyond_rounding
from geinfer.stats.intervals.unseen import Extremes, step_of
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import Mean, is_binary
from geinfer.stats.metrics.statistic import Bias, Statistic, difference

_FEW_ROWS = 10
_PAIRS_SEARCHED = 5
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class _Cached(Statistic):
    """A statistic that keeps its answers, since every pair asks it the same questions."""

    inner: Statistic

    def __post_init__(self) -> None:
        for name in ("weights", "bounds", "has_influence"):
            object.__setattr__(self, name, getattr(self.inner, name))

    @cached_property
    def _as_given(self) -> tuple[float, FloatArray, IntArray | None]:
        return self.inner.value(), self.inner.leverage(), self.inner.parts()

    @cached_property
    def _influence(self) -> FloatArray:
        return self.inner.influence()

    @cached_property
    def _batches(self) -> dict[int, FloatArray]:
        return {}

    @property
    def bias(self) -> Bias:
        return self.inner.bias

    def value(self) -> float:
        return self._as_given[0]

    def leverage(self) -> FloatArray:
        return self._as_given[1]

    def parts(self) -> IntArray | None:
        return self._as_given[2]

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        return self._influence if counts is None else self.inner.influence(counts)

    def values(self, counts: IntArray) -> FloatArray:
        key = hash(counts.astype(np.int16).tobytes())
        if key not in self._batches:
            self._batches[key] = self.inner.values(counts)
        return self._batches[key]

    def trace(self) -> FloatArray:
        return self.inner.trace()

    def take(self, rows: IntArray) -> Self:
        return replace(self, inner=self.inner.take(rows))

    def keys(self) -> list[AnyArray]:
        return self.inner.keys()


@dataclass(frozen=True, eq=False)
class Scored:
    """One model. All the models of a comparison share one design and one order of rows."""

    sample: Sample
    rows: FloatArray | None
    """Where the statistic is a mean, or an increasing function of one, what it averages."""
    linked: bool
    losses: FloatArray | None = None
    """The loss on each row that the statistic is made from, if there is one."""

    @cached_property
    def heaviness(self) -> float:
        """The index of the losses' upper tail; 0 without them."""
        losses = self.losses
        return 0.0 if losses is None else Extremes.of(losses - losses.mean()).heaviness(upper=True)

    @cached_property
    def statistic(self) -> Statistic:
        """The statistic to build differences from."""
        return _Cached(self.sample.statistic)

    @cached_property
    def binary(self) -> bool:
        """Whether the statistic is a share of rows."""
        plain = self.rows is not None and not self.linked
        return plain and self.statistic.bounds == (0, 1) and is_binary(np.asarray(self.rows))

    @cached_property
    def loss_range(self) -> tuple[float, float, float]:
        """The least loss, the mean and the largest."""
        losses = np.asarray(self.losses)
        return float(losses.min()), float(losses.mean()), float(losses.max())

    @cached_property
    def effective_rows(self) -> float:
        """Kish's count of the rows that the statistic rests on."""
        return effective_count(self.statistic.leverage())

    @cached_property
    def smallest_class(self) -> int:
        """For a ranking, the rows that count in its smaller class."""
        return min(each.used for each in self.sample.statistic.class_totals())

    @cached_property
    def swing(self) -> float:
        """The most that one more independent unit could move the statistic; 0 if unknown."""
        statistic, sample = self.sample.statistic, self.sample
        span = statistic.bounds[1] - statistic.bounds[0]
        if not (statistic.can_pad or np.isfinite(span)):
            return 0.0
        units = sample.spread.sure_units if sample.has_spread else effective_count(sample.leverage)
        if statistic.can_pad:
            ends = statistic.padded(float(statistic.weights.sum()) / units)
            # The two models may each move, in opposite directions.
            return max(ends[1].value - ends[0].value, span / (units + 1) * (self.rows is not None))
        return span / (units + 1)


def settled(metric: Metric, data: Mapping[str, Observations]) -> Metric:
    """One reading of the metric for all: values are binary only if every model's are."""
    readings = [metric.settled(own) for own in data.values()]
    for reading, own in zip(readings, data.values(), strict=True):
        if (per_row := reading.per_row) and per_row.row_bounds(own) != (0, 1):
            return reading
    return readings[0]


def _statistics(
    metric: Metric, data: Mapping[str, Observations], options: Options
) -> dict[str, Statistic]:
    statistics = {}
    for name, own in data.items():
        try:
            statistics[name] = bind(metric, own, options.average_over)
        except (InputError, NotEstimableError) as error:
            raise type(error)(f"For {name!r}: {error}") from error
    return statistics


def score(metric: Metric, data: Mapping[str, Observations], options: Options) -> dict[str, Scored]:
    """Bind the metric to each model's rows."""
    statistics = _statistics(metric, data, options)
    design, order = _shared_design(statistics, next(iter(data.values())), options.seed)

    def scored(statistic: Statistic, own: Observations) -> Scored:
        if own.proxy is not None:
            ordered = statistic if order is None else statistic.take(order)
            return Scored(Sample(ordered, design, options.seed), None, linked=False)
        rows, link = statistic.row_values(), statistic.link
        if rows is None and metric.per_row and metric.link is None:
            rows = metric.per_row.losses(own)
        losses = metric.row_losses(own) if rows is None else rows
        if order is not None:
            statistic = statistic.take(order)
            rows, losses = (None if each is None else each[order] for each in (rows, losses))
        return Scored(Sample(statistic, design, options.seed), rows, link is not None, losses)

    return {name: scored(statistics[name], own) for name, own in data.items()}


def _shared_design(
    statistics: Mapping[str, Statistic], data: Observations, seed: int
) -> tuple[Design, IntArray | None]:
    """The design, and for independent rows an order that the order given has no bearing on."""
    if data.group is not None or data.time is not None:
        return sample_of(next(iter(statistics.values())), data, seed).design, None
    keys = [key for name in sorted(statistics) for key in statistics[name].keys()]  # noqa: SIM118
    if data.strata is None:
        return Independent(np.array([data.n])), sort_order(keys)
    return Independent(np.bincount(data.strata)), sort_order([data.strata, *keys])


@dataclass(eq=False)
class _Paired:
    """What a test needs to know of one model minus another."""

    first: Scored
    second: Scored
    options: Options

    def __post_init__(self) -> None:
        first, second = self.first, self.second
        point = first.sample.point - second.sample.point
        # The same values summed in another order must still tie.
        self.point = 0.0 if abs(point) <= _ROUNDING * abs(first.sample.point) else point
        (low, high), (other_low, other_high) = first.statistic.bounds, second.statistic.bounds
        self.bounds = low - other_high, high - other_low

    @cached_property
    def sample(self) -> Sample:
        """The two statistics as one."""
        statistic = difference(self.first.statistic, self.second.statistic)
        return Sample(statistic, self.first.sample.design, self.options.seed)

    @property
    def simple(self) -> bool:
        """Whether the rows that count are independent, equally weighted and from one stratum."""
        return self.sample.simple

    @property
    def swing(self) -> float:
        """The most that one more independent unit could move either model; 0 if unknown."""
        return max(self.first.swing, self.second.swing)

    @cached_property
    def row_differences(self) -> FloatArray | None:
        """Where both statistics average the same rows, the difference on each."""
        first, second = self.first, self.second
        if first.rows is None or second.rows is None or first.linked:
            return None
        same = np.array_equal(first.statistic.weights, second.statistic.weights)
        return first.rows - second.rows if same else None

    def disagreement(self) -> float | None:
        """For 0/1 values, the share of rows on which the two differ."""
        if not (self.first.binary and self.second.binary) or (share := self._differing()) is None:
            return None
        return min(max(share, abs(self.point)), 1.0)

    def _differing(self) -> float | None:
        rows, shares = self.row_differences, self.first.statistic.leverage()
        return None if rows is None else dot(shares, np.abs(rows)) / float(shares.sum())

    def spread(self) -> Spread:
        """Raises `NoIntervalError` without one."""
        sample = self.sample
        if sample.statistic.has_influence or not self.options.n_resamples:
            return sample.spread
        # The jackknife fails for a median or another rough function, and the bootstrap shows it.
        with after_the_jackknife(sample, self.options):
            spread, values = sample.spread, sample.scheme().values(self.options)
        values = values[np.isfinite(values)]
        variance = float(values.var(ddof=1)) if len(values) > 1 else 0.0
        too_large = sample.simple and spread.variance > SMOOTH_WITHIN**2 * variance > 0
        if too_large or variance > SMOOTH_WITHIN**2 * spread.variance:
            return replace(spread, variance=variance, robust_variance=variance, skew=0.0)
        return spread

    def effective_n(self, spread: Spread | None) -> float:
        """The independent, equally weighted rows that would be as informative."""
        return effective_n(self.sample, spread) or float(self.sample.design.n_units)

    def bias(self) -> float:
        """Raises `NoIntervalError` where it can't be judged."""
        return bias_of(self.sample)

    def tails(self) -> Tails:
        """Of the units' influences."""
        seen = self.sample.extremes
        return Tails(seen.down, seen.up, seen.heaviness(upper=False), seen.heaviness(upper=True))

    def disagreements(self, spread: Spread) -> Sizes:
        """About how many units the models differ on, and how far one moves the difference."""
        if not self.sample.statistic.has_influence:
            return Sizes(spread.sure_units, 0.0)
        sizes = np.abs(self.sample.influence)
        largest = float(sizes.max())
        sizes /= largest
        squares = sizes**2
        total = float(squares.sum())
        dependence = max(spread.robust_variance / (total * largest**2), 1)
        typical = dependence * largest * dot(squares, sizes) / total
        return Sizes(total**2 / dot(squares, squares), typical)


@dataclass(eq=False)
class _Measured(_Paired):
    """The same answers, for equal rows whose influences were measured with every other pair's."""

    gap: Gap
    like: Spread
    """Any model's. Its degrees of freedom depend on the rows alone."""

    @property
    def simple(self) -> bool:
        return True

    def _differing(self) -> float:
        n = self.first.statistic.n
        return round(n * (n * self.gap.squares + self.point**2)) / n

    def spread(self) -> Spread:
        (squares, variance, skew, _), own = self.gap, self.like
        spread = Spread(
            variance=variance,
            df=own.df,
            robust_variance=variance,
            robust_df=own.robust_df,
            skew=skew,
            sure_units=own.sure_units,
        )
        return beyond_rounding(spread, self.point, squares)

    def effective_n(self, spread: Spread | None) -> float:
        return float(self.first.statistic.n)

    def bias(self) -> float:
        ours, theirs = self.first.statistic.bias, self.second.statistic.bias
        size = ours.size - theirs.size
        return judged(Bias(size, ours.thin + theirs.thin, ours.parts + theirs.parts))

    def tails(self) -> Tails:
        return shape if isinstance(shape := self.gap.shape, Tails) else super().tails()

    def disagreements(self, spread: Spread) -> Sizes:
        if not isinstance(shape := self.gap.shape, Sizes):
            return super().disagreements(spread)
        return Sizes(shape.units, shape.typical * self.gap.variance / self.gap.squares)


def _have_equal_rows(models: Sequence[Scored]) -> bool:
    """Whether every model counts the same independent rows, equally within each class."""
    parts = models[0].statistic.parts()

    def is_equal(model: Scored) -> bool:
        sample, own = model.sample, model.statistic.parts()
        if not (
            sample.statistic.has_influence and sample.simple and sample.statistic.weights.all()
        ):
            return False
        if parts is None or own is None:
            same, classes = parts is own, [sample.leverage]
        else:
            same = bool(model.swing) and np.array_equal(parts, own)
            classes = [sample.leverage[own == code] for code in range(own.max() + 1)]
        return same and all(0 < each.min() == each.max() for each in classes)

    return all(map(is_equal, models)) and models[0].sample.has_spread


def every_difference(
    models: Mapping[str, Scored], options: Options, *, exact: bool
) -> dict[tuple[str, str], PairedDifference]:
    """Each model minus each later one."""
    scored, pairs = list(models.values()), list(combinations(models, 2))
    found, gaps = {}, []
    with progress_bar("Pairs", 1, options.progress) as advance:
        if len(scored) >= MANY_COLUMNS and _have_equal_rows(scored):
            influences, parts = [m.sample.influence for m in scored], scored[0].statistic.parts()
            with part_of(advance, 0.5):
                gaps = every_gap(influences, parts, options, tails=not scored[0].swing)
        for number, (a, b) in enumerate(pairs):
            given = models[a], models[b], options
            paired = (
                _Measured(*given, gaps[number], scored[0].sample.spread)
                if gaps
                else _Paired(*given)
            )
            if paired.first.statistic.has_influence:
                found[a, b] = _tested(paired, exact=exact)
                advance((0.5 if gaps else 1) / len(pairs))
                continue
            # A user's function is slow, and its values are found in a model's first pair and kept.
            with part_of(advance, ((number == 0) + (number < len(scored) - 1)) / len(scored)):
                found[a, b] = _tested(paired, exact=exact)
    return found


def difference_of(
    first: Scored, second: Scored, options: Options, *, exact: bool
) -> PairedDifference:
    """The first model minus the second."""
    return every_difference({"a": first, "b": second}, options, exact=exact)["a", "b"]


def _tested(paired: _Paired, *, exact: bool) -> PairedDifference:
    own, method = paired.first.sample, paired.options.interval_method
    disagreement, notes = paired.disagreement(), []
    try:
        spread = paired.spread()
    except NoIntervalError as reason:
        spread, notes = None, [f"No standard error: {reason}."]
    found = partial(
        PairedDifference,
        point=paired.point,
        disagreement=disagreement,
        std_error=None if spread is None else math.sqrt(spread.variance),
        df=None if spread is None else spread.df,
        effective_n=paired.effective_n(spread),
        notes=tuple(notes),
    )
    if exact:
        return found(test=_exact(paired, None if disagreement is None else paired.row_differences))
    if own.statistic.own_interval == "proxy":
        try:
            test, worst_case = corrected_tests(own, paired.second.sample, method)
            return found(test=test, worst_case=worst_case)
        except NoIntervalError as reason:
            return found(std_error=None, notes=(f"No interval: {reason}.",))
    if method not in ("auto", CAUTIOUS.name):
        return found(test=_on_request(paired, method))
    if disagreement is not None and (paired.simple or spread is not None):
        tested = found(test=_tango(paired, disagreement, spread))
    else:
        tested = found() if spread is None else found(**_studentized(paired, spread))
    if spread is not None and own.design.name in ("clustered", "crossed"):
        tested = replace(tested, worst_case=_with_a_failed_group(paired, spread))
    if method == "auto" or tested.test is None or spread is None:
        return tested
    cautious = _on_request(paired, CAUTIOUS.name)
    return replace(tested, test=Union.of(tested.test, cautious, cautious.method))


def allowing_for_dependence(
    declared: PairedDifference, dependent: PairedDifference
) -> PairedDifference:
    """The textbook standard error, with a test that holds under the dependence found as well."""
    test = dependent.test
    if test is not None and declared.test is not None:
        test = Union.of(declared.test, test, test.method)
    return replace(dependent, std_error=declared.std_error, df=declared.df, test=test)


def with_found_dependence(
    metric: Metric, data: Mapping[str, Observations], searched: str, options: Options
) -> dict[str, Observations]:
    """Every model's rows, under any dependence that one model's columns or their order show."""
    statistics = list(_statistics(metric, data, options).values())
    gaps = [difference(a, b) for a, b in islice(pairwise(statistics), _PAIRS_SEARCHED)]
    found = find_dependence([*statistics, *gaps], data[searched], options)
    return {name: replace(own, **found) for name, own in data.items()}


def unseen_steps(
    metric: Metric, data: Mapping[str, Observations], options: Options
) -> tuple[float, float]:
    """How far an unseen unit would move two models' difference in an unbounded metric."""
    first, second = score(metric, data, options).values()
    paired = _Paired(first, second, options)
    spread = paired.sample.spread
    return _open_steps(paired, spread) if spread.robust_variance else (0.0, 0.0)


def _exact(paired: _Paired, rows: FloatArray | None) -> PairedTest:
    if rows is None or not paired.sample.simple:
        raise InputError(
            "exact=True is McNemar's exact test, for 0/1 values such as errors on independent, "
            "equally weighted rows. It can't allow for other metrics, or for group=, time=, "
            "strata= or weight=; leave it out."
        )
    rows = rows[paired.sample.statistic.weights > 0]
    return ExactMcNemar(
        point=paired.point,
        bounds=(-1, 1),
        method="exact McNemar, melded",
        first_only=int((rows > 0).sum()),
        second_only=int((rows < 0).sum()),
        n=len(rows),
    )


def _on_request(paired: _Paired, name: str) -> PairedTest:
    sample, rows = paired.sample, paired.row_differences
    if rows is not None and paired.first.sample.statistic.row_values() is not None:
        mean = Mean.of(rows, sample.statistic.weights, sample.statistic.bounds)
        sample = Sample(mean, sample.design, sample.seed)
    return Inverted.of(sample, name)


def _tango(paired: _Paired, disagreement: float, spread: Spread | None) -> Tango:
    n = paired.first.effective_rows
    test = Tango(point=paired.point, bounds=(-1, 1), method="Tango", disagreement=disagreement, n=n)
    if spread is None or paired.simple:
        return test
    if spread.robust_variance > 0:
        n = min(n, (disagreement - paired.point**2) / spread.robust_variance)
    else:
        # With no variation to go by, assume the worst about dependence within units.
        n = min(n, spread.sure_units)
    return replace(test, method="Tango at the effective sample size", n=n, df=spread.robust_df)


def _studentized(paired: _Paired, spread: Spread) -> dict[str, Any]:
    """The fields of a `PairedDifference` that hold its test, or say why it has none."""
    swing, statistic = paired.swing, paired.first.sample.statistic
    if not spread.robust_variance and not swing:
        # Every unit shows the same difference, so only its sign can be tested.
        note = (
            "No interval: the difference is the same throughout, so it would have zero width. "
            "For a loss with a known range, give bounds=."
        )
        return {"sign_tail": 0.5**spread.sure_units, "notes": (note,)}
    test = Studentized(
        point=paired.point,
        bounds=paired.bounds,
        method="paired t, widened" if swing else "paired t, widened for an unseen extreme",
        variance=spread.robust_variance,
        df=spread.robust_df,
        skew=spread.skew,
        steps=_steps_in_range(paired, spread) if swing else _open_steps(paired, spread),
    )
    if statistic.own_interval == "auc" and paired.simple:
        # DeLong's normal quantile is too short where a class has only a handful of rows.
        if (fewest := paired.first.smallest_class) < 2:
            return {"notes": ("No interval: the difference rests on one row of a class.",)}
        df = fewest - 1 if fewest < _FEW_ROWS else None
        test = replace(test, method="paired DeLong, widened away from zero", df=df, skew=0.0)
    try:
        moved = allowing_for(paired.bias(), Ends(0.0, 0.0, test.method))
    except NoIntervalError as reason:
        return {"notes": (f"No interval: {reason}.",)}
    if not (shift := moved.low + moved.high):
        return {"test": test}
    return {"test": Union.of(test, replace(test, point=test.point + shift), moved.method)}


def _steps_in_range(paired: _Paired, spread: Spread) -> tuple[float, float]:
    """The unseen disagreements of a bounded metric."""
    differing, typical = paired.disagreements(spread) if spread.robust_variance else (0.0, 0.0)
    # The fewer the disagreements, the less they say about how large one can be.
    step, point = max(typical, paired.swing / (1 + differing)), paired.point
    if not point or not spread.robust_variance:
        return step, step
    # This much keeps the end from jumping as it crosses zero.
    across = min(step, 2 * spread.robust_variance / abs(point))
    return (across, step) if point > 0 else (step, across)


def _open_steps(paired: _Paired, spread: Spread) -> tuple[float, float]:
    """The unseen extreme unit of a difference. Its tail is as heavy as either model's losses'."""
    tails, first, second = paired.tails(), paired.first, paired.second
    heaviness = max(first.heaviness, second.heaviness)
    down = step_of(tails.down, max(tails.lower_index, heaviness), spread.robust_variance)
    up = step_of(tails.up, max(tails.upper_index, heaviness), spread.robust_variance)
    if first.losses is None or second.losses is None:
        return down, up
    least = 2 * heaviness**2 * max(tails.down, tails.up)
    if least * _most_crossing(first, second) <= min(down, up):
        return down, up
    least *= _worst_crossing(first.losses, second.losses)
    return max(down, least), max(up, least)


def _most_crossing(first: Scored, second: Scored) -> float:
    """A bound on `_worst_crossing` that reads no rows, and is all that light tails need."""
    ends = first.loss_range, second.loss_range
    seen = max(abs(ours - theirs) for ours, theirs in zip(*ends, strict=True))
    return 2 * math.sqrt((max(map(max, ends)) - min(map(min, ends))) / seen) if seen else math.inf


def _worst_crossing(first: FloatArray, second: FloatArray) -> float:
    """The difference had the hardest row also been where the models part most, over the largest.

    A difference of squared errors is the residuals' sum times their difference, and a sample
    seldom has the extremes of both on one row.
    """
    floor = min(first.min(), second.min())
    a, b = np.sqrt(first - floor), np.sqrt(second - floor)
    both, apart = a + b, np.abs(a - b)
    seen = float((both * apart).max())
    return float(both.max() * apart.max()) / seen if seen else 0.0


def _with_a_failed_group(paired: _Paired, spread: Spread) -> Studentized | None:
    """For a bounded metric, the test that allows for groups on which either model fails whole."""
    if not paired.swing:
        return None
    return Studentized(
        point=paired.point,
        bounds=paired.bounds,
        method="paired t, with a pseudo-group",
        variance=spread.robust_variance,
        df=spread.robust_df,
        steps=(paired.swing, paired.swing),
    )
