"""Binding a function of means to each partition, and summing its groups.

A group acts as one row that has its weight and its means.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, hstack, issparse

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import CLASSES
from geinfer.distributed import unsupported
from geinfer.distributed.groups import group_totals
from geinfer.distributed.intake import BoundPartitions, Observer
from geinfer.distributed.parts import ROW, Parts
from geinfer.errors import InputError, NotEstimableError
from geinfer.notes import Note
from geinfer.options import Options
from geinfer.stats.intervals.bootstrap import Replicates
from geinfer.stats.intervals.sample import Influences
from geinfer.stats.merged import (
    Allotment,
    MergedMeans,
    MergedSample,
    MergedUnits,
    PartTotals,
    allotments,
)
from geinfer.stats.metrics.base import Binder, Metric, RowFault, weights_of
from geinfer.stats.metrics.means import Formula, FunctionOfMeans
from geinfer.stats.totals import Partitioned

# Enough for the notes that ask how many rows a class has.
_ROWS_PER_CELL = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class MeansSample(MergedSample):
    """The sample of a function of means."""

    statistic: MergedMeans
    units: Parts[FunctionOfMeans]
    sizes: Sequence[int]
    """The units in each part."""
    offset: FloatArray | float = 0.0
    """What was taken off the units' columns, so that their sums keep their digits."""

    def row_influences(self) -> Partitioned[FloatArray]:
        whole = self.statistic
        within = {"means": whole.means, "slopes": whole.slopes, "weight": whole.weight_totals.total}
        return whole.shards.map(methodcaller("influence_within", **within))

    def unit_influences(self) -> Parts[Influences]:
        whole, total = self.statistic, self.statistic.weight_totals.total
        means, emphasis = whole.means - self.offset, whole.formula.emphasis
        emphasis = None if emphasis is None else emphasis / (emphasis @ whole.means or 1)
        return self.units.map(partial(_influences, means, whole.slopes, total, emphasis))

    def replicates(self, options: Options) -> Replicates:
        skew = self.spread.skew
        parts = self.units.map_with(_drawn_sums, allotments(self.sizes, options))
        sums = np.sum(parts.summed().gather("Bootstrap"), axis=0)
        return Replicates.of(self.point, self.statistic.formula.from_sums(sums, self.offset), skew)

    def _unit_sums(self) -> tuple[Parts[FloatArray], Callable[[FloatArray], FloatArray]]:
        from_sums = partial(self.statistic.formula.from_sums, offset=self.offset)
        return self.units.map(methodcaller("summands")), from_sums


def means_sample(
    metric: Metric, rows: BoundPartitions, seed: int
) -> tuple[MeansSample, Observations, list[Note]]:
    """The sample of a settled metric, a few rows on which its notes are as on all, and notes."""
    bind, stand_ins = _binder(metric, rows)
    shards = rows.frames.map(partial(_bound, bind, rows.observer)).kept("Scoring")
    parts = shards.map(PartTotals.of).gather("Scoring")
    whole = PartTotals.merged(parts)
    possible = metric.possible(bind, rows.stand_ins, rows.frames.map(rows.observer))
    statistic = MergedMeans(whole.formula, shards, whole).allowing(possible)
    if not np.isfinite(statistic.value()):
        raise NotEstimableError(metric.undefined_on(stand_ins))
    sizes = [part.n for part in parts]
    sample = MeansSample(
        statistic=statistic,
        design=MergedUnits("iid", whole.n),
        seed=seed,
        units=shards,
        sizes=sizes,
    )
    if not rows.grouped:
        return sample, stand_ins, []
    # Centring would fill in sparse columns, which hold only shares of classes.
    (sparse,) = shards.where([True]).map(_is_sparse).gather("Scoring")
    offset = 0.0 if sparse else statistic.means
    summands = rows.frames.zip(partial(_summands, offset), shards)
    groups = group_totals(summands, rows.like, 1 + len(statistic.means))
    sample = replace(
        sample,
        design=MergedUnits("clustered", sum(groups.sizes)),
        units=groups.totals.map(partial(_as_rows, whole.formula)),
        sizes=groups.sizes,
        offset=offset,
    )
    return sample, stand_ins, list(groups.notes)


def _binder(metric: Metric, rows: BoundPartitions) -> tuple[Binder, Observations]:
    first = rows.frames.where([True])
    (bind,) = first.map(rows.observer).map(metric.binder).gather("Scoring")
    if bind is not None:
        return bind, rows.stand_ins
    if metric.need != CLASSES:
        raise unsupported(f"{metric.name} is not supported")
    return _by_cell(metric, rows)


def _bound(bind: Binder, observer: Observer, frame: pd.DataFrame) -> FunctionOfMeans:
    """An error names the rows by their place in the whole data."""

    def moved(problems: Sequence[Note]) -> list[Note]:
        positions = frame[ROW].to_numpy()
        return [each.within(positions) if isinstance(each, RowFault) else each for each in problems]

    try:
        return bind(observer(frame))
    except InputError as error:
        raise InputError(*moved(error.facts)) from error
    except NotEstimableError as error:
        raise NotEstimableError(*moved(error.args)) from error


def _by_cell(metric: Metric, rows: BoundPartitions) -> tuple[Binder, Observations]:
    """Bind the metric to the whole confusion table. Each row then takes its cell's columns."""
    parts = rows.frames.map(rows.observer).map(_cell_totals).gather("Counting classes")
    totals = pd.concat(parts).groupby(level=0).sum()
    cells, copies = totals.index.to_numpy(), np.minimum(totals["n"].to_numpy(), _ROWS_PER_CELL)
    y_true, y_pred = np.divmod(cells.repeat(copies), len(present(rows.stand_ins.classes)))
    weight: FloatArray = (totals["weight"].to_numpy() / copies).repeat(copies)
    table = replace(rows.stand_ins, n=len(weight), y_true=y_true, y_pred=y_pred, weight=weight)
    group = np.zeros(table.n, dtype=np.intp) if rows.grouped else None
    squares = (totals["squares"].to_numpy() / copies).repeat(copies)
    statistic = cast("FunctionOfMeans", metric.bind_cells(replace(table, group=group), squares))
    # A rate rescales the cells' weights, and gives none to those outside its denominator.
    factors = np.divide(statistic.weights, weight, out=np.zeros(table.n), where=weight > 0)
    counted = replace(statistic, weights=factors)
    return partial(_of_cells, counted.take(np.cumsum(copies) - 1), cells), table


def _cells(data: Observations) -> IntArray:
    labels = present(data.y_true).astype(np.int64)
    cells: IntArray = labels * len(present(data.classes)) + present(data.y_pred)
    return cells


def _cell_totals(data: Observations) -> pd.DataFrame:
    weights = weights_of(data)
    columns = pd.DataFrame({"n": 1, "weight": weights, "squares": weights**2})
    return columns.groupby(_cells(data)).sum()


def _of_cells(by_cell: FunctionOfMeans, cells: IntArray, data: Observations) -> FunctionOfMeans:
    statistic = by_cell.take(cells.searchsorted(_cells(data)))
    return replace(statistic, weights=statistic.weights * weights_of(data))


def _is_sparse(shard: FunctionOfMeans) -> bool:
    return bool(issparse(shard.columns))


def _summands(
    offset: FloatArray | float, frame: pd.DataFrame, shard: FunctionOfMeans
) -> tuple[pd.DataFrame, Any]:
    if not _is_sparse(shard):
        return frame, replace(shard, columns=shard.columns - offset).summands()
    weights = csr_array(shard.weights[:, None])
    return frame, hstack([weights, diags_array(shard.weights) @ shard.columns])


def _as_rows(formula: Formula, totals: FloatArray) -> FunctionOfMeans:
    weights = totals[:, 0].copy()
    means = totals[:, 1:] / np.where(weights > 0, weights, 1)[:, None]
    # Only its sums and deviations are used, and the groups' order is already a standard one.
    return FunctionOfMeans(formula, means, weights, (np.arange(len(means)),))


def _influences(
    means: FloatArray,
    slopes: FloatArray,
    total: float,
    emphasis: FloatArray | None,
    units: FunctionOfMeans,
) -> Influences:
    leverage = units.weights / total
    if emphasis is not None:
        # Emphasis averages 1, and a deviation from the mean needs no offset put back.
        leverage *= np.maximum(1 + units.deviations(means, emphasis), 0)
    return Influences(units.influence_within(means, slopes, total), leverage)


def _drawn_sums(units: FunctionOfMeans, allotment: Allotment) -> FloatArray:
    scheme = allotment.scheme(units)
    sums = scheme.sums(allotment.options)
    return scheme.map(scheme.statistic.counted_sums, allotment.options) if sums is None else sums
