"""A score for each out-of-fold prediction, so that set metrics can be treated like losses.

A function of means, such as R2 or F1, is biased on a small test part, so its parts are pooled, and
so are average precision's. The AUC has no such bias, and is taken within each part, since different
fits' scores need not share a scale. Either way a prediction's score is the statistic plus its
influence, and the scores average to the statistic.
A slice's scores are spread over all the predictions in the same way, so every method can take them.
A method concludes a mean score and its standard error, and the intervals follow from those.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray, run_starts
from geinfer.data.observations import Observations, present
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.risk import sample_of
from geinfer.learners.results import OutOfFold
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError, effective_count
from geinfer.stats.intervals.inference import Attempts, Inference, NoInterval
from geinfer.stats.intervals.method import Ends, Level, symmetric_ends
from geinfer.stats.intervals.recommended import beta_ends, recommended_ends
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import gradient
from geinfer.stats.metrics.statistic import Link

_ENOUGH_ROWS = 30
_LARGEST_TEST_SHARE = 1 / 3
_ROUNDING = 1e-13
_POOLED_RANKS = (
    "Test parts hold too few of these rows to be ranked alone, so different fits' scores were "
    "ranked together. That understates the metric if their scales differ."
)
FEW_GROUPS = 30

Finding: TypeAlias = Callable[[Options], Inference]
"""What a method concluded, which gives the intervals at any level and on either side."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RowScores:
    """A number for each prediction. The metric is `link` of their mean."""

    values: FloatArray
    bounds: tuple[float, float]
    """The range of their mean."""
    link: Link | None = None
    informative: float = 1.0
    """The share of the rows that the metric rests on; for recall, the positive ones."""
    groups: float = math.inf
    """How many groups a set metric rests on; for recall, those with positive rows."""
    understated: float = 0.0
    """How much too low pooling may have made it, by ranking different fits' scores together."""
    notes: tuple[str, ...] = ()


def scored_by_part(metric: Metric) -> bool:
    """Whether the metric is computed on each test part alone, if only to check its pooled value."""
    return metric.ranks_rows or metric.opaque


def of_known_kind(metric: Metric, labels: Observations) -> Metric:
    """A bare function as a metric of rows or of sets, found by trying it before any fit."""
    if not metric.undecided:
        return metric
    try:
        return metric.decided(_with_mock_predictions(labels, metric.need.roles[0]))
    except InputError:  # It may yet work on real predictions.
        return metric


def _with_mock_predictions(labels: Observations, role: str) -> Observations:
    others = np.roll(present(labels.y_true), 1)
    if labels.classes is None or role not in ("y_prob", "y_score"):
        given = None if labels.given_true is None else np.roll(labels.given_true, 1)
        return replace(labels, y_pred=others, given_pred=given)
    k = len(labels.classes)
    chances = (1 + np.equal.outer(others, np.arange(k))) / (k + 1)
    one_column = k == 2 and (labels.positive is not None or role == "y_score")
    return replace(labels, y_prob=chances, given_pred=chances[:, 1] if one_column else chances)


def score(metric: Metric, results: OutOfFold) -> RowScores:
    """Score every prediction with a metric that has been `settled`."""
    data = results.data
    if results.within is not None:
        return _of_slice(metric, results, results.within)
    if rows := metric.per_row:
        return RowScores(values=rows.losses(data), bounds=rows.row_bounds(data), link=rows.link)
    if not scored_by_part(metric):
        return _linearised(metric, data)
    if metric.ranks_rows and not metric.compares_pairs:
        scores, within = _linearised(metric, data), _part_by_part(metric, results)
        return replace(scores, understated=max(within.values.mean() - scores.values.mean(), 0))
    placed = _placements(metric, results) if metric.compares_pairs else None
    scores = placed or _part_by_part(metric, results)
    grouped = data.group is not None and metric.ranks_rows
    return _borne_by_groups(scores, results) if grouped else scores


def _of_slice(metric: Metric, results: OutOfFold, within: BoolArray) -> RowScores:
    """A prediction outside the slice has no influence, so it scores the slice's mean."""
    inside = results.inside()
    data = inside.data
    if metric.ranks_rows and _fewest_of_a_class(inside) < metric.fewest_per_class:
        scores = replace(_linearised(metric, data), notes=(_POOLED_RANKS,))
    else:
        scores = score(metric, inside)
    share, mean = data.n / len(within), scores.values.mean()
    values = np.full(len(within), mean)
    values[within] += (scores.values - mean) / share
    groups = math.inf if data.group is None else int(data.group.max()) + 1
    return replace(
        scores,
        values=values,
        informative=scores.informative * share,
        groups=min(scores.groups, groups),
    )


def _fewest_of_a_class(results: OutOfFold) -> int:
    """In any part."""
    classes = np.unique(present(results.data.y_true), return_inverse=True)[1]
    stride = int(classes.max()) + 1
    cells = results.part * stride + classes
    return int(np.bincount(cells, minlength=len(results.sizes) * stride).min())


def as_one_model(metric: Metric, results: OutOfFold) -> Sample | None:
    """One prediction of each row, as though a fixed model had made them all; None if not pooled."""
    if metric.opaque or (metric.compares_pairs and results.within is None):
        return None
    data = results.inside().each_row_once()
    try:
        sample = sample_of(metric.bind(data), data, 0)
    except NotEstimableError:  # As precision is, where only a later repeat predicts the class.
        return None
    return sample if metric.link is None else sample.unlinked()


def _part_by_part(metric: Metric, results: OutOfFold) -> RowScores:
    data = results.data
    bare, parts = replace(data, group=None, time=None), []
    for number, end in enumerate(np.cumsum(results.sizes)):
        size = int(results.sizes[number])
        try:
            parts.append(_linearised(metric, bare.take(np.arange(end - size, end))))
        except NotEstimableError as error:
            raise NotEstimableError(
                f"In test part {number + 1}, of size {size:,}: {error} Different fits' predictions "
                "can't be pooled for this metric. Use fewer folds or a larger test_size, or a "
                "per-row metric such as brier."
            ) from error
    return RowScores(
        values=np.concatenate([part.values for part in parts]),
        bounds=parts[0].bounds,
        informative=float(np.mean([part.informative for part in parts])),
        notes=_small_part_notes(metric, results),
    )


def _borne_by_groups(scores: RowScores, results: OutOfFold) -> RowScores:
    """Charge each part's departure from the mean to the classes that have few groups in it.

    Influences sum to zero within a part, so its only positive group would seem not to vary.
    """
    data, part = results.data, results.part
    part_and_class = part * len(present(data.classes)) + present(data.y_true)
    cell = np.unique(part_and_class, return_inverse=True)[1]
    stride = int(present(data.group).max()) + 1
    groups = np.bincount(np.unique(cell * stride + present(data.group)) // stride)
    shares = 1 / (groups * np.bincount(cell))[cell]
    shares *= (results.sizes / results.totals(shares))[part]
    departures = results.totals(scores.values) / results.sizes - scores.values.mean()
    values = scores.values + departures[part] * (shares - 1)
    return replace(scores, values=values, groups=rarest_class_count(data))


def split_scores(scores: RowScores, results: OutOfFold) -> FloatArray:
    """The score of each part, before any link."""
    if results.data.group is None:
        return results.totals(scores.values) / results.sizes
    # Parts of whole groups differ in size, and their plain mean would favour the small groups.
    mean = float(scores.values.mean())
    deviations: FloatArray = results.totals(scores.values - mean) / results.sizes.mean()
    return mean + deviations


def split_values(scores: RowScores, results: OutOfFold) -> FloatArray:
    """The score of each part on the metric's own scale, to first order where it has a link."""
    each = split_scores(scores, results)
    if scores.link is None or not (mean := float(each.mean())):
        return each
    values: FloatArray = scores.link(mean) + _link_slope(scores, mean) * (each - mean)
    return values


def part_variances(scores: RowScores, results: OutOfFold) -> FloatArray:
    """The variance of each part's mean, given its fit."""
    means = results.totals(scores.values) / results.sizes
    deviations, part = _by_unit(scores.values - means[results.part], results)
    units = np.bincount(part)
    squares: FloatArray = np.bincount(part, deviations**2) / results.sizes**2
    return squares * units / np.maximum(units - 1, 1)


def naive_std_error(scores: RowScores, results: OutOfFold) -> float:
    """The standard error that one fixed model would have, if tested on all of the data."""
    deviations, _ = _by_unit(scores.values - scores.values.mean(), results)
    return float(deviations.std(ddof=1)) * math.sqrt(results.n_units) / results.n


def share_to_test(metric: Metric, labels: Observations, usual: float) -> float:
    """The usual share of the rows, or more where the metric is computed on each test part alone."""
    metric = of_known_kind(metric, labels)
    if metric.ranks_rows:
        least = metric.fewest_per_class / rarest_class_count(labels)
    else:
        least = _ENOUGH_ROWS / labels.n if metric.opaque else 0.0
    return max(usual, min(least, _LARGEST_TEST_SHARE))


def fold_count(metric: Metric, labels: Observations, usual: int) -> int:
    """The usual number of folds, or fewer where the metric needs larger ones; at least 2."""
    return max(int(1 / share_to_test(metric, labels, 1 / usual) + 1e-9), 2)


def rarest_class_count(labels: Observations) -> int:
    """The fewest rows, or groups, that hold any one class."""
    codes = present(labels.y_true)
    if labels.group is not None:
        stride = len(present(labels.classes))
        codes = np.unique(labels.group * stride + codes) % stride
    counts = np.bincount(codes)
    return int(counts[counts > 0].min())


def _by_unit(values: FloatArray, results: OutOfFold) -> tuple[FloatArray, IntArray]:
    """The total of each group within each part, and that part."""
    if (group := results.data.group) is None:
        return values, results.part
    stride = int(group.max()) + 1
    cells, cell = np.unique(results.part * stride + group, return_inverse=True)
    return np.bincount(cell, values).astype(np.float64), cells // stride


def _linearised(metric: Metric, data: Observations) -> RowScores:
    statistic = metric.bind(data)
    values = np.full(data.n, statistic.value())
    if statistic.has_influence:
        values += data.n * statistic.influence()
    leverage = statistic.leverage()
    return RowScores(
        values=values,
        bounds=statistic.bounds,
        informative=effective_count(leverage) / data.n,
        groups=math.inf
        if data.group is None
        else effective_count(np.bincount(data.group, leverage).astype(np.float64)),
    )


def _placements(metric: Metric, results: OutOfFold) -> RowScores | None:
    """A binary AUC's scores for all parts in one sort; None if the general way is needed."""
    data, part, sizes = results.data, results.part, results.sizes
    if data.y_score is None or metric.averaging(data) != "binary":
        return None
    positive = np.equal(present(data.y_true), present(data.positive))
    positives = results.totals(positive.astype(np.float64))
    pairs = positives * (sizes - positives)
    if not pairs.all():
        return None
    order = np.argsort(data.y_score)
    order = order[np.argsort(part[order].astype(np.min_scalar_type(len(sizes))), kind="stable")]
    tie = np.empty(data.n, dtype=np.intp)
    tie[order] = np.cumsum(run_starts([part, data.y_score[order]])) - 1

    def below(marked: BoolArray) -> FloatArray:
        tied, in_part = np.bincount(tie, marked), np.bincount(part, marked)
        counts: FloatArray = (np.cumsum(tied) - tied / 2)[tie] - (np.cumsum(in_part) - in_part)[
            part
        ]
        return counts

    wins = np.where(positive, below(~positive), positives[part] - below(positive))
    area = (results.totals(wins) / 2 / pairs)[part]
    rivals = np.where(positive, (sizes - positives)[part], positives[part])
    values = area + (wins - area * rivals) * (sizes / pairs)[part]
    informative = float(np.mean(4 * pairs / sizes**2))
    low, high = metric.bounds
    return RowScores(
        values=low + (high - low) * values, bounds=metric.bounds, informative=informative
    )


def _small_part_notes(metric: Metric, results: OutOfFold) -> tuple[str, ...]:
    if not metric.opaque or (rows := results.sizes.mean()) >= _ENOUGH_ROWS:
        return ()
    return (
        f"Small test parts: {metric.name} was computed on about {rows:.0f} rows at a time, which "
        "can bias it for its value on a large test set. Use fewer folds or a larger test_size.",
    )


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


def inference_from(
    found: Conclusion, scores: RowScores, fixed: Sample | None, options: Options
) -> Inference:
    """The textbook interval and the recommended one. `fixed` is what `as_one_model` gives."""
    link = scores.link or float
    mean = min(max(found.point, scores.bounds[0]), scores.bounds[1])
    error, robust = (
        each if each > _ROUNDING * abs(mean) else 0.0
        for each in (found.std_error, max(found.std_error, found.robust_std_error))
    )
    # At a mean of 0 the slope of a square root is infinite, so it is taken a little way off.
    point, std_error = float(link(mean)), error and error * _link_slope(scores, mean or error)

    def recommended(level: Level) -> Ends:
        rows = (found.rows if robust else found.units) * scores.informative
        widened, df = robust, found.robust_df
        if scores.groups < min(FEW_GROUPS, found.units):
            # Each of a few groups pulls the estimate toward itself, which hides its own deviation.
            spare = max(scores.groups - 1, 1)
            widened, df = robust * math.sqrt(1 + 1 / spare), min(df or math.inf, spare)
        ends = _within_range(mean, widened, df, rows, scores.bounds, level)
        if fixed is not None:
            ends = _with_unseen_rows(ends, mean, fixed, level, options.interval_method)
        low, high = min(ends.low, mean), max(ends.high, mean) + scores.understated
        low, high = np.clip([low, high], *scores.bounds)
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
    if scores.groups < min(FEW_GROUPS, found.units) / 2:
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
        reason = (
            "the fits share training rows, so resampling their losses as if they were independent "
            "would mislead"
        )
        result.notes.append(NoInterval(names=("bootstrap",), reason=reason))
    return result


def holding_out_of_bag(own: Finding, out_of_bag: Finding, options: Options) -> Inference:
    """An estimate that draws on training rows can be too hopeful. Out-of-bag errs the other way."""
    inference = own(options)
    if (ends := inference.interval) is not None:
        bag = out_of_bag(options).interval or ends
        low, high = min(ends.low, bag.low), max(ends.high, bag.high)
        method = f"{ends.method}, widened to hold the out-of-bag interval"
        inference.interval = replace(ends, low=low, high=high, method=method)
    return inference


def _link_slope(scores: RowScores, mean: float) -> float:
    """How fast the metric changes with the mean score."""
    if (link := scores.link) is None:
        return 1.0
    return float(gradient(lambda means: link(means[..., 0]), np.array([mean]))[0])


def _linked_bounds(scores: RowScores) -> tuple[float, float]:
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
        span, widening = ceiling - floor, level.widening(df)
        low, high = beta_ends((mean - floor) / span, widening * error / span, rows, level.tail)
        return Ends(floor + span * low, floor + span * high, "Beta with a pseudo-row")
    if error == 0:
        raise NoIntervalError("the data shows no variation, so it would have zero width")
    return symmetric_ends(mean, error, df, level)


def _with_unseen_rows(own: Ends, mean: float, fixed: Sample, level: Level, method: str) -> Ends:
    """Refitting only adds to the uncertainty that a fixed model would have on the same rows.

    So each end reaches as far as that model's. Where the range has no end, that reach is mostly for
    losses that were not seen, and it grows by the same factor as the standard error did.
    """
    theirs, spread = recommended_ends(fixed, level, method), fixed.spread
    students = level.quantile(spread.robust_df) * math.sqrt(spread.robust_variance)

    def reach(side: int) -> float:
        ours, other = abs(own[:2][side] - mean), abs(theirs[:2][side] - fixed.point)
        grows = students > 0 and math.isinf(fixed.statistic.bounds[side])
        return max(ours, other, other * ours / students if grows else 0)

    return Ends(mean - reach(0), mean + reach(1), f"{own.method}, widened for the unseen losses")
