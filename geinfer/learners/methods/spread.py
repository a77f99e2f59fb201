"""What a resampling method concludes, and the two intervals that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainccinv, betaincinv

from geinfer.learners.scoring import Scores
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.clt import symmetric_ends
from geinfer.stats.intervals.inference import Attempts, Inference
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.metrics.means import gradient

_ROUNDING = 1e-13
_FEW_GROUPS = 30


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """The mean score and its standard error, before any link."""

    point: float
    std_error: float
    df: float | None = None
    """Of the textbook interval; None for the normal quantile."""
    robust_std_error: float = 0.0
    """For the recommended interval, where it is the larger."""
    robust_df: float | None = None
    rows: float
    """The distinct rows that the estimate rests on."""
    units: float
    """How many of them are independent even if dependence within groups or in time is total."""
    notes: tuple[str, ...] = ()


def inference_from(found: Conclusion, scores: Scores, options: Options) -> Inference:
    """The textbook interval, and one that respects the metric's range."""
    link = scores.link or float
    mean = min(max(found.point, scores.bounds[0]), scores.bounds[1])
    error, robust = (
        each if each > _ROUNDING * abs(mean) else 0.0
        for each in (found.std_error, max(found.std_error, found.robust_std_error))
    )
    # At a mean of 0 the slope of a square root is infinite, so it is taken a little way off.
    point, std_error = float(link(mean)), error and error * link_slope(scores, mean or error)

    def recommended(level: Level) -> Ends:
        rows = (found.rows if robust else found.units) * scores.informative
        widened, df = robust, found.robust_df
        if scores.groups < min(_FEW_GROUPS, found.units):
            # Each of a few groups pulls the estimate toward itself, which hides its own deviation.
            spare = max(scores.groups - 1, 1)
            widened, df = robust * math.sqrt(1 + 1 / spare), min(df or math.inf, spare)
        ends = _within_range(mean, widened, df, rows, scores.bounds, level)
        low, high = np.clip([min(ends.low, mean), max(ends.high, mean)], *scores.bounds)
        return Ends(float(link(low)), float(link(high)), ends.method)

    attempts = Attempts(_linked_bounds(scores), options)
    result = Inference(
        point=point,
        std_error=std_error,
        df=found.df,
        interval=attempts.interval("recommended", recommended),
        clt=attempts.interval("CLT", lambda at: symmetric_ends(point, std_error, found.df, at)),
    )
    result.notes = [*attempts.notes(), *found.notes, *scores.notes]
    if scores.groups < min(_FEW_GROUPS, found.units) / 2:
        result.notes.append(
            f"Few groups in a class: the estimate rests on about {scores.groups:.0f}. The interval "
            "allows for that, but can still be too narrow. Add groups with the rare class."
        )
    if abs(mean - found.point) > _ROUNDING * max(1, abs(mean)):
        result.notes.append(
            f"The correction for bias took the estimate to {found.point:.3g}, outside the metric's "
            "range, so the nearest possible value is reported."
        )
    if options.n_resamples:
        result.notes.append(
            "No bootstrap interval: the fits share training rows, so resampling their losses as if "
            "they were independent would mislead."
        )
    return result


def link_slope(scores: Scores, mean: float) -> float:
    """How fast the metric changes with the mean score."""
    if (link := scores.link) is None:
        return 1.0
    return float(gradient(lambda means: link(means[..., 0]), np.array([mean]))[0])


def _linked_bounds(scores: Scores) -> tuple[float, float]:
    """The metric's range."""
    link = scores.link or float
    return float(link(scores.bounds[0])), float(link(scores.bounds[1]))


def _within_range(
    mean: float,
    error: float,
    df: float | None,
    rows: float,
    bounds: tuple[float, float],
    level: Level,
) -> Ends:
    floor, ceiling = bounds
    if math.isfinite(floor) and math.isfinite(ceiling):
        span, widening = ceiling - floor, level.quantile(df) / level.quantile()
        low, high = _beta_ends((mean - floor) / span, widening * error / span, rows, level.tail)
        return Ends(floor + span * low, floor + span * high, "Beta with a pseudo-row")
    if error == 0:
        raise NoIntervalError("the data shows no variation, so it would have zero width")
    ends = symmetric_ends(mean, error, df, level)
    if math.isinf(floor) and math.isinf(ceiling):
        return ends
    # Where a low mean comes with a low standard error, the log scale moves both ends outward
    # from the bound. This is its first-order term, which stays tame when the mean is near it.
    reach, room = ends.high - mean, min(mean - floor, ceiling - mean)
    shift = reach**2 / max(room, reach) / 2 * (1 if math.isfinite(floor) else -1)
    return Ends(ends.low + shift, ends.high + shift, f"{ends.method}, shifted as on the log scale")


def _beta_ends(mean: float, error: float, rows: float, tail: float) -> tuple[float, float]:
    """For 0/1 losses this is Clopper and Pearson's interval at the effective sample size."""
    if error > 0 and 0 < mean < 1:
        rows = min(rows, mean * (1 - mean) / error**2)
    variance = min(rows * error**2 or math.inf, mean * (1 - mean))

    def end(extreme: float, quantile: np.ufunc) -> float:
        padded = (rows * mean + extreme) / (rows + 1)
        scatter = rows / (rows + 1) * (variance + (mean - extreme) ** 2 / (rows + 1))
        if not (0 < padded < 1 and scatter > 0):
            return mean
        size = max(padded * (1 - padded) * (rows + 2) / scatter - 1, 1e-3)
        return float(quantile(padded * size, (1 - padded) * size, tail))

    return end(0, betaincinv), end(1, betainccinv)
