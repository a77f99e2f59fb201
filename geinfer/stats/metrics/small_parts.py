"""When a metric's bias on small parts of the data outweighs the error of their average."""

import numpy as np

from geinfer.data.observations import Observations, present
from geinfer.stats.metrics.base import Metric, PointwiseMetric
from geinfer.stats.metrics.rates import BalancedAccuracy, Precision, Recall, Specificity
from geinfer.stats.metrics.scores import AreaUnderCurve, AveragePrecision

# On m rows the bias goes as 1/m, and the error of an average of k parts as 1/sqrt(km).
_ROWS_PER_PART_AVERAGED = 10
_UNBIASED = (AreaUnderCurve, BalancedAccuracy, Precision, Recall, Specificity)


def too_small_to_average(
    metric: Metric, data: Observations, rows: float, parts: float
) -> str | None:
    """The size in words of parts of this many rows, if it biases an average over so many."""
    linear = isinstance(metric, PointwiseMetric) and type(metric).link is None
    if linear or parts < 2 or isinstance(metric, _UNBIASED):
        return None
    noun = "rows"
    if isinstance(metric, AveragePrecision):
        counts = np.bincount(present(data.y_true))
        binary = metric.averaging(data) == "binary"
        positives = counts[data.positive] if binary else counts[counts > 0].min()
        rows, noun = rows * float(positives) / data.n, "positive rows"
    return f"about {rows:.0f} {noun}" if rows < _ROWS_PER_PART_AVERAGED * parts else None
