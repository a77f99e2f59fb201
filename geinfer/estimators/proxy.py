"""Binding a metric to rows that all have a proxy, of which a random few have the true label."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.data.observations import Observations, present
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.corrected import Corrected, CorrectedGap, Labelling
from geinfer.records.estimate import ProxyUse
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.designs.crossed import lies_within
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.paired import Inverted, PairedTest
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.custom import MeanValue
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.statistic import Statistic, difference
from geinfer.wording import counted

FEWEST_LABELS = 10
# In standard errors. A random sample goes this far on one of its traits about once in 1,000.
_PLAINLY = 3.7
_CLASSES_CHECKED = 4
_SLOPES_TRIED = 21
_USUAL_LEVEL = Level(0.025)
_ROUNDING = 1e-12
_NOT_RANDOM = (
    "the labelled rows are not a random sample, since the proxy plainly differs between them and "
    "the rest, and so the estimate may be biased. Label rows at random. If you drew whole groups, "
    "or each stratum at its own rate, say so with group= or strata="
)


def labelled_rows(data: Observations) -> Observations:
    """The rows whose labels are true, weighted to stand for all. Without a proxy, every row."""
    if data.labelled is None:
        return data
    if data.strata is not None:
        data = replace(data, weight=_labelling(data).raised)
    return replace(data.take(present(data.labelled)), proxy=None, labelled=None)


def bind_corrected(
    metric: Metric, data: Observations, bind: Callable[[Metric, Observations], Statistic]
) -> Corrected:
    """The settled metric, corrected by the proxy. `bind` is for rows that have no proxy."""
    if metric.opaque or metric.ranks_rows or data.follow_up is not None:
        raise _not_of_means(metric)
    labelling = _labelling(data)
    _require_labels(labelling)
    own, by_proxy = labelled_rows(data), _by_proxy(data)
    try:
        truth, pooled = bind(metric, own), metric.bind(own)
    except NotEstimableError as error:
        raise NotEstimableError(f"On the {own.n:,} labelled rows: {error}") from error
    if not pooled.can_pad and pooled.summands() is None:
        raise _not_of_means(metric)
    judge = _for_the_proxy(metric, data, truth)
    try:
        everywhere = bind(judge, by_proxy)
        judged = bind(judge, replace(by_proxy.take(labelling.rows), weight=own.weight))
    except NotEstimableError:
        # The proxy gives the metric no value, as when it finds no positives, so it can't help.
        everywhere, judged = Mean.of(np.zeros(data.n), labelling.weights), truth
    found = Corrected(labelling, truth, judged, everywhere, 0.0)
    if truth.link is not None and truth.link is judged.link is everywhere.link:
        plain = truth.unlinked(), judged.unlinked(), everywhere.unlinked()
        found = Corrected(labelling, *plain, 0.0, linked=truth)
    found = replace(found, group_reach=_group_reach(found, data.groups))
    units = _labelled_units(data)
    traits = [found.everywhere.influence(), *_traits(data, labelling.weights)]
    chosen = any(_is_plainly_chosen(trait, labelling, units) for trait in traits)
    return replace(found, slope=_tuned(found, units), objection=_NOT_RANDOM if chosen else None)


def proxy_use(sample: Sample, data: Observations) -> ProxyUse:
    """What the proxy did for the estimate of a corrected statistic."""
    statistic = cast(Corrected, sample.statistic)
    alone, labels = replace(sample, statistic=statistic.alone()), statistic.truth.n
    own = None
    if statistic.judged is not statistic.truth:
        own = float((statistic.link or float)(statistic.everywhere.value()))
    use = ProxyUse(
        n_labelled=labels,
        n_units_labelled=int(np.count_nonzero(sample.design.totals(statistic.weights))),
        point=own,
        bias=None if own is None else own - sample.point,
        labels_alone=alone.point,
        weight=statistic.weight,
        random=statistic.objection is None,
    )
    try:
        variance, without = sample.spread.variance, alone.spread.variance
    except NoIntervalError:
        return use
    if not use.random:
        return use
    ended = statistic.of_labelling()
    if _labelled_units(data) is not None and sample.design.name == "clustered":
        ended = sample.design.totals(ended)
    gain = without / variance - 1 if variance else math.inf if without else 0.0
    return replace(
        use,
        labels_saved=round(min(max(labels * gain, 0), statistic.n - labels)),
        least_std_error=math.sqrt(max(variance - dot(ended, ended), 0)),
    )


def corrected_tests(
    first: Sample, second: Sample, method: str = "auto"
) -> tuple[PairedTest, PairedTest | None]:
    """The test of one corrected statistic less another, and any that adds a failed group.

    Raises `NoIntervalError` if there is none.
    """

    def test(*, groups_fail: bool) -> PairedTest:
        a, b = (
            replace(cast(Corrected, each.statistic), groups_fail=groups_fail)
            for each in (first, second)
        )
        plain, alone = difference(a, b), difference(a.alone(), b.alone())
        gap = CorrectedGap(plain.terms, plain.weights, plain.bounds, alone)
        return Inverted.of(replace(first, statistic=gap), method)

    grouped = first.design.name in ("clustered", "crossed")
    if grouped and method == "auto" and first.statistic.can_pad and second.statistic.can_pad:
        return test(groups_fail=False), test(groups_fail=True)
    return test(groups_fail=True), None


def _labelling(data: Observations) -> Labelling:
    return Labelling.of(present(data.labelled), data.strata, weights_of(data))


def _not_of_means(metric: Metric) -> InputError:
    return InputError(
        f"proxy= corrects means over rows and functions of means, such as accuracy and F1, and "
        f"{metric.label} is not one. "
        'Leave out proxy= and pass missing="drop" to use the labelled rows alone.'
    )


def _require_labels(labelling: Labelling) -> None:
    used, rows = labelling.raised > 0, labelling.weights > 0
    if (count := int(used.sum())) < FEWEST_LABELS:
        raise NotEstimableError(
            f"Too few rows are labelled for proxy=: {count} of {len(used):,}. Label at least "
            f"{FEWEST_LABELS}, and better 50, chosen at random."
        )
    labels, sizes = (np.bincount(labelling.stratum, each) for each in (used, rows))
    if len(short := np.flatnonzero(labels < np.minimum(sizes, 2))):
        raise NotEstimableError(
            f"Too few rows are labelled for proxy= in {counted(len(short), 'stratum', 'strata')}, "
            f"such as that of row {np.argmax(labelling.stratum == short[0])} (counting from 0). "
            "Label at least 2 in each, or merge strata."
        )


def _by_proxy(data: Observations) -> Observations:
    """All the rows, with the proxy taken as true."""
    proxy, plain = present(data.proxy), replace(data, proxy=None, labelled=None)
    if data.y_true is None:
        return replace(plain, value=proxy)
    given = data.given_true
    if given is not None:
        given = proxy if data.classes is None else np.array(data.classes, given.dtype)[proxy]
    return replace(plain, y_true=proxy, given_true=given)


def _for_the_proxy(metric: Metric, data: Observations, truth: Statistic) -> Metric:
    """A stand-in for values need not keep to their range, as a score for a 0 or 1 doesn't."""
    if data.y_true is not None or metric.per_row is None:
        return metric
    proxy, (low, high) = present(data.proxy), truth.bounds
    bounds = min(low, float(proxy.min())), max(high, float(proxy.max()))
    return MeanValue(bounds=bounds, higher_is_better=metric.higher_is_better, seen_binary=False)


def _labelled_units(data: Observations) -> IntArray | None:
    """The declared groups, if they were labelled whole."""
    declared = () if "group" in data.undeclared else data.groups
    labelled: AnyArray = present(data.labelled)
    return next((each for each in declared if lies_within(each, labelled)), None)


def _totals(rows: AnyArray, units: IntArray | None) -> FloatArray:
    return np.asarray(rows if units is None else np.bincount(units, rows), dtype=np.float64)


def _centred(trait: FloatArray, labelling: Labelling) -> FloatArray:
    totals = labelling.within(labelling.weights)
    return trait - labelling.within(trait) * labelling.weights / np.where(totals > 0, totals, 1)


def _tuned(found: Corrected, units: IntArray | None) -> float:
    """The slope of least variance, as in PPI++. The proxy's own variance is that of all rows."""
    labelling = found.labelling
    left = np.sqrt(1 - labelling.chance)
    true, judged = (
        _totals(left * labelling.split(each.influence())[0], units)
        for each in (found.truth, found.judged)
    )
    whole = found.everywhere.influence()
    chance = np.where(labelling.chance > 0, labelling.chance, 1)
    spread = _totals(_centred(whole, labelling) * left / np.sqrt(chance), units)
    # A proxy that is constant, or is so within each stratum, varies only by rounding.
    scale = abs(found.everywhere.value()) + math.sqrt(dot(whole, whole))
    if (variance := dot(spread, spread)) <= (_ROUNDING * scale) ** 2:
        return 0.0
    slope = dot(true, judged) / variance * (1 - 1 / len(spread))
    slope = float(np.clip(slope, 0, 1 / (1 - found.truth.n / found.n)))
    if units is None or found.group_reach is None or not found.can_pad:
        return slope
    # With few groups labelled, allowing for a misjudged one can cost more than the proxy saves.
    slopes, count = np.linspace(0, slope, _SLOPES_TRIED), len(np.unique(units[labelling.rows]))
    variances = np.maximum(
        dot(true, true) - 2 * slopes * dot(true, judged) + slopes**2 * variance, 0
    )
    room = np.subtract(found.truth.bounds, found.truth.value())
    steps = np.abs(room + np.outer(slopes, found.group_reach)) / (count + 1)
    widths = (steps + _USUAL_LEVEL.quantile() * np.sqrt(variances[:, None] + steps**2)).sum(axis=1)
    return float(slopes[widths.argmin()])


def _group_reach(found: Corrected, groups: Sequence[IntArray]) -> tuple[float, float] | None:
    """The proxy's most extreme groups, as far as groups go unlabelled. Others show their errors."""
    if not groups:
        return None
    influence, leverage = found.everywhere.influence(), found.everywhere.leverage()
    down = up = 0.0
    for codes in groups:
        shares = np.bincount(codes, leverage) / leverage.sum()
        deviations = np.bincount(codes, influence)[shares > 0] / shares[shares > 0]
        unlabelled = float(shares[np.bincount(codes, found.labelling.labelled) == 0].sum())
        down = min(down, -unlabelled * float(deviations.max()))
        up = max(up, -unlabelled * float(deviations.min()))
    return down, up


def _traits(data: Observations, weights: FloatArray) -> Iterator[FloatArray]:
    """What rows might have been picked by: the proxy's class, or its size and how unusual it is."""
    proxy = present(data.proxy)
    if data.classes is not None:
        commonest = np.argsort(-np.bincount(proxy), kind="stable")[:_CLASSES_CHECKED]
        yield from (weights * (proxy == code) for code in commonest)
    elif proxy.dtype.kind in "fiu":
        centred = proxy - np.median(proxy)
        yield from (weights * centred, weights * np.abs(centred - centred.mean()))


def _is_plainly_chosen(trait: FloatArray, labelling: Labelling, units: IntArray | None) -> bool:
    """Whether the labelled units' total of a trait is beyond what a random draw gives.

    One rare value can pass for many standard errors, so Chernoff's bound must agree.
    """
    sizes = _totals(np.ones(len(trait)), units)
    chance, drawn = (
        _totals(each, units) / sizes for each in (labelling.chance, labelling.labelled)
    )
    left_to_chance = (chance > 0) & (chance < 1)
    values = _totals(_centred(trait, labelling), units)[left_to_chance]
    chance, drawn = chance[left_to_chance], drawn[left_to_chance]
    error = math.sqrt(dot(values**2, 1 / chance - 1))
    if error <= _ROUNDING * float(np.abs(trait).sum()):
        return False
    values = values / chance / error
    if abs(score := dot(values, drawn - chance)) < _PLAINLY:
        return False
    from scipy.optimize import minimize_scalar

    def log_bound(tilt: float) -> float:
        shifts = tilt * math.copysign(1, score) * values
        each = np.logaddexp(np.log1p(-chance), np.log(chance) + shifts)
        return float(each.sum()) - dot(shifts, drawn)

    least = minimize_scalar(log_bound, bounds=(0, 4 * _PLAINLY), method="bounded").fun
    return bool(least < -(_PLAINLY**2) / 2)
