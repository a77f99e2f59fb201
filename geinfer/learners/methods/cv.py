"""K-fold cross-validation, with the standard error of its pooled out-of-fold losses."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Literal, Unpack

import numpy as np

from geinfer.arrays import IntArray
from geinfer.errors import InputError
from geinfer.estimators.binding import sample_of
from geinfer.learners.dataset import Dataset
from geinfer.learners.forward import forward_folds
from geinfer.learners.methods.base import (
    LearnerEstimator,
    LearnerSettings,
    refuse_beside_splitter,
    refuse_gap_without_time,
)
from geinfer.learners.methods.record import Method
from geinfer.learners.methods.spread import Conclusion, inference_from
from geinfer.learners.plans import Plan, k_fold
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import Scores, score
from geinfer.learners.splitters import Splits, plan_from, reusable, times_tested
from geinfer.options import Options, check_count
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.registry import MetricLike

_FOLDS = 10
_SMALL_DATA = 2000
_LEAVE_ONE_OUT = "loo"


def require_folds(tested: IntArray, splits: int, *, timed: bool) -> None:
    """Refuse splits that are not folds, given how often each row is tested."""
    if splits < 2:
        raise InputError("cv needs at least 2 folds. For one split, use method='holdout'.")
    if timed and tested.max() > 1:
        raise InputError("With time=, cv needs each row to be tested at most once.")
    if not timed and tested.min() != tested.max():
        raise InputError(
            f"cv needs every row to be tested equally often, but here it is from {tested.min()} to "
            f"{tested.max()} times. For repeated random splits use method='corrected_t'; for "
            "folds that move forward in time, give time=."
        )


def _infer(metric: Metric, results: OutOfFold, options: Options) -> Inference:
    timed = results.data.time is not None
    tested = np.bincount(results.row, minlength=results.n)
    require_folds(tested, len(results.sizes), timed=timed)
    scores, rows = score(metric, results), int(np.count_nonzero(tested))
    found = Conclusion(
        point=float(scores.values.mean()),
        # Repeats steady the point, but they add no rows.
        std_error=float(scores.values.std()) / math.sqrt(rows),
        rows=rows,
        units=rows,
        notes=_cautions(results),
    )
    if timed or results.data.group is not None:
        try:
            found = _allowing_for_dependence(found, scores, results)
        except NoIntervalError as reason:
            point = float((scores.link or float)(found.point))
            return Inference(point=point, notes=[f"No interval: {reason}."])
    return inference_from(found, scores, options)


def _allowing_for_dependence(found: Conclusion, scores: Scores, results: OutOfFold) -> Conclusion:
    """The variance under the clustered or serial design, averaged over the repeats."""
    by_repeat = np.argsort(results.row, kind="stable").reshape(int(found.rows), -1).T
    spreads = [
        sample_of(
            Mean.of(scores.values[rows], np.ones(len(rows))), results.data.take(rows), 0
        ).spread
        for rows in by_repeat
    ]
    return replace(
        found,
        std_error=math.sqrt(np.mean([each.variance for each in spreads])),
        df=spreads[0].df,
        robust_std_error=math.sqrt(np.mean([each.robust_variance for each in spreads])),
        robust_df=spreads[0].robust_df,
        units=spreads[0].sure_units,
    )


def _cautions(results: OutOfFold) -> tuple[str, ...]:
    if results.data.time is not None:
        return (
            f"{results.data.n:,} of the rows were tested, each from its past, by fits to between "
            f"{results.n_train.min():,} and {results.n_train.max():,} rows. The interval assumes "
            "that the future will resemble the period tested.",
        )
    if results.n_units > _SMALL_DATA:
        return ()
    return (
        "This interval treats the folds' losses as independent. With little data, many features "
        "or an unstable learner it is too narrow; method='nested_cv' allows for that.",
    )


CV: Method = Method(
    name="cv",
    estimand="the mean risk of the fold models, each fitted to about {n_train:,} rows: their "
    "{metric} on new data",
    infer=_infer,
    needs_row_scores=True,
    follows_time=True,
)


class CVEstimator(LearnerEstimator):
    """K-fold cross-validation. It estimates the mean risk of the fold models.

    Classes are stratified unless ``stratify=False``. With `time`, the later half of the times is
    divided into consecutive folds, each predicted from its past.

    Args:
        metric, settings: As in `geinfer.estimate_learner`.
        folds: A number, or ``"loo"`` to leave out one row, group or time. By default 10, or fewer
            where the data or the metric needs it.
        repeats: How many times to deal the folds afresh; by default once.
        gap: With `time`, how many distinct times to leave out before each fold.
        cv: As in scikit-learn: a number of folds, a splitter or ``(train, test)`` pairs. They
            must test every row equally often, or with `time` at most once.
    """

    _method = CV

    def __init__(
        self,
        metric: MetricLike,
        *,
        folds: int | Literal["loo"] | Splits | None = None,
        repeats: int | None = None,
        gap: int | None = None,
        cv: int | Literal["loo"] | Splits | None = None,
        **settings: Unpack[LearnerSettings],
    ) -> None:
        own = {"folds": folds, "repeats": repeats, "gap": gap, "cv": cv}
        super().__init__(metric, own, settings)
        if cv is not None and folds is not None:
            raise InputError("Give folds= or cv=, not both.")
        folds = folds if cv is None else cv
        check_count("repeats", 1 if repeats is None else repeats, 1)
        check_count("gap", gap or 0)
        self._repeats, self._gap = repeats or 1, gap
        self._leave_one_out = isinstance(folds, str) and folds == _LEAVE_ONE_OUT
        self._folds: int | None = None
        self._splits: Splits | None = None
        if self._leave_one_out:
            if self._repeats > 1:
                raise InputError("Leave-one-out has only one set of folds, so it has no repeats.")
        elif isinstance(folds, Integral | int | float | str):
            check_count("folds, unless it is 'loo' or a splitter,", folds, 2)
            self._folds = int(folds)
        elif folds is not None:
            refuse_beside_splitter(repeats=repeats, gap=gap, stratify=self._stratify)
            self._splits = reusable(folds)

    def _plan(self, data: Dataset) -> Plan:
        timed = data.labels.time is not None
        if self._splits is not None:
            plan = plan_from(self._splits, data, self._options.seed)
            require_folds(times_tested(plan, data.n), len(plan.splits), timed=timed)
            return plan
        refuse_gap_without_time(self._gap, data)
        usual = int(1 / self._test_share(data, 1 / _FOLDS) + 1e-9)
        if not timed:
            folds = data.n_units if self._leave_one_out else min(usual, data.n_units)
            shuffler = self._shuffler(data, stratify=True)
            return k_fold(shuffler, self._folds or max(folds, 2), self._repeats)
        if self._repeats > 1 or self._stratify:
            raise InputError("Folds in time are fixed, so they can't be repeated or stratified.")
        folds = self._folds or max(min(usual, data.n_units // 2), 2)
        return forward_folds(data.labels, None if self._leave_one_out else folds, self._gap or 0)
