"""The sample of a function of means. A group acts as one row that has its weight and means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, hstack

from geinfer.arrays import FloatArray
from geinfer.distributed.rows.align import Rows
from geinfer.distributed.statistics.binding import Binding
from geinfer.distributed.statistics.groups import group_totals
from geinfer.distributed.statistics.pooled import Pooled, Totals, pooled
from geinfer.distributed.statistics.sample import (
    Allotment,
    Influences,
    PooledSample,
    allotments,
    design_of,
    measured,
)
from geinfer.errors import NotEstimableError
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError, Spread
from geinfer.stats.designs.independent import spread_of
from geinfer.stats.designs.serial import autocorrelation
from geinfer.stats.intervals.bootstrap import Replicates
from geinfer.stats.intervals.inference import neighbour_caution
from geinfer.stats.intervals.sample import jackknife_influence
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import FunctionOfMeans, MeansFunction


@dataclass(frozen=True, kw_only=True, eq=False)
class MeansSample(PooledSample):
    """Each part of `units` is a `FunctionOfMeans`."""

    statistic: Pooled
    sizes: Sequence[int]
    offset: FloatArray
    """What was taken off the units' columns, so that their sums keep their digits."""

    def replicates(self, options: Options) -> Replicates:
        skew = self.spread.skew
        parts = self.units.map_with(_drawn_sums, allotments(self.sizes, options))
        sums = np.sum(parts.summed().gather("Bootstrap"), axis=0)
        return Replicates.of(
            self.point, _from_sums(self.statistic.function, self.offset, sums), skew
        )

    def jackknife_of(self, transform: Callable[[FloatArray], FloatArray]) -> Spread:
        statistic, total = self.statistic, self.statistic.weight_totals.total
        sums = total * np.append(1, statistic.means - self.offset)
        value = partial(_from_sums, statistic.function, self.offset)
        whole = float(transform(np.array(self.point)))
        parts = self.units.map(partial(_left_out, value, transform, sums, whole))
        mean = sum(parts.map(_total).gather("Jackknife")) / self.design.n_units
        if np.isnan(mean):
            raise NoIntervalError("the metric is undefined when a single row or group is left out")
        return spread_of(measured(parts, mean)[0], clustered=self.grouped, stratified=False)

    def _influences(self) -> Callable[[FunctionOfMeans], Influences]:
        statistic = self.statistic
        means, total = statistic.means - self.offset, statistic.weight_totals.total
        return partial(_influences, means, statistic.slopes, total, statistic.emphasis)

    def _grouped_row_squares(self) -> float:
        statistic = self.statistic
        squares = statistic.weighted_squares(statistic.means, statistic.slopes, power=2)
        return squares / statistic.weight_totals.total**2


def means_sample(metric: Metric, binding: Binding, rows: Rows, seed: int) -> MeansSample:
    """Bind every partition, and sum its groups if there are any."""
    shards = rows.frames.map(binding.bind).kept("Scoring")
    parts = shards.map(Totals.of).gather("Scoring")
    statistic = pooled(shards, Totals.merged(parts))
    if not np.isfinite(statistic.value()):
        raise NotEstimableError(metric.undefined_on(binding.stand_ins))
    offset, sizes = np.zeros_like(statistic.means), [part.n for part in parts]
    design = design_of(statistic.n, grouped=False)
    sample = MeansSample(
        statistic=statistic, design=design, seed=seed, units=shards, sizes=sizes, offset=offset
    )
    if not rows.grouped:
        lags = shards.map(sample._influences()).map(_lag_correlation).gather("Variance")
        notes = neighbour_caution(float(np.average(lags, weights=sizes)), statistic.n)
        return replace(sample, notes=tuple(notes))
    if isinstance(statistic.columns, np.ndarray):
        offset = statistic.means
    summands = rows.frames.zip(partial(_summands, offset), shards)
    groups = group_totals(summands, rows.like, 1 + len(offset))
    return replace(
        sample,
        design=design_of(sum(groups.sizes), grouped=True),
        units=groups.totals.map(_as_rows),
        sizes=groups.sizes,
        offset=offset,
        notes=groups.notes,
    )


def _summands(
    offset: FloatArray, frame: pd.DataFrame, shard: FunctionOfMeans
) -> tuple[pd.DataFrame, Any]:
    if isinstance(shard.columns, np.ndarray):
        return frame, replace(shard, columns=shard.columns - offset).summands()
    weights = csr_array(shard.weights[:, None])
    return frame, hstack([weights, diags_array(shard.weights) @ shard.columns])


def _as_rows(totals: FloatArray) -> FunctionOfMeans:
    weights = totals[:, 0].copy()
    means = totals[:, 1:] / np.where(weights > 0, weights, 1)[:, None]
    # Only its sums and deviations are used, and the groups' order is already a standard one.
    return FunctionOfMeans(means, np.asarray, weights, (-np.inf, np.inf), (np.arange(len(means)),))


def _influences(
    means: FloatArray,
    slopes: FloatArray,
    total: float,
    emphasis: FloatArray | None,
    units: FunctionOfMeans,
) -> Influences:
    shares = units.weights / total
    leverage = shares
    if emphasis is not None:
        # Emphasis averages 1, and a deviation from the mean needs no offset put back.
        leverage = shares * np.maximum(1 + units.deviations(means, emphasis), 0)
    return [(units.deviations(means, slopes) * shares, leverage)]


def _lag_correlation(strata: Influences) -> float:
    return autocorrelation(strata[0][0])


def _from_sums(function: MeansFunction, offset: FloatArray, sums: FloatArray) -> FloatArray:
    with np.errstate(all="ignore"):
        return function(sums[:, 1:] / sums[:, :1] + offset)


def _drawn_sums(units: FunctionOfMeans, allotment: Allotment) -> FloatArray:
    return allotment.scheme(units).sums(allotment.options)


def _left_out(
    value: Callable[[FloatArray], FloatArray],
    transform: Callable[[FloatArray], FloatArray],
    sums: FloatArray,
    whole: float,
    units: FunctionOfMeans,
) -> Influences:
    shares = units.weights / sums[0]
    with np.errstate(all="ignore"):
        left_out = transform(value(sums - np.asarray(units.summands())))
    try:
        return [(jackknife_influence(whole, left_out, shares), shares)]
    except NoIntervalError:
        return [(np.full(units.n, np.nan), shares)]


def _total(strata: Influences) -> float:
    return float(strata[0][0].sum())
