"""The difference between two fixed models on the same rows, and the test that suits it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot, sort_order
from geinfer.comparison.pairs import PairedDifference
from geinfer.data.observations import Observations
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.risk import bind, sample_of
from geinfer.options import Options
from geinfer.stats.designs.base import Design, NoIntervalError, Spread, effective_count, skew_of
from geinfer.stats.designs.independent import Independent
from geinfer.stats.intervals.bootstrap import Scheme
from geinfer.stats.intervals.inference import LARGE_SKEW, SMOOTH_WITHIN, effective_n
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.paired import ExactMcNemar, Inverted, PairedTest, Studentized, Tango
from geinfer.stats.intervals.recommended import CAUTIOUS, recommended_ends
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import Mean, is_binary
from geinfer.stats.metrics.statistic import Combination, Statistic, difference
from geinfer.wording import counted

_FEW_ROWS = 10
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


def score(metric: Metric, data: Mapping[str, Observations], options: Options) -> dict[str, Scored]:
    """Bind the metric to each model's rows."""
    statistics = {}
    for name, own in data.items():
        try:
            statistics[name] = bind(metric, own, options.average_over)
        except (InputError, NotEstimableError) as error:
            raise type(error)(f"For {name!r}: {error}") from error
    design, order = _shared_design(statistics, next(iter(data.values())), options.seed)

    def scored(statistic: Statistic, own: Observations) -> Scored:
        rows, link = statistic.row_values(), statistic.link
        if rows is None and metric.per_row and metric.link is None:
            rows = metric.per_row.losses(own)
        if order is not None:
            statistic, rows = statistic.take(order), None if rows is None else rows[order]
        return Scored(Sample(statistic, design, options.seed), rows, link is not None)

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
        effective_n=(kind is Sample and effective_n(sample, spread)) or float(own.design.n_units),
    )
    if exact:
        return replace(found, test=_exact(paired, rows))
    if options.interval_method not in ("auto", CAUTIOUS.name):
        return replace(found, test=_on_request(paired, options.interval_method))
    if disagreement is not None and (sample.simple or spread is not None):
        cautions, test = _few_groups_differ(sample, rows), _tango(paired, disagreement, spread)
        found = replace(found, test=test, notes=(*found.notes, *cautions))
        if cautions:
            # A model may fail on whole groups, and then each counts as one row.
            found = replace(found, worst_case=replace(test, n=min(test.n, sample.design.n_units)))
    elif spread is not None:
        found = _studentized(paired, spread, found)
    if options.interval_method == "auto" or found.test is None or spread is None:
        return found
    wider = _wider_of(found.test, _on_request(paired, CAUTIOUS.name))
    return replace(found, test=wider, too_narrow=False)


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


def _wider_of(usual: PairedTest, cautious: PairedTest) -> PairedTest:
    def ends(level: Level) -> Ends:
        ours, theirs = cautious.ends(level), usual.ends(level)
        return Ends(min(ours.low, theirs.low), max(ours.high, theirs.high), ours.method)

    return Inverted(
        point=usual.point, bounds=usual.bounds, method=cautious.method, method_ends=ends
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
    swing = max(paired.first.swing, paired.second.swing)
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
    differing, step = _disagreements(sample, spread) if swing else (0.0, 0.0)
    test = Studentized(
        point=paired.point,
        bounds=sample.statistic.bounds,
        method="paired t, widened" if swing else "paired t, widened by Hall's transformation",
        variance=spread.robust_variance,
        df=spread.robust_df,
        skew=spread.skew,
        # The fewer the disagreements, the less they say about how large one can be.
        step=max(step, swing / (1 + differing)),
    )
    if paired.first.sample.statistic.own_interval == "auc" and sample.simple:
        # DeLong's normal quantile is too short where a class has only a handful of rows.
        fewest = min(each.used for each in paired.first.sample.statistic.class_totals())
        df = fewest - 1 if fewest < _FEW_ROWS else None
        test = replace(test, method="paired DeLong, widened away from zero", df=df, skew=0.0)
    cautions = () if swing else _cautions(paired, spread)
    return replace(found, test=test, notes=cautions, too_narrow=bool(cautions))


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


def _few_groups_differ(sample: Sample, rows: FloatArray | None) -> tuple[str, ...]:
    if sample.design.name != "clustered" or rows is None:
        return ()
    differing = int(np.count_nonzero(sample.design.totals(np.abs(rows))))
    if not 0 < differing < _FEW_ROWS:
        return ()
    return (
        f"The models differ in only {counted(differing, 'group')}. If one fails on whole groups "
        "now and then, none may have been seen, and the interval is too narrow. Add groups.",
    )


def _cautions(paired: _Paired, spread: Spread) -> tuple[str, ...]:
    rows = paired.row_differences
    if rows is not None and (differing := int(np.count_nonzero(rows != 0))) < _FEW_ROWS:
        return (
            f"The models differ on only {counted(differing, 'row')}, so the interval may be too "
            "narrow. Add test rows.",
        )
    if abs(spread.skew) > LARGE_SKEW:
        return (
            "A few rows account for most of the difference, so the true one may lie beyond the "
            "interval. Add test rows, or use a bounded or less extreme loss.",
        )
    return ()
