"""`learning_curve`: the error at several training sizes, and from it the error at all the rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.roles import ROLE_NAMES
from geinfer.data.sources import Column
from geinfer.errors import InputError
from geinfer.learners.dataset import Dataset, LearnerRoles
from geinfer.learners.learners import Learner, LearnerLike
from geinfer.learners.methods.base import LearnerSettings, Resampler, check_test_size, with_data
from geinfer.learners.methods.corrected_t import (
    CORRECTED_T,
    REPEATS,
    TEST_SHARE,
    corrected_conclusion,
    corrected_std_error,
)
from geinfer.learners.methods.record import record_of
from geinfer.learners.methods.spread import inference_from, link_slope
from geinfer.learners.plans import Plan, growing_subsets, units_to_test
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import score, split_scores
from geinfer.options import Options, check_count, check_number
from geinfer.records.curve import Extrapolation
from geinfer.records.curve import LearningCurve as LearningCurve
from geinfer.records.estimate import GEEstimate
from geinfer.stats.intervals.clt import symmetric_ends
from geinfer.stats.intervals.inference import Attempts, Inference
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.metrics.base import UNBOUNDED, Metric
from geinfer.stats.metrics.registry import MetricLike

_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
_ROUNDING = 1e-12
_SIZES_FITTED = 3
# The error is taken to fall as size ** -rate. The first gives the point; all give the interval.
_RATES = (1.0, 0.5, 2.0)


class CurveKeywords(LearnerSettings, LearnerRoles, total=False):
    """The other keywords of `learning_curve`."""


def learning_curve(
    learner: LearnerLike,
    X: Any,
    y: Column | None = None,
    *,
    metric: MetricLike,
    train_sizes: Sequence[float] = _SHARES,
    repeats: int = REPEATS,
    test_size: float | None = None,
    **keywords: Unpack[CurveKeywords],
) -> LearningCurve:
    """Estimate a learner's error at several training sizes, and what training on fewer costs.

    Each repeat sets a test part aside, and fits nested subsets of the rest.

    Args:
        learner, X, y, metric, keywords: As in `geinfer.estimate_learner`, without `time`.
        train_sizes: At least two. Whole numbers count rows, or groups; others are shares of
            what the test part leaves.
        repeats: The number of test parts; each takes a fit for every size.
        test_size: A share, or a count of the rows or groups. By default 0.1, or more where the
            metric needs it.

    Raises:
        InputError, FitError, NotEstimableError, LeakageError: As `geinfer.estimate_learner` does.
    """
    settings: Any = dict(keywords)
    roles: Any = {name: settings.pop(name) for name in ROLE_NAMES if name in settings}
    if roles.get("time") is not None:
        raise InputError(
            "A learning curve needs random subsets, which would train on the future. With time=, "
            "use estimate_learner."
        )
    curve = _Curve(metric, train_sizes, repeats, test_size, settings)
    return curve.measure(Learner(learner), X, y, roles)


class _Curve(Resampler):
    def __init__(
        self,
        metric: MetricLike,
        train_sizes: Sequence[float],
        repeats: int,
        test_size: float | None,
        settings: LearnerSettings,
    ) -> None:
        own = {"train_sizes": train_sizes, "repeats": repeats, "test_size": test_size}
        super().__init__(metric, own, settings)
        check_count("repeats", repeats, 2)
        check_test_size(test_size)
        if np.ndim(train_sizes) != 1:
            raise InputError(f"train_sizes must be a list of sizes; got {train_sizes!r}.")
        for size in train_sizes:
            check_number("Each of train_sizes", size, above=0)
        CORRECTED_T.require_suits(self._metric, self._options)
        self._sizes, self._repeats, self._test_size = train_sizes, repeats, test_size

    def _plan(self, data: Dataset) -> Plan:
        shuffler = self._shuffler(data)
        share = self._test_size or self._test_share(data, TEST_SHARE)
        tested = units_to_test(share, shuffler.n_units, shuffler.noun)
        most = shuffler.n_units - tested
        shares = max(self._sizes, default=0) <= 1
        if not shares and not all(isinstance(s, Integral) or s % 1 == 0 for s in self._sizes):
            raise InputError("train_sizes must be all shares, up to 1, or all whole numbers.")
        sizes = sorted({max(round(s * most), 1) if shares else int(s) for s in self._sizes})
        if len(sizes) < 2 or sizes[-1] > most:
            raise InputError(
                f"train_sizes must give at least two sizes of at most {most:,} {shuffler.noun}s, "
                f"which is what the test part leaves; got {sizes}."
            )
        return growing_subsets(shuffler, tested, sizes, self._repeats)

    def measure(
        self, learner: Learner, X: Any, y: Column | None, roles: LearnerRoles
    ) -> LearningCurve:
        data, options = self._dataset(X, y, roles), self._options
        data, plan, audit = self._audited_plan([learner], data)
        results = self._fit(learner, data, plan)
        metric, size = self._metric.settled(results.data), results.tags["size"]
        by_size = [
            replace(results.only(size == each), n_fits=self._repeats) for each in np.unique(size)
        ]
        method = replace(CORRECTED_T, infer=_infer_at_size)
        estimates = [with_data(record_of(method, metric, r, options, audit), data) for r in by_size]
        each_split = np.column_stack(
            [_split_values(metric, *pair) for pair in zip(by_size, estimates, strict=True)]
        )
        sizes = np.array([each.n_train.mean() for each in by_size])
        at_n = [each_split @ _weights_at(data.n, sizes, rate) for rate in _RATES]
        rounding = _ROUNDING * float(np.abs(each_split).max())
        summarise = partial(_across_rates, _test_to_rest(by_size[0]), rounding, options)
        return LearningCurve(
            metric=metric.label,
            n=data.n,
            n_fits=len(plan.splits),
            estimates=tuple(estimates),
            extrapolated=_covering(summarise(estimates[-1].bounds, at_n), estimates[-1]),
            biases=tuple(summarise(UNBOUNDED, [own - far for far in at_n]) for own in each_split.T),
            independence=audit,
            notes=(
                f"The value at {data.n:,} rows is an extrapolation, and so is each bias, which is "
                "the value at that size minus it. They assume that the curve levels off as "
                "1/size does; their intervals allow for 1/sqrt(size) to 1/size^2.",
                *(note for note in estimates[-1].notes if not note.startswith("No bootstrap")),
            ),
        )


def _test_to_rest(results: OutOfFold) -> float:
    """The splits overlap as much as their test parts do, however little of the rest is used."""
    tested = float(results.sizes.mean())
    return tested / (results.n - tested)


def _infer_at_size(metric: Metric, results: OutOfFold, options: Options) -> Inference:
    scores = score(metric, results)
    found = corrected_conclusion(scores, results, _test_to_rest(results))
    return inference_from(found, scores, options)


def _split_values(metric: Metric, results: OutOfFold, estimate: GEEstimate) -> FloatArray:
    """Each split's value on the metric's own scale."""
    scores = score(metric, results)
    each = split_scores(scores, results)
    slope = link_slope(scores, float(each.mean())) if each.mean() else 1.0
    values: FloatArray = estimate.point + slope * (each - each.mean())
    return values


def _weights_at(n: int, sizes: FloatArray, rate: float) -> FloatArray:
    """Weights that carry the largest size's value on to `n`, along the slope of the last few."""
    progress = (sizes / n) ** -rate
    centred = progress[-_SIZES_FITTED:] - progress[-_SIZES_FITTED:].mean()
    weights = np.zeros(len(sizes))
    if centred.any():
        weights[-_SIZES_FITTED:] = centred / (centred @ centred) * (1 - progress[-1])
    weights[-1] += 1
    return weights


def _across_rates(
    test_to_rest: float,
    rounding: float,
    options: Options,
    bounds: tuple[float, float],
    by_rate: list[FloatArray],
) -> Extrapolation:
    if max(map(np.ptp, by_rate)) <= rounding:
        return Extrapolation(point=float(np.clip(by_rate[0].mean(), *bounds)), interval=None)

    def ends(level: Level) -> Ends:
        each = [
            symmetric_ends(s.mean(), corrected_std_error(s, test_to_rest), len(s) - 1, level)
            for s in by_rate
        ]
        low, high = min(e.low for e in each), max(e.high for e in each)
        return Ends(low, high, "corrected t, extrapolated")

    interval = Attempts(bounds, options).interval("extrapolated", ends)
    return Extrapolation(point=float(np.clip(by_rate[0].mean(), *bounds)), interval=interval)


def _covering(far: Extrapolation, last: GEEstimate) -> Extrapolation:
    """An extrapolation is never surer, on either side, than the last measurement."""
    if last.interval is None or far.interval is None:
        return replace(far, interval=None)
    moved = np.array([last.interval.low, last.interval.high]) + far.point - last.point
    low, high = np.clip(moved, *last.bounds)
    wider = replace(far.interval, low=min(far.interval.low, low), high=max(far.interval.high, high))
    return replace(far, interval=wider)
