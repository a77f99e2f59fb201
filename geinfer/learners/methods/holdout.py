"""Holdout: one fit, scored as a fixed model on the rows that it did not see."""

from typing import Unpack

import numpy as np

from geinfer.errors import InputError
from geinfer.estimators.binding import bind, sample_of
from geinfer.learners.dataset import Dataset
from geinfer.learners.forward import last_part
from geinfer.learners.methods.base import (
    LearnerEstimator,
    LearnerSettings,
    check_test_size,
    refuse_beside_splitter,
    refuse_gap_without_time,
)
from geinfer.learners.methods.record import Method
from geinfer.learners.plans import Plan, subsamples
from geinfer.learners.results import OutOfFold
from geinfer.learners.splitters import Splits, plan_from, reusable
from geinfer.options import Options, check_count
from geinfer.stats.intervals.inference import Inference, infer
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import MetricLike

_TEST_SHARE = 0.2


def _require_one_split(splits: int) -> None:
    if splits != 1:
        raise InputError(
            f"holdout takes one split, and there are {splits:,}. Use method='cv' for folds, or "
            "'corrected_t' for repeated random splits."
        )


def _infer(metric: Metric, results: OutOfFold, options: Options) -> Inference:
    _require_one_split(len(results.sizes))
    data = results.data.take(np.arange(results.data.n))  # Closes the gaps in the groups' codes.
    return infer(sample_of(bind(metric, data, options.average_over), data, options.seed), options)


HOLDOUT: Method = Method(
    name="holdout",
    estimand="the risk of the model fitted to the {n_train:,} training rows: its {metric} on "
    "new data",
    infer=_infer,
    follows_time=True,
    is_test_set=True,
)


class HoldoutEstimator(LearnerEstimator):
    """One fit and one test part. It estimates the risk of that model, not of the learner.

    Args:
        metric, settings: As in `geinfer.estimate_learner`.
        test_size: A share, or a count of the rows, groups or times. By default 0.2. With `time`,
            the test part is the latest.
        gap: With `time`, how many distinct times to leave out before the test part.
        cv: A splitter that gives one split, to use instead.
    """

    _method = HOLDOUT

    def __init__(
        self,
        metric: MetricLike,
        *,
        test_size: float | None = None,
        gap: int | None = None,
        cv: Splits | None = None,
        **settings: Unpack[LearnerSettings],
    ) -> None:
        super().__init__(metric, {"test_size": test_size, "gap": gap, "cv": cv}, settings)
        check_test_size(test_size)
        check_count("gap", gap or 0)
        if cv is not None:
            refuse_beside_splitter(test_size=test_size, gap=gap, stratify=self._stratify)
        self._test_size, self._gap = test_size, gap
        self._splits = None if cv is None else reusable(cv)

    def _plan(self, data: Dataset) -> Plan:
        if self._splits is not None:
            plan = plan_from(self._splits, data, self._options.seed)
            _require_one_split(len(plan.splits))
            return plan
        refuse_gap_without_time(self._gap, data)
        test_size = self._test_size or self._test_share(data, _TEST_SHARE)
        if data.labels.time is not None:
            return last_part(data.labels, test_size, self._gap or 0)
        return subsamples(self._shuffler(data, stratify=True), test_size, 1)
