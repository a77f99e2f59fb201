"""Repeated subsampling with Nadeau and Bengio's corrected t."""

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Unpack

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.errors import InputError
from geinfer.learners.dataset import Dataset
from geinfer.learners.methods.base import (
    LearnerEstimator,
    LearnerSettings,
    check_test_size,
    refuse_beside_splitter,
)
from geinfer.learners.methods.record import LEARNER_AT_SIZE, Method
from geinfer.learners.methods.spread import Conclusion, inference_from
from geinfer.learners.plans import Plan, k_fold, subsamples
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import Scores, naive_std_error, score, split_scores
from geinfer.learners.splitters import Splits, plan_from, reusable
from geinfer.options import Options, check_count
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import MetricLike

REPEATS = 25
TEST_SHARE = 0.1
# Folds differ by a row, or by one of each class; more than this is another kind of plan.
_SIZES_AGREE_WITHIN = 1.25


def corrected_std_error(scores: FloatArray, test_to_train: float) -> float:
    """The standard error of the mean of split scores whose training parts overlap."""
    return float(scores.std(ddof=1)) * math.sqrt(1 / len(scores) + test_to_train)


def require_alike(name: str, *sizes: IntArray, grouped: bool) -> None:
    """Refuse splits that are not repetitions of one kind of split."""
    for noun, each in zip(("test", "training"), () if grouped else sizes, strict=False):
        if each.max() > max(each.min() + 1, each.min() * _SIZES_AGREE_WITHIN):
            raise InputError(
                f"{name} needs splits of one size, but the {noun} parts have from {each.min():,} "
                f"to {each.max():,} rows. Use ShuffleSplit, or give group= if they are groups."
            )


def corrected_conclusion(scores: Scores, results: OutOfFold, test_to_train: float) -> Conclusion:
    """The mean of the split scores, with its corrected standard error."""
    each = split_scores(scores, results)
    return Conclusion(
        point=float(each.mean()),
        std_error=corrected_std_error(each, test_to_train),
        df=len(each) - 1,
        # Splits can agree by luck, or because they were stratified; the rows still vary.
        robust_std_error=naive_std_error(scores, results),
        robust_df=min(len(each), results.n_units) - 1,
        rows=min(results.n, len(np.unique(results.row))),
        units=min(results.n_units, len(np.unique(results.row))),
    )


def _require_subsamples(sizes: IntArray, n_train: IntArray, *, grouped: bool) -> None:
    if len(sizes) < 2:
        raise InputError("corrected_t needs at least 2 splits. For one, use method='holdout'.")
    require_alike("corrected_t", sizes, n_train, grouped=grouped)


def _infer(metric: Metric, results: OutOfFold, options: Options) -> Inference:
    _require_subsamples(results.sizes, results.n_train, grouped=results.data.group is not None)
    scores, ratio = score(metric, results), float(results.sizes.mean() / results.n_train.mean())
    inference = inference_from(corrected_conclusion(scores, results, ratio), scores, options)
    inference.notes += _cautions(len(results.sizes), 1 / (1 + ratio))
    return inference


def _cautions(splits: int, training_share: float) -> Iterator[str]:
    if splits < REPEATS:
        yield f"The corrected t is recommended with at least {REPEATS} splits; this has {splits}."
    if abs(training_share - (1 - TEST_SHARE)) > 0.03:
        yield (
            f"The corrected t is recommended with a training share of {1 - TEST_SHARE:g}; this "
            f"has {training_share:.2f}."
        )


CORRECTED_T: Method = Method(name="corrected_t", estimand=LEARNER_AT_SIZE, infer=_infer)


class CorrectedTEstimator(LearnerEstimator):
    """Repeated random splits, allowing for their overlap. It estimates the learner's error.

    Args:
        metric, settings: As in `geinfer.estimate_learner`.
        repeats: The number of splits; by default 25.
        test_size: A share, or a count of the rows or groups. By default 0.1, or more where the
            metric needs it.
        cv: A number of folds to use instead, or a splitter such as ShuffleSplit or RepeatedKFold.
    """

    _method = CORRECTED_T

    def __init__(
        self,
        metric: MetricLike,
        *,
        repeats: int | None = None,
        test_size: float | None = None,
        cv: int | Splits | None = None,
        **settings: Unpack[LearnerSettings],
    ) -> None:
        super().__init__(metric, {"repeats": repeats, "test_size": test_size, "cv": cv}, settings)
        self._repeats, self._test_size = REPEATS if repeats is None else repeats, test_size
        check_count("repeats", self._repeats, 2)
        check_test_size(test_size)
        self._folds: int | None = None
        self._splits: Splits | None = None
        if isinstance(cv, Integral | int):
            check_count("cv", cv, 2)
            refuse_beside_splitter(repeats=repeats, test_size=test_size)
            self._folds = int(cv)
        elif cv is not None:
            refuse_beside_splitter(repeats=repeats, test_size=test_size, stratify=self._stratify)
            self._splits = reusable(cv)

    def _plan(self, data: Dataset) -> Plan:
        if self._folds is not None:
            return k_fold(self._shuffler(data), self._folds)
        if self._splits is None:
            test_size = self._test_size or self._test_share(data, TEST_SHARE)
            return subsamples(self._shuffler(data), test_size, self._repeats)
        plan = plan_from(self._splits, data, self._options.seed)
        sizes, n_train = np.transpose([(len(s.test), s.n_train(data.n)) for s in plan.splits])
        _require_subsamples(sizes, n_train, grouped=data.labels.group is not None)
        return plan
