"""The area under the ROC curve: the union of the logit interval and Newcombe's."""

import math

import numpy as np
from scipy.special import expit, logit

from geinfer.arrays import FloatArray
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.method import Ends, IntervalMethod, Level
from geinfer.stats.intervals.roots import crossing
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.ranks import AreaUnderCurve

# How many misranked rows it takes to trust the observed variance as much as the modelled one.
_MODEL_WORTH = 10


def _modelled_variance(true: float, sizes: FloatArray) -> float:
    """Hanley and McNeil's variance, in Newcombe's symmetric form."""
    positives, negatives = sizes.tolist()
    others = max((positives + negatives) / 2 - 1, 0)
    shape = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
    return float(true * (1 - true) * shape / (positives * negatives))


def _newcombe(area: float, sizes: FloatArray, quantile: float) -> tuple[float, float]:
    """Every AUC from which `area` is within reach, under the modelled variance."""

    def too_far(true: float) -> bool:
        return (area - true) ** 2 > quantile**2 * _modelled_variance(true, sizes)

    return crossing(too_far, area, 0.0), crossing(too_far, area, 1.0)


def _ends(sample: Sample, level: Level) -> Ends:
    statistic, area = sample.statistic, sample.point
    assert isinstance(statistic, AreaUnderCurve)
    sizes = np.array([totals.effective for totals in statistic.class_totals()])
    try:
        spread = sample.spread
    except NoIntervalError:
        if not sample.simple:
            raise
        return Ends(*_newcombe(area, sizes, level.quantile()), "Newcombe")
    quantile = level.quantile(None if sample.simple else spread.robust_df)
    if spread.robust_variance == 0 or area in (0, 1):
        units = [min(spread.sure_units, each) for each in sample.class_units()]
        low, high = _newcombe(area, sizes if sample.simple else np.array(units), level.quantile())
        return Ends(low, high, "Newcombe")
    if sample.design.name != "iid":
        sizes /= max(1, spread.robust_variance / sample.row_squares)
    # The model guards small samples; it gives way as the data shows it to be too cautious.
    misranked = 2 * sizes.min() * min(area, 1 - area)
    ratio = min(spread.robust_variance / _modelled_variance(area, sizes), 1)
    shrunk = (_MODEL_WORTH + misranked * ratio) / (_MODEL_WORTH + misranked)
    low, high = _newcombe(area, sizes, quantile * math.sqrt(shrunk))
    reach = quantile * math.sqrt(spread.robust_variance) / (area * (1 - area))
    low = min(low, float(expit(logit(area) - reach)))
    high = max(high, float(expit(logit(area) + reach)))
    return Ends(low, high, "union of logit DeLong and Newcombe")


AUC: IntervalMethod = IntervalMethod(
    "auc", "a binary AUC", lambda sample: isinstance(sample.statistic, AreaUnderCurve), _ends
)
