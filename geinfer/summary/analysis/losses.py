"""How the loss is spread over the rows, and how an estimate settles as rows are added."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.estimators.describe import loss_distribution
from geinfer.records.results import CurvePoint, Histogram
from geinfer.stats.metrics.base import PointwiseMetric
from geinfer.stats.metrics.means import is_binary
from geinfer.summary.analysis.measuring import Measure

_MOST_BINS = 40
_STEPS = 14
_FIRST_STEP = 10


def loss_histogram(measures: Mapping[str, Measure]) -> Histogram | None:
    """Of the first metric with a value for each row, preferring one that is not just 0 or 1."""
    binary = None
    for name, measure in measures.items():
        if isinstance(measure.metric, PointwiseMetric) and measure.metric.link is None:
            found = histogram_of(
                name, values := measure.metric.losses(measure.data), measure.data.weight
            )
            if not is_binary(values):
                return found
            binary = binary or found
    return binary


def histogram_of(metric: str, values: FloatArray, weights: FloatArray | None = None) -> Histogram:
    """Count the rows, leaving the largest few out of the bins where they would flatten the rest."""
    low, high = float(values.min()), float(values.max())
    usual = float(np.quantile(values, 0.995, method="lower"))
    if is_binary(values):
        edges = np.array([-0.5, 0.5, 1.5])
    elif low == high:
        edges = low + np.array([-0.5, 0.5]) * (abs(low) or 1)
    else:
        top = usual if low < usual and high - low > 2 * (usual - low) else high
        edges = np.unique(np.linspace(low, top, 1 + min(_MOST_BINS, 2 * round(len(values) ** 0.5))))
    counts = np.histogram(values, edges)[0]
    spread = loss_distribution(values, weights)
    return Histogram(
        metric=metric,
        edges=tuple(edges.tolist()),
        counts=tuple(counts.tolist()),
        n_beyond=len(values) - int(counts.sum()),
        mean=spread.mean,
        sd=spread.sd,
    )


def convergence_path(measure: Measure) -> tuple[CurvePoint, ...]:
    """Estimates on growing parts: whole groups or rows in a seeded order, or times in theirs."""
    data = measure.data
    if data.group is None and data.time is not None:
        turn = data.time
    else:
        unit = np.arange(data.n) if data.group is None else data.group
        turn = np.random.default_rng(measure.options.seed).permutation(int(unit.max()) + 1)[unit]
    units = int(turn.max()) + 1
    if units < 2 * _FIRST_STEP:
        return ()
    first = max(_FIRST_STEP, min(units // 100, 100))
    options = replace(measure.options, n_resamples=0)
    path = []
    for count in np.unique(np.geomspace(first, units, _STEPS).round()):
        rows = np.flatnonzero(turn < count)
        found = measure.quantity(rows, measure.options if count == units else options)
        path.append(
            CurvePoint(at=float(len(rows)), n=len(rows), estimate=replace(found, note=None))
        )
    return tuple(path)
