"""Holdout: one fit, scored as a fixed model on the rows that it did not see."""

from __future__ import annotations

from functools import partial

import numpy as np

from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.estimators.risk import bind, sample_of
from geinfer.learners.methods.base import (
    LearnerEstimator,
    check_test_size,
    refuse_gap_without_time,
)
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, Splits, last_part, subsamples
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.scoring import Finding
from geinfer.options import check_count
from geinfer.stats.intervals.inference import infer
from geinfer.stats.metrics.base import Metric

_TEST_SHARE = 0.2


@estimator_class
class HoldoutEstimator(LearnerEstimator):
    """Fit once, and test on the rows that were held out.

    It estimates the error of that one model, which has seen only the training part.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        test_size: The share, or the number, of rows, groups or times to hold out. By default it is
            a fifth. With `time`, the latest are held out.
        gap: With `time`, how many distinct times to leave out before the test part.
        cv: A splitter that gives one split, to use instead.
        threshold, stratify, cache, check_copies, accept: As in `geinfer.estimate_learner`.
        missing, n_jobs: As in `geinfer.estimate_learner`.
        average, bounds, higher_is_better, independent: As in `geinfer.estimate`.
        confidence_level, alternative, seed, progress, on_leak: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: As in `geinfer.estimate`.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> estimator = gi.HoldoutEstimator("mae", test_size=42)
        >>> result = estimator.estimate(LinearRegression(), X, y)
        >>> result.n_fits, result.n_train
        (1, 400)
    """

    method = "holdout"
    estimand = (
        "the risk of the model fitted to the {n_train:,} training rows: its {metric} on new data"
    )
    follows_time = is_test_set = True
    table_columns = ()

    test_size: float | None = None
    gap: int | None = None
    cv: Splits | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_test_size(self.test_size)
        check_count("gap", self.gap or 0)
        if self.cv is not None:
            self._take_splits("cv", instead_of=("test_size", "gap"))

    def require_splits(self, results: OutOfFold) -> None:
        """There must be one split."""
        if (splits := len(results.sizes)) != 1:
            raise InputError(
                f"holdout takes one split, and there are {splits:,}. Use method='cv' for folds, or "
                "'corrected_t' for repeated random splits."
            )

    @property
    def _given_splits(self) -> Splits | None:
        return self.cv

    def _plan(self, data: LabelledData) -> Plan:
        refuse_gap_without_time(self.gap, data)
        test_size = self.test_size or self._test_share(data, _TEST_SHARE)
        if data.labels.time is not None:
            return last_part(data.labels, test_size, self.gap or 0)
        return subsamples(self._shuffler(data, stratify=True), test_size, 1)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        results = fits.results.inside()
        data = results.data.take(np.arange(results.data.n))  # Closes the gaps in the groups' codes.
        return partial(infer, sample_of(bind(metric, data, self.average_over), data, self.seed))
