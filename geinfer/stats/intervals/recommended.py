"""The recommended intervals, and which of them a sample gets.

- Unbounded statistics: Student's t, widened on the side that skewness makes too short (Hall).
- Bounded ones: a Beta fitted after adding the worst row, or the best, to the data. For independent
  0/1 values that is Clopper and Pearson's interval. Under another design the pseudo-row weighs as
  much as the design effect says, which gives Korn and Graubard's.
- The AUC: the union of the logit interval and Newcombe's.
- R2: the jackknife and Student's t, on the log of the unexplained share.
"""

import math

import numpy as np
from scipy.special import betainccinv, betaincinv, expit, logit

from geinfer.arrays import FloatArray
from geinfer.errors import InputError
from geinfer.options import check_choice
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.guarantees import GUARANTEES
from geinfer.stats.intervals.method import Ends, Level, crossing
from geinfer.stats.intervals.sample import BaseSample, IntervalMethod
from geinfer.stats.metrics.statistic import Padded

# Saved records hold these names, and planning from a pilot reads them back.
BETA_METHOD = "Beta with a pseudo-row"
CLOPPER_PEARSON = "Clopper-Pearson"
KORN_GRAUBARD = "Korn-Graubard"
BINOMIAL_METHODS = (CLOPPER_PEARSON, KORN_GRAUBARD)
_BEYOND_THE_EXTREME = 1.15
# How many misranked rows it takes to trust an AUC's observed variance as much as the modelled one.
_MODEL_WORTH = 10


def hall_reach(quantile: float, skew: float) -> float:
    """How many standard errors the upper end lies above the point, and never fewer than t's."""
    shifted = -quantile - skew / 2
    root = math.cbrt(1 + 3 * skew * shifted)
    return max(quantile, -3 * shifted / (root**2 + root + 1))


def _hall_ends(sample: BaseSample, level: Level) -> Ends:
    spread, point = sample.spread, sample.point
    std_error, quantile = math.sqrt(spread.robust_variance), level.quantile(spread.robust_df)
    low = point - std_error * hall_reach(quantile, -spread.skew)
    high = point + std_error * hall_reach(quantile, spread.skew)
    return Ends(low, high, "t widened by Hall's transformation")


HALL: IntervalMethod = IntervalMethod("hall", "a standard error", lambda sample: True, _hall_ends)


def _cautious_ends(sample: BaseSample, level: Level) -> Ends:
    """Each end as it would be had one more unit been seen, beyond the most extreme so far."""
    spread, usual = sample.spread, _hall_ends(sample, level)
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


def weight_of_independent_row(sample: BaseSample, level: Level) -> float:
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


def _beta_end(mean: float, variance: float, quantile: np.ufunc, tail: float) -> float | None:
    """A quantile of the Beta with these moments; None where all its mass is at the mean."""
    if not (0 < mean < 1 and variance > 0):
        return None
    # A variance too large for any Beta can only come from a handful of rows.
    size = max(mean * (1 - mean) / variance - 1, 1e-3)
    return float(quantile(mean * size, (1 - mean) * size, tail))


def beta_ends(mean: float, std_error: float, rows: float, tail: float) -> tuple[float, float]:
    """The pseudo-row interval of a mean in [0, 1], where only its standard error is known.

    For 0/1 losses this is Clopper and Pearson's interval at the effective sample size.
    """
    if std_error > 0 and 0 < mean < 1:
        rows = min(rows, mean * (1 - mean) / std_error**2)
    variance = min(rows * std_error**2 or math.inf, mean * (1 - mean))

    def end(extreme: float, quantile: np.ufunc) -> float:
        scatter = rows / (rows + 1) * (variance + (mean - extreme) ** 2 / (rows + 1))
        padded = (rows * mean + extreme) / (rows + 1)
        found = _beta_end(padded, scatter / (rows + 2), quantile, tail)
        return mean if found is None else found

    return end(0, betaincinv), end(1, betainccinv)


def _pseudo_row_ends(sample: BaseSample, level: Level) -> Ends:
    statistic = sample.statistic
    weight = weight_of_independent_row(sample, level)
    rows = statistic.weight_totals.total / weight
    lowest, highest = statistic.padded(weight)
    floor, ceiling = statistic.bounds
    span = ceiling - floor

    def end(padded: Padded, quantile: np.ufunc) -> float:
        variance = weight * padded.scatter * (rows + 1) / (rows + 2) / span**2
        found = _beta_end((padded.value - floor) / span, variance, quantile, level.tail)
        return padded.value if found is None else floor + span * found

    name = BETA_METHOD
    if statistic.binary:
        name = CLOPPER_PEARSON if sample.simple else KORN_GRAUBARD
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
    _pseudo_row_ends,
)


def _modelled_variance(true: float, sizes: FloatArray) -> float:
    """Hanley and McNeil's variance, in Newcombe's symmetric form."""
    positives, negatives = sizes.tolist()
    others = max((positives + negatives) / 2 - 1, 0)
    shape = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
    return float(true * (1 - true) * shape / (positives * negatives))


def _newcombe(area: float, sizes: FloatArray, quantile: float) -> tuple[float, float]:
    """Every AUC from which `area` is within reach, under the modelled variance."""

    def too_far(true: float) -> float:
        return (area - true) ** 2 - quantile**2 * _modelled_variance(true, sizes)

    return crossing(too_far, area, 0.0), crossing(too_far, area, 1.0)


def _auc_ends(sample: BaseSample, level: Level) -> Ends:
    statistic, area = sample.statistic, sample.point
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
    "auc", "a binary AUC", lambda sample: sample.statistic.own_interval == "auc", _auc_ends
)


def _r2_ends(sample: BaseSample, level: Level) -> Ends:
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
    "r2", "r2", lambda sample: sample.statistic.own_interval == "r2", _r2_ends
)


RECOMMENDED = (AUC, R2, PSEUDO_ROW, HALL)
"""The first of these that suits a sample is used."""
ON_REQUEST = {method.name: method for method in (CAUTIOUS, *GUARANTEES)}


def recommended_ends(sample: BaseSample, level: Level, name: str = "auto") -> Ends:
    """The ends of the interval to report. They always have the point between them."""
    statistic = sample.statistic
    if statistic.link is not None:
        plain = sample.unlinked()
        inner = recommended_ends(plain, level, name)
        low, high = statistic.link(np.clip(inner[:2], *plain.statistic.bounds))
        return Ends(float(low), float(high), f"{inner.method}, transformed")
    check_choice("interval_method", name, ["auto", *ON_REQUEST])
    if name == "auto":
        method = next(method for method in RECOMMENDED if method.suits(sample))
    elif not (method := ON_REQUEST[name]).suits(sample):
        raise InputError(f"interval_method={name!r} needs {method.needs}.")
    ends = method.ends(sample, level)
    if method is CAUTIOUS:
        usual = recommended_ends(sample, level)
        return Ends(min(ends.low, usual.low), max(ends.high, usual.high), ends.method)
    return Ends(min(ends.low, sample.point), max(ends.high, sample.point), ends.method)
