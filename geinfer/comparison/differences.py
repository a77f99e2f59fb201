"""The difference between two fixed models on the same rows, and the test that suits it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot, sort_order
from geinfer.comparison.pairs import PairedDifference
from geinfer.data.observations import Observations
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.dependence import find_dependence
from geinfer.estimators.proxy import corrected_test
from geinfer.estimators.risk import bind, sample_of
from geinfer.options import Options
from geinfer.stats.designs.base import Design, NoIntervalError, Spread, effective_count, skew_of
from geinfer.stats.designs.independent import Independent
from geinfer.stats.intervals.bias import allowing_for, bias_of
from geinfer.stats.intervals.bootstrap import Scheme
from geinfer.stats.intervals.inference import SMOOTH_WITHIN, effective_n
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.paired import (
    ExactMcNemar,
    Inverted,
    PairedTest,
    Studentized,
    Tango,
    Union,
)
from geinfer.stats.intervals.recommended import CAUTIOUS, recommended_ends
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.intervals.unseen import Extremes, step_of
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import Mean, is_binary
from geinfer.stats.metrics.statistic import Bias, Combination, Statistic, difference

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
    def equal_rows(self) -> bool:
        """Whether the statistic averages several independent rows that all count equally."""
        statistic = self.sample.statistic
        several = statistic.row_values() is not None and statistic.n > 1
        return several and self.sample.simple and bool(statistic.weights.all())

    @cached_property
    def effective_rows(self) -> float:
        """Kish's count of the rows that the statistic rests on."""
        return effective_count(self.statistic.leverage())

    @cached_property
    def swing(self) -> float:
        """The most that one more independent unit could move the statistic; 0 if unknown."""
        statistic, sample = self.sample.statistic, self.sample
        span = statistic.bounds[1] - statistic.bounds[0]
        try:
            units = sample.spread.sure_units
        except NoIntervalError:
            units = effective_count(sample.leverage)
        if statistic.can_pad:
            ends = statistic.padded(float(statistic.weights.sum()) / units)
            # The two models may each move, in opposite directions.
            return max(ends[1].value - ends[0].value, span / (units + 1) * (self.rows is not None))
        return span / (units + 1) if np.isfinite(span) else 0.0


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


class _EqualRows(Sample):
    """A shortcut for independent rows that all count equally, since pairs run to thousands."""

    statistic: Combination
    simple = True

    @cached_property
    def point(self) -> float:
        return sum(term.factor() * term.statistic.value() for term in self.statistic.terms)

    @cached_property
    def influence(self) -> FloatArray:
        first, second = (term.statistic.influence() for term in self.statistic.terms)
        return first - second

    def _raw_spread(self) -> tuple[Spread, float]:
        n, squares = self.statistic.n, dot(self.influence, self.influence)
        variance = squares * n / (n - 1)
        spread = Spread(
            variance=variance,
            df=None,
            robust_variance=variance,
            robust_df=n - 1,
            skew=skew_of(self.influence),
            sure_units=n,
        )
        return spread, squares


@dataclass(frozen=True)
class _Paired:
    """Two models' statistics as one sample."""

    first: Scored
    second: Scored
    sample: Sample
    point: float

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


def difference_of(
    first: Scored, second: Scored, options: Options, *, exact: bool
) -> PairedDifference:
    """The first model minus the second."""
    own = first.sample
    kind = _EqualRows if first.equal_rows and second.equal_rows else Sample
    sample = kind(difference(first.statistic, second.statistic), own.design, options.seed)
    point = own.point - second.sample.point
    # The same values summed in another order must still tie.
    point = 0.0 if abs(point) <= _ROUNDING * abs(own.point) else point
    paired = _Paired(first, second, sample, point)
    rows = paired.row_differences if first.binary and second.binary else None
    disagreement = None
    if rows is not None:
        shares = first.statistic.leverage()
        disagreement = min(max(dot(shares, np.abs(rows)) / float(shares.sum()), abs(point)), 1.0)
    found = PairedDifference(point=point, disagreement=disagreement)
    try:
        spread = _spread(sample, options)
    except NoIntervalError as reason:
        spread, found = None, replace(found, notes=(f"No standard error: {reason}.",))
    found = replace(
        found,
        std_error=None if spread is None else math.sqrt(spread.variance),
        df=spread and spread.df,
        effective_n=(kind is Sample and effective_n(sample, spread)) or float(own.design.n_units),
    )
    if exact:
        return replace(found, test=_exact(paired, rows))
    if own.statistic.own_interval == "proxy":
        try:
            return replace(found, test=corrected_test(own, second.sample, options.interval_method))
        except NoIntervalError as reason:
            return replace(found, std_error=None, notes=(f"No interval: {reason}.",))
    if options.interval_method not in ("auto", CAUTIOUS.name):
        return replace(found, test=_on_request(paired, options.interval_method))
    if disagreement is not None and (sample.simple or spread is not None):
        found = replace(found, test=_tango(paired, disagreement, spread))
    elif spread is not None:
        found = _studentized(paired, spread, found)
    if spread is not None and sample.design.name in ("clustered", "crossed"):
        found = replace(found, worst_case=_with_a_failed_group(paired, spread))
    if options.interval_method == "auto" or found.test is None or spread is None:
        return found
    cautious = _on_request(paired, CAUTIOUS.name)
    return replace(found, test=Union.of(found.test, cautious, cautious.method))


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
    sample = Sample(difference(first.statistic, second.statistic), first.sample.design)
    if not sample.spread.robust_variance:
        return 0.0, 0.0
    return _open_steps(_Paired(first, second, sample, sample.point), sample.spread)


def _spread(sample: Sample, options: Options) -> Spread:
    spread = sample.spread
    if sample.statistic.has_influence or not options.n_resamples:
        return spread
    # The jackknife fails for a median or another rough function, and the bootstrap shows it.
    values = Scheme.for_design(sample.statistic, sample.design, sample.seed).values(options)
    values = values[np.isfinite(values)]
    variance = float(values.var(ddof=1)) if len(values) > 1 else 0.0
    too_large = sample.simple and spread.variance > SMOOTH_WITHIN**2 * variance > 0
    if too_large or variance > SMOOTH_WITHIN**2 * spread.variance:
        return replace(spread, variance=variance, robust_variance=variance, skew=0.0)
    return spread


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
    return Inverted(
        point=sample.point,
        bounds=sample.statistic.bounds,
        method=recommended_ends(sample, Level(0.025), name).method,
        method_ends=lambda level: recommended_ends(sample, level, name),
    )


def _tango(paired: _Paired, disagreement: float, spread: Spread | None) -> Tango:
    sample = paired.sample
    n = paired.first.effective_rows
    test = Tango(point=paired.point, bounds=(-1, 1), method="Tango", disagreement=disagreement, n=n)
    if spread is None or sample.simple:
        return test
    if spread.robust_variance > 0:
        n = min(n, (disagreement - paired.point**2) / spread.robust_variance)
    else:
        # With no variation to go by, assume the worst about dependence within units.
        n = min(n, spread.sure_units)
    return replace(test, method="Tango at the effective sample size", n=n, df=spread.robust_df)


def _studentized(paired: _Paired, spread: Spread, found: PairedDifference) -> PairedDifference:
    sample = paired.sample
    swing = paired.swing
    if not spread.robust_variance and not swing:
        # Every unit shows the same difference, so only its sign can be tested.
        return replace(
            found,
            sign_tail=0.5**spread.sure_units,
            notes=(
                "No interval: the difference is the same throughout, so it would have zero width. "
                "For a loss with a known range, give bounds=.",
            ),
        )
    test = Studentized(
        point=paired.point,
        bounds=sample.statistic.bounds,
        method="paired t, widened" if swing else "paired t, widened for an unseen extreme",
        variance=spread.robust_variance,
        df=spread.robust_df,
        skew=spread.skew,
        steps=_steps_in_range(paired, spread) if swing else _open_steps(paired, spread),
    )
    if paired.first.sample.statistic.own_interval == "auc" and sample.simple:
        # DeLong's normal quantile is too short where a class has only a handful of rows.
        fewest = min(each.used for each in paired.first.sample.statistic.class_totals())
        df = fewest - 1 if fewest < _FEW_ROWS else None
        test = replace(test, method="paired DeLong, widened away from zero", df=df, skew=0.0)
    try:
        moved = allowing_for(bias_of(sample), Ends(0.0, 0.0, test.method))
    except NoIntervalError as reason:
        return replace(found, notes=(f"No interval: {reason}.",))
    if not (shift := moved.low + moved.high):
        return replace(found, test=test)
    unbiased = replace(test, point=test.point + shift)
    return replace(found, test=Union.of(test, unbiased, moved.method))


def _steps_in_range(paired: _Paired, spread: Spread) -> tuple[float, float]:
    """The unseen disagreements of a bounded metric."""
    differing, typical = _disagreements(paired.sample, spread)
    # The fewer the disagreements, the less they say about how large one can be.
    step, point = max(typical, paired.swing / (1 + differing)), paired.point
    if not point or not spread.robust_variance:
        return step, step
    # This much keeps the end from jumping as it crosses zero.
    across = min(step, 2 * spread.robust_variance / abs(point))
    return (across, step) if point > 0 else (step, across)


def _open_steps(paired: _Paired, spread: Spread) -> tuple[float, float]:
    """The unseen extreme unit of a difference. Its tail is as heavy as either model's losses'."""
    extremes, first, second = paired.sample.extremes, paired.first, paired.second
    heaviness, crossed = max(first.heaviness, second.heaviness), 0.0
    if first.losses is not None and second.losses is not None:
        crossing = _worst_crossing(first.losses, second.losses)
        crossed = 2 * heaviness**2 * crossing * max(extremes.down, extremes.up)
    variance = spread.robust_variance
    down, up = (
        max(own, step_of(largest, heaviness, variance), crossed)
        for own, largest in zip(extremes.steps(variance), (extremes.down, extremes.up), strict=True)
    )
    return down, up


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
        bounds=paired.sample.statistic.bounds,
        method="paired t, with a pseudo-group",
        variance=spread.robust_variance,
        df=spread.robust_df,
        steps=(paired.swing, paired.swing),
    )


def _disagreements(sample: Sample, spread: Spread) -> tuple[float, float]:
    """About how many units the models differ on, and how far one of them moves the difference."""
    if not spread.robust_variance:
        return 0.0, 0.0
    if not sample.statistic.has_influence:
        return spread.sure_units, 0.0
    sizes = np.abs(sample.influence)
    largest = float(sizes.max())
    sizes /= largest
    squares = sizes**2
    total = float(squares.sum())
    dependence = max(spread.robust_variance / (total * largest**2), 1)
    return total**2 / dot(squares, squares), dependence * largest * dot(squares, sizes) / total
