"""Repeated subsampling with Nadeau and Bengio's corrected t."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from numbers import Integral

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.learners.methods.base import (
    LEARNER_AT_SIZE,
    LearnerEstimator,
    check_test_size,
)
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, Splits, k_fold, subsamples
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.scoring import (
    Conclusion,
    Finding,
    as_one_model,
    inference_from,
    naive_std_error,
    score,
    split_scores,
)
from geinfer.options import check_count
from geinfer.stats.metrics.base import Metric

REPEATS = 25
TEST_SHARE = 0.1
# Folds differ by a row, or by one of each class; more than this is another kind of plan.
_SIZES_AGREE_WITHIN = 1.25


@estimator_class
class CorrectedTEstimator(LearnerEstimator):
    """Repeated splits, with Nadeau and Bengio's correction for the rows that they share.

    It estimates the learner's mean error when trained on as many rows as a split leaves.
    ``cv=20, repeats=2`` is what `geinfer.estimate_learner` usually chooses.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        repeats: The number of random splits, by default 25. Where `cv` is a number, it is the
            number of rounds of folds, by default one.
        test_size: The share, or the number, of rows or groups in a test part. By default it is a
            tenth, or more where the metric needs it.
        cv: A number of folds, or a splitter such as ``RepeatedKFold``, in place of random splits.
        threshold, stratify, cache, check_copies, accept: As in `geinfer.estimate_learner`.
        missing, n_jobs: As in `geinfer.estimate_learner`.
        average, bounds, higher_is_better, independent: As in `geinfer.estimate`.
        confidence_level, alternative, seed, progress, on_leak: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: These apply to a test set, so
            leave them out.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> estimator = gi.CorrectedTEstimator("mae", repeats=5)
        >>> result = estimator.estimate(LinearRegression(), X, y)
        >>> result.n_fits, result.n_train
        (5, 398)
    """

    method = "corrected_t"
    estimand = LEARNER_AT_SIZE

    repeats: int | None = None
    test_size: float | None = None
    cv: int | Splits | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.repeats is not None:
            check_count("repeats", self.repeats, 2 if self.cv is None else 1)
        check_test_size(self.test_size)
        if self._given_splits is not None:
            self._take_splits("cv", instead_of=("repeats", "test_size"))
        elif self.cv is not None:
            check_count("cv", self.cv, 2)
            self._refuse_beside_splits("test_size")

    def require_splits(self, results: OutOfFold) -> None:
        """There must be several splits, of one size."""
        if len(results.sizes) < 2:
            raise InputError("corrected_t needs at least 2 splits. For one, use method='holdout'.")
        grouped = results.data.group is not None
        require_alike(self.method, results.sizes, results.n_train, grouped=grouped)

    @property
    def _given_splits(self) -> Splits | None:
        return None if isinstance(self.cv, Integral | int) else self.cv

    def _plan(self, data: LabelledData) -> Plan:
        if isinstance(self.cv, Integral | int):
            return k_fold(self._shuffler(data), int(self.cv), self.repeats or 1)
        test_size = self.test_size or self._test_share(data, TEST_SHARE)
        return subsamples(self._shuffler(data), test_size, self.repeats or REPEATS)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        results, ratio = fits.results, self._test_to_train(fits.results)
        scores, tested = score(metric, results), len(np.unique(results.row))
        each, times = split_scores(scores, results), np.bincount(results.row, minlength=results.n)
        is_folds = times.min() == times.max()
        found = Conclusion(
            point=float(each.mean()),
            std_error=corrected_std_error(each, ratio),
            df=len(each) - 1,
            # Splits can agree by luck, or because they were stratified; the rows still vary.
            robust_std_error=naive_std_error(scores, results),
            robust_df=min(len(each), results.n_units) - 1,
            rows=min(results.n, tested),
            units=min(results.n_units, tested),
            notes=() if is_folds else tuple(self._advice(len(each), 1 / (1 + ratio))),
        )
        return partial(inference_from, found, scores, as_one_model(metric, results))

    def _test_to_train(self, results: OutOfFold) -> float:
        return float(results.sizes.mean() / results.n_train.mean())

    def _advice(self, splits: int, training_share: float) -> Iterable[str]:
        """For random splits. Folds test every row, so they need fewer."""
        if splits < REPEATS:
            yield (
                f"The corrected t is recommended with at least {REPEATS} splits; this has {splits}."
            )
        if abs(training_share - (1 - TEST_SHARE)) > 0.03:
            yield (
                f"The corrected t is recommended with a training share of {1 - TEST_SHARE:g}; this "
                f"has {training_share:.2f}."
            )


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
