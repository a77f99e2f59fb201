"""The nested cross-validation of Bates, Hastie and Tibshirani, as mlr3inferr computes it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from geinfer.arrays import BoolArray, FloatArray
from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.learners.methods.base import FINAL_MODEL, LearnerEstimator
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import NO_TAG, Plan, nested_folds
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.scoring import (
    Conclusion,
    Finding,
    as_one_model,
    inference_from,
    naive_std_error,
    part_variances,
    score,
)
from geinfer.options import check_count
from geinfer.stats.metrics.base import Metric

_REPEATS = 25
_FEWEST_REPEATS = 10


@estimator_class
class NestedCVEstimator(LearnerEstimator):
    """Nested cross-validation, which estimates the error of the model fitted to all the rows.

    The inner folds measure how far cross-validation itself errs. They do no tuning. Each round
    takes ``folds * (folds + 1) / 2`` fits.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        folds: The number of outer folds, which is at least 3.
        repeats: How many rounds to run, each with new folds.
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
        >>> estimator = gi.NestedCVEstimator("mae", folds=3, repeats=2)
        >>> result = estimator.estimate(LinearRegression(), X, y)
        >>> result.n_fits, result.n_train
        (12, 442)
    """

    method = "nested_cv"
    estimand = FINAL_MODEL
    needs_row_scores = tests_every_row = True
    table_columns = ("id",)
    table_tags = ("inner_fold", "outer_fold")

    folds: int = 5
    repeats: int = _REPEATS

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("folds", self.folds, 3)
        check_count("repeats", self.repeats, 1)

    def require_splits(self, results: OutOfFold) -> None:
        """Each repeat must have outer folds, and each of those its inner folds."""
        repeat, fold = results.tags["repeat"], results.tags["outer_fold"]
        is_outer = results.tags["inner_fold"] == NO_TAG
        counts = {int(is_outer[repeat == each].sum()) for each in np.unique(repeat)}
        if len(counts) > 1 or (folds := counts.pop()) < 3:
            raise InputError(
                "nested_cv needs the same number of outer fits, at least 3, in every repeat. "
                "They are the splits whose inner_fold is empty."
            )
        rows = np.split(results.row, np.cumsum(results.sizes)[:-1])

        def test_each_row_once(parts: BoolArray) -> bool:
            tested = np.concatenate([rows[part] for part in np.flatnonzero(parts)])
            return bool((np.bincount(tested, minlength=results.n) == 1).all())

        for each in np.unique(repeat):
            own = repeat == each
            if not test_each_row_once(own & is_outer):
                raise InputError(
                    f"nested_cv needs the outer folds of each repeat to test each of the "
                    f"{results.n:,} rows once."
                )
            for family in (own & (fold == outer) for outer in np.unique(fold[own])):
                whole = family.sum() == folds and (family & is_outer).sum() == 1
                if not (whole and test_each_row_once(family)):
                    raise InputError(
                        f"nested_cv needs each outer fold to have {folds - 1} inner folds, which "
                        "test every row outside it once and none inside it."
                    )

    def _plan(self, data: LabelledData) -> Plan:
        return nested_folds(self._shuffler(data), self.folds, self.repeats)

    def main_parts(self, results: OutOfFold) -> OutOfFold:
        return results.only(results.tags["inner_fold"] == NO_TAG)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        results = fits.results
        outer, inner = self.main_parts(results), results.only(results.tags["inner_fold"] != NO_TAG)
        outer_scores, inner_scores = score(metric, outer), score(metric, inner)
        repeats = len(np.unique(outer.tags["repeat"]))
        folds = len(outer.sizes) // repeats
        gaps = _fold_means(inner_scores.values, inner) - _fold_means(outer_scores.values, outer)
        mse = (folds - 1) / folds * (np.mean(gaps**2) - part_variances(outer_scores, outer).mean())
        naive = naive_std_error(inner_scores, inner)
        std_error = math.sqrt(max(mse, 0))
        inner_mean, outer_mean = (
            float(inner_scores.values.mean()),
            float(outer_scores.values.mean()),
        )
        found = Conclusion(
            point=inner_mean - (1 + (folds - 2) / folds) * (inner_mean - outer_mean),
            std_error=min(max(std_error, naive), math.sqrt(folds) * naive),
            robust_df=None if results.data.group is None else results.n_units - 1,
            rows=results.n,
            units=results.n_units,
            notes=tuple(_cautions(repeats, capped=std_error > math.sqrt(folds) * naive)),
        )
        return partial(inference_from, found, outer_scores, as_one_model(metric, outer))


def _fold_means(values: FloatArray, results: OutOfFold) -> FloatArray:
    """The mean within each repeat and outer fold, in that order."""
    fold = results.tags["outer_fold"]
    cell = np.unique(results.tags["repeat"] * (fold.max() + 1) + fold, return_inverse=True)[1]
    means: FloatArray = np.bincount(cell, results.totals(values)) / np.bincount(cell, results.sizes)
    return means


def _cautions(repeats: int, *, capped: bool) -> Iterator[str]:
    if repeats < _FEWEST_REPEATS:
        yield (
            f"Nested cross-validation is recommended with {_REPEATS} repeats; with {repeats}, its "
            "standard error depends heavily on the seed."
        )
    if capped:
        yield (
            "Unstable learner: the folds disagree so much that the standard error was capped at "
            "that of a single fold. The interval may be too narrow."
        )
