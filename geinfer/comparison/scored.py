"""Every model's statistic under one design, with what its pairs need worked out once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, sort_order
from geinfer.data.observations import Observations
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.binding import bind, sample_of
from geinfer.options import Options
from geinfer.stats.designs.base import Design, NoIntervalError, effective_count
from geinfer.stats.designs.independent import Independent
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric, PointwiseMetric
from geinfer.stats.metrics.means import Mean, is_binary
from geinfer.stats.metrics.statistic import Statistic


@dataclass(frozen=True, eq=False)
class Remembered(Statistic):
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
        return Remembered(self.sample.statistic)

    @cached_property
    def binary(self) -> bool:
        """Whether the statistic is a share of rows."""
        plain = self.rows is not None and not self.linked
        return plain and self.statistic.bounds == (0, 1) and is_binary(np.asarray(self.rows))

    @cached_property
    def equal_rows(self) -> bool:
        """Whether the statistic averages several independent rows that all count equally."""
        statistic = self.sample.statistic
        several = isinstance(statistic, Mean) and statistic.n > 1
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
        if isinstance(reading, PointwiseMetric) and reading.row_bounds(own) != (0, 1):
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
        rows, link = None, None
        if isinstance(statistic, Mean):
            rows, link = statistic.rows, statistic.link
        elif isinstance(metric, PointwiseMetric) and type(metric).link is None:
            rows = metric.losses(own)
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
