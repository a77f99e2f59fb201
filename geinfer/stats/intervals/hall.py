"""Unbounded statistics: Student's t, widened on the side that skewness makes too short."""

import math

from geinfer.stats.intervals.method import Ends, IntervalMethod, Level
from geinfer.stats.intervals.sample import Sample

_BEYOND_THE_EXTREME = 1.15


def hall_reach(quantile: float, skew: float) -> float:
    """How many standard errors the upper end lies above the point, and never fewer than t's."""
    shifted = -quantile - skew / 2
    root = math.cbrt(1 + 3 * skew * shifted)
    return max(quantile, -3 * shifted / (root**2 + root + 1))


def _ends(sample: Sample, level: Level) -> Ends:
    spread, point = sample.spread, sample.point
    std_error, quantile = math.sqrt(spread.robust_variance), level.quantile(spread.robust_df)
    low = point - std_error * hall_reach(quantile, -spread.skew)
    high = point + std_error * hall_reach(quantile, spread.skew)
    return Ends(low, high, "t widened by Hall's transformation")


HALL: IntervalMethod = IntervalMethod("hall", "a standard error", lambda sample: True, _ends)


def _cautious_ends(sample: Sample, level: Level) -> Ends:
    """Each end as it would be had one more unit been seen, beyond the most extreme so far."""
    spread, usual = sample.spread, _ends(sample, level)
    quantile = level.quantile(spread.robust_df)
    least, greatest = sample.extreme_influences()

    def reach(direction: int) -> float:
        extra = _BEYOND_THE_EXTREME * (greatest if direction > 0 else -least)
        variance = spread.robust_variance + extra**2
        if spread.robust_variance == 0:
            return 0.0
        skew = direction * spread.skew * (spread.robust_variance / variance) ** 1.5
        skew += (extra / math.sqrt(variance)) ** 3 / 3
        return extra + math.sqrt(variance) * hall_reach(quantile, skew)

    low, high = sample.point - reach(-1), sample.point + reach(1)
    return Ends(min(low, usual.low), max(high, usual.high), "Hall's, with an extreme pseudo-row")


CAUTIOUS: IntervalMethod = IntervalMethod(
    "cautious",
    "a built-in or per-row metric",
    lambda sample: sample.statistic.has_influence,
    _cautious_ends,
)
