"""Bounded statistics: a Beta fitted after adding the worst row, or the best, to the data.

For independent 0/1 values this is exactly Clopper and Pearson's interval. Under another design
the pseudo-row weighs as much as the design effect says, which gives Korn and Graubard's.
"""

import numpy as np
from scipy.special import betainccinv, betaincinv

from geinfer.stats.intervals.hall import HALL
from geinfer.stats.intervals.method import Ends, IntervalMethod, Level
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.statistic import Padded


def weight_of_independent_row(sample: Sample, level: Level) -> float:
    """The weight in the data that is as informative as one independent row."""
    total = sample.statistic.weight_totals.total
    kish = sample.statistic.weight_totals.squares / total
    if sample.simple:
        return kish
    spread = sample.spread
    if spread.robust_variance > 0:
        weight = max(kish, spread.robust_variance / sample.statistic.scatter())
    elif sample.design.name == "iid":
        weight = kish
    else:
        # With no variation to go by, assume the worst about dependence within units.
        return max(kish, total / spread.sure_units)
    return weight * (level.quantile(spread.robust_df) / level.quantile()) ** 2


def _ends(sample: Sample, level: Level) -> Ends:
    statistic = sample.statistic
    weight = weight_of_independent_row(sample, level)
    rows = statistic.weight_totals.total / weight
    lowest, highest = statistic.padded(weight)
    floor, ceiling = statistic.bounds
    span = ceiling - floor

    def end(padded: Padded, quantile: np.ufunc) -> float:
        mean = (padded.value - floor) / span
        variance = weight * padded.scatter * (rows + 1) / (rows + 2) / span**2
        if not (0 < mean < 1 and variance > 0):
            return padded.value
        # A variance too large for any Beta can only come from a handful of rows.
        size = max(mean * (1 - mean) / variance - 1, 1e-3)
        return floor + span * float(quantile(mean * size, (1 - mean) * size, level.tail))

    name = "Beta with a pseudo-row"
    if isinstance(statistic, Mean) and statistic.binary:
        name = "Clopper-Pearson" if sample.simple else "Korn-Graubard"
    low, high = end(lowest, betaincinv), end(highest, betainccinv)
    if sample.design.name != "iid":
        # A few bad groups or spells skew the estimate more than the Beta's shape allows for.
        skewed = HALL.ends(sample, level)
        low, high = min(low, skewed.low), max(high, skewed.high)
        name += ", widened for skewness"
    return Ends(low, high, name)


PSEUDO_ROW: IntervalMethod = IntervalMethod(
    "pseudo_row",
    "a built-in metric with a bounded range, or values with bounds=",
    lambda sample: sample.statistic.can_pad,
    _ends,
)
