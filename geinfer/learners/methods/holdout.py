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
    """One fit and one test part. It estimates the risk of that model, not of the learner.

    Args:
        metric: As in `geinfer.estimate_learner`, like every argument that isn't listed here.
        test_size: A share, or a count of the rows, groups or times. By default 0.2. With `time`,
            the test part is the latest.
        gap: With `time`, how many distinct times to leave out before the test part.
        cv: A splitter that gives one split, to use instead.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.linear_model import Ridge
        >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
        >>> gi.HoldoutEstimator("mae", test_size=0.25).estimate(Ridge(), X, y).n_fits
        1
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
