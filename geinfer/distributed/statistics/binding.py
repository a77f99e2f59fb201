"""Binding a metric to each partition, so that the partitions' sums can be added."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.observations import Observations, present
from geinfer.distributed.parts import ROW, Parts
from geinfer.distributed.routing import unsupported
from geinfer.distributed.rows.align import Rows
from geinfer.distributed.rows.observing import Observer
from geinfer.errors import InputError, NotEstimableError
from geinfer.stats.metrics.base import Metric, PointwiseMetric, relocated, weights_of
from geinfer.stats.metrics.custom import SetMetric, Undescribed
from geinfer.stats.metrics.means import FunctionOfMeans, Mean
from geinfer.stats.metrics.regression import RSquared

Binder: TypeAlias = Callable[[Observations], FunctionOfMeans]

# Enough for the notes that ask how many rows a class has.
_ROWS_PER_CELL = 10


class Binding(NamedTuple):
    """How to bind one partition, and a few rows on which the metric's notes are as on all."""

    bind: Callable[[pd.DataFrame], FunctionOfMeans]
    stand_ins: Observations


def settled(metric: Metric, rows: Rows) -> Metric:
    """One reading of a metric for all partitions: values are binary only if they all are."""
    if isinstance(metric, Undescribed) and not isinstance(metric, SetMetric):
        readings = rows.frames.map(rows.observer).map(metric.settled).gather("Reading values")
        metric = min(readings, key=lambda each: bool(getattr(each, "seen_binary", False)))
    if isinstance(metric, SetMetric):
        raise unsupported("A set metric of your own is not supported", "Give a loss for each row.")
    if rows.counts.counted_as_worst:
        metric.require_a_worst_value(rows.stand_ins)
    return metric


def binding_of(metric: Metric, rows: Rows) -> Binding:
    """For a settled metric that is a function of means."""
    stand_ins = rows.stand_ins
    bind: Binder
    if isinstance(metric, PointwiseMetric):
        bind = partial(_mean_loss, metric, metric.row_bounds(stand_ins))
    elif isinstance(metric, RSquared):
        first = Parts[pd.DataFrame](rows.frames.workspace, rows.frames.pieces[:1])
        (centre,) = first.map(rows.observer).map(_median_label).gather("Centring")
        bind = partial(metric.centred_at, centre)
    elif metric.need == "classes":
        bind, stand_ins = _by_cell(metric, rows)
    else:
        raise unsupported(f"{metric.name} is not supported")
    return Binding(partial(_bound, bind, rows.observer), stand_ins)


def _bound(bind: Binder, observer: Observer, frame: pd.DataFrame) -> FunctionOfMeans:
    try:
        return bind(observer(frame))
    except (InputError, NotEstimableError) as error:
        raise type(error)(relocated(str(error), frame[ROW].to_numpy())) from error


def _mean_loss(metric: PointwiseMetric, bounds: tuple[float, float], data: Observations) -> Mean:
    return Mean.of(metric.losses(data), weights_of(data), bounds, type(metric).link)


def _median_label(data: Observations) -> float:
    return float(np.median(present(data.y_true)))


def _by_cell(metric: Metric, rows: Rows) -> tuple[Binder, Observations]:
    """Bind the metric to the whole confusion table. Each row then takes its cell's columns."""
    parts = rows.frames.map(rows.observer).map(_cell_totals).gather("Counting classes")
    totals = pd.concat(parts).groupby(level=0).sum()
    cells, copies = totals.index.to_numpy(), np.minimum(totals["n"].to_numpy(), _ROWS_PER_CELL)
    y_true, y_pred = np.divmod(cells.repeat(copies), len(present(rows.stand_ins.classes)))
    weight: FloatArray = (totals["weight"].to_numpy() / copies).repeat(copies)
    table = replace(rows.stand_ins, n=len(weight), y_true=y_true, y_pred=y_pred, weight=weight)
    group = np.zeros(table.n, dtype=np.intp) if rows.grouped else None
    statistic = metric.bind(replace(table, group=group))
    assert isinstance(statistic, FunctionOfMeans)
    # A rate gives no weight to the cells outside its denominator.
    counted = replace(statistic, weights=(statistic.weights > 0).astype(np.float64))
    return partial(_of_cells, counted.take(np.cumsum(copies) - 1), cells), table


def _cells(data: Observations) -> IntArray:
    labels = present(data.y_true).astype(np.int64)
    cells: IntArray = labels * len(present(data.classes)) + present(data.y_pred)
    return cells


def _cell_totals(data: Observations) -> pd.DataFrame:
    return pd.DataFrame({"n": 1, "weight": weights_of(data)}).groupby(_cells(data)).sum()


def _of_cells(by_cell: FunctionOfMeans, cells: IntArray, data: Observations) -> FunctionOfMeans:
    statistic = by_cell.take(cells.searchsorted(_cells(data)))
    return replace(statistic, weights=statistic.weights * weights_of(data))
