"""R2: the jackknife and Student's t, on the log of the unexplained share."""

import math

import numpy as np

from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.hall import hall_reach
from geinfer.stats.intervals.method import Ends, IntervalMethod, Level
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.regression import ExplainedShare


def _ends(sample: Sample, level: Level) -> Ends:
    if sample.point == 1:
        raise NoIntervalError("every prediction is exact, so it would have zero width")
    unexplained = math.log1p(-sample.point)
    spread = sample.jackknife_of(lambda explained: np.log1p(-explained))
    std_error, quantile = math.sqrt(spread.robust_variance), level.quantile(spread.robust_df)
    with np.errstate(over="ignore"):
        # The log already stretches this side, so Hall's reach is taken on the plain scale.
        rise = max(std_error * quantile, math.log1p(std_error * hall_reach(quantile, spread.skew)))
        low = -np.expm1(unexplained + rise)
        high = -np.expm1(unexplained - std_error * hall_reach(quantile, -spread.skew))
    return Ends(float(low), float(high), "jackknife t on log(1 - R2), widened for skewness")


R2: IntervalMethod = IntervalMethod(
    "r2", "r2", lambda sample: isinstance(sample.statistic, ExplainedShare), _ends
)
