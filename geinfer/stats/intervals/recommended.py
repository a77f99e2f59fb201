"""The recommended intervals, and which of them a sample gets.

Each allows for one unit that the sample missed, however safe the sample looks.

- Open-ended statistics: Student's t, with the variance that unseen extreme units would add.
- Bounded ones: a Beta fitted after adding the worst row, or the best, to the data. For independent
  0/1 values that is Clopper and Pearson's interval. Under another design the pseudo-row weighs as
  much as the design effect says, which gives Korn and Graubard's. Groups get a pseudo-group.
- The AUC: the union of the logit interval and Newcombe's.
- R2: as an open-ended statistic, on the log of the unexplained share.
"""

import math
from functools import partial

import numpy as np
from scipy.special import betainccinv, betaincinv, expit, logit

from geinfer.arrays import FloatArray
from geinfer.errors import InputError
from geinfer.options import check_choice
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.bias import allowing_for, bias_of
from geinfer.stats.intervals.guarantees import GUARANTEES
from geinfer.stats.intervals.method import Ends, Level, crossing
from geinfer.stats.intervals.proxy import PROXY, PROXY_BY_ROWS
from geinfer.stats.intervals.sample import BaseSample, IntervalMethod
from geinfer.stats.intervals.unseen import reach
from geinfer.stats.metrics.statistic import Padded

# Saved records hold these names, and planning from a pilot reads them back.
BETA_METHOD = "Beta with a pseudo-row"
CLOPPER_PEARSON = "Clopper-Pearson"
KORN_GRAUBARD = "Korn-Graubard"
BINOMIAL_METHODS = (CLOPPER_PEARSON, KORN_GRAUBARD)
PSEUDO_GROUP_METHOD = "Bayesian bootstrap with a pseudo-group"
# How many misranked rows it takes to trust an AUC's observed variance as much as the modelled one.
_MODEL_WORTH = 10


def _outlier_step(sample: BaseSample) -> float:
    """The step that a cautious interval assumes: an outlying row, and those that go with it."""
    known = sample.statistic.known()
    return min(known.outlier * sample.row_size, known.most) * sample.design_effect


def _unseen_unit_ends(sample: BaseSample, level: Level, *, cautious: bool = False) -> Ends:
    spread, statistic = sample.spread, sample.statistic
    if spread.robust_variance == 0:
        raise NoIntervalError("the data shows no variation, so it would have zero width")
    assumed = _outlier_step(sample) if cautious else 0.0
    extremes = sample.extremes
    steps = extremes.either_way if statistic.own_interval == "signed" else extremes.steps
    sides = zip(
        steps(spread.robust_variance),
        statistic.known()[:2],
        statistic.bounds,
        strict=True,
    )
    down, up = (
        reach(
            spread.robust_variance,
            spread.robust_df,
            max(seen, known, assumed if math.isinf(bound) else 0),
            level,
        )
        for seen, known, bound in sides
    )
    return Ends(sample.point - down, sample.point + up, f"t with an unseen {_unit(cautious)}")


def _unit(cautious: bool) -> str:
    return "outlier" if cautious else "extreme"


UNSEEN_UNIT: IntervalMethod = IntervalMethod(
    "unseen_unit",
    "a standard error",
    lambda sample: True,
    _unseen_unit_ends,
    partial(_unseen_unit_ends, cautious=True),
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
    return weight * level.widening(spread.robust_df) ** 2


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
    ends = Ends(end(lowest, betaincinv), end(highest, betainccinv), name)
    if sample.design.name in ("serial", "crossed"):
        ends = ends.holding(_skewed_ends(sample, level), f"{name}, widened for skewness")
    if sample.design.name in ("clustered", "crossed"):
        ends = ends.holding(_pseudo_group_ends(sample, level), f"{name} and a pseudo-group")
    return ends


def _skewed_ends(sample: BaseSample, level: Level) -> Ends:
    """A few bad spells skew an estimate more than a Beta's shape allows for."""
    variance, df = sample.spread.robust_variance, sample.spread.robust_df
    step = 3 * sample.spread.skew * math.sqrt(variance)
    down, up = (reach(variance, df, max(side * step, 0), level) for side in (-1, 1))
    return Ends(sample.point - down, sample.point + up, "t widened for skewness")


PSEUDO_ROW: IntervalMethod = IntervalMethod(
    "pseudo_row",
    "a built-in metric with a bounded range, or values with bounds=",
    lambda sample: sample.statistic.can_pad,
    _pseudo_row_ends,
)


def _pseudo_group_ends(sample: BaseSample, level: Level) -> Ends:
    _ = sample.spread  # A single group has no interval, and this says why.
    floor, ceiling = sample.statistic.bounds
    low, high = (floor + (ceiling - floor) * end for end in sample.group_means.ends(level.tail))
    return Ends(low, high, PSEUDO_GROUP_METHOD)


PSEUDO_GROUP: IntervalMethod = IntervalMethod(
    "pseudo_group",
    "the mean of a bounded loss, or a rate, under group=",
    lambda sample: sample.design.name == "clustered" and sample.statistic.own_interval == "bounded",
    _pseudo_group_ends,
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


def _r2_ends(sample: BaseSample, level: Level, *, cautious: bool = False) -> Ends:
    if sample.point == 1:
        raise NoIntervalError("every prediction is exact, so it would have zero width")
    unexplained, units = 1 - sample.point, sample.left_out(lambda share: np.log1p(-share))
    spread, seen = sample.jackknife(units), sample.extremes_of(units)
    variance, df = spread.robust_variance, spread.robust_df
    fall = seen.steps(variance)[0]
    rise = seen.steps(variance, tail_of=sample.extremes_of(sample.loss_influences()))[1]
    known = max(sample.statistic.known().down, _outlier_step(sample) if cautious else 0)
    rise = max(rise, known / unexplained)
    with np.errstate(over="ignore"):
        # The log already stretches this side, so the unseen unit is added on the plain scale.
        most = max(1 + reach(variance, df, rise, level), np.exp(reach(variance, df, 0, level)))
    least = 1 / (1 + reach(variance, df, fall, level))
    name = f"jackknife t on log(1 - R2) with an unseen {_unit(cautious)}"
    return Ends(float(1 - unexplained * most), 1 - unexplained * least, name)


R2: IntervalMethod = IntervalMethod(
    "r2",
    "r2",
    lambda sample: sample.statistic.own_interval == "r2",
    _r2_ends,
    partial(_r2_ends, cautious=True),
)


RECOMMENDED = (AUC, R2, PROXY, PROXY_BY_ROWS, PSEUDO_GROUP, PSEUDO_ROW, UNSEEN_UNIT)
"""The first of these that suits a sample is used."""


def _usual_method(sample: BaseSample) -> IntervalMethod:
    return next(method for method in RECOMMENDED if method.suits(sample))


def _cautious_ends(sample: BaseSample, level: Level) -> Ends:
    method = _usual_method(sample)
    return (method.cautious or method.ends)(sample, level)


CAUTIOUS: IntervalMethod = IntervalMethod(
    "cautious", "a standard error", lambda sample: True, _cautious_ends
)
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
        method = _usual_method(sample)
    elif not (method := ON_REQUEST[name]).suits(sample):
        raise InputError(f"interval_method={name!r} needs {method.needs}.")
    ends = allowing_for(bias_of(sample), method.ends(sample, level))
    return Ends(min(ends.low, sample.point), max(ends.high, sample.point), ends.method)
