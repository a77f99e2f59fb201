"""What a model that ignores the features would score."""

from dataclasses import replace

import numpy as np

from geinfer.data.observations import Observations, present
from geinfer.errors import GEInferError
from geinfer.estimators.binding import bind
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.classes import Cost
from geinfer.stats.metrics.custom import Undescribed
from geinfer.stats.metrics.regression import Pinball
from geinfer.summary.analysis.measuring import Measure


def baseline(measure: Measure) -> float | None:
    """The metric of a constant prediction fitted to the test labels; None where it is undefined."""
    metric, data = measure.metric, replace(measure.data, unscored=None)
    if isinstance(metric, Undescribed):
        return None
    constants = [_typical_value(metric, data) if data.classes is None else _commonest_class(data)]
    if isinstance(metric, Cost):
        codes = range(len(present(data.classes)))
        constants = [replace(data, y_pred=np.full(data.n, code)) for code in codes]
    try:
        value = min(bind(metric, each, measure.options.average_over).value() for each in constants)
    except GEInferError:
        return None
    # The R2 of the mean is 0, less rounding error.
    return round(value, 12) + 0.0 if metric.name == "r2" else value


def _commonest_class(data: Observations) -> Observations:
    totals = np.bincount(present(data.y_true), weights_of(data), len(present(data.classes)))
    shares = np.broadcast_to(totals / totals.sum(), (data.n, len(totals)))
    return replace(data, y_pred=np.full(data.n, totals.argmax()), y_prob=shares, y_score=None)


def _typical_value(metric: Metric, data: Observations) -> Observations:
    labels, weights = present(data.y_true), weights_of(data)
    if metric.name == "mape":
        weights = weights / np.abs(labels)
    if isinstance(metric, Pinball) or metric.name in ("mae", "mape"):
        level = metric.quantile if isinstance(metric, Pinball) else 0.5
        typical = np.quantile(labels, level, weights=weights, method="inverted_cdf")
    else:
        typical = np.average(labels, weights=weights)
    return replace(data, y_pred=np.full(data.n, typical, dtype=np.float64))
