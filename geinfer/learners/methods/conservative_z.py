"""Nadeau and Bengio's conservative z: the variance is measured between halves of the data."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.learners.methods.base import (
    LEARNER_AT_SIZE,
    LearnerEstimator,
    check_test_size,
)
from geinfer.learners.methods.corrected_t import TEST_SHARE, require_alike
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import NO_TAG, Plan, paired_halves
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

_PAIRS = 10


@estimator_class
class ConservativeZEstimator(LearnerEstimator):
    """Repeated random splits, with Nadeau and Bengio's variance that errs on the high side.

    It estimates the learner's mean error when trained on as many rows as a split leaves. The
    variance comes from halving the data and comparing the halves, so it takes
    ``repeats * (1 + 2 * pairs)`` fits.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        repeats: The number of splits of all the data, and of each half.
        pairs: How many times the data is halved.
        test_size: The share of all the data, or the number of rows or groups, in a test part. By
            default it is a tenth, or more where the metric needs it.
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
        >>> estimator = gi.ConservativeZEstimator("mae", repeats=2, pairs=3)
        >>> result = estimator.estimate(LinearRegression(), X, y)
        >>> result.n_fits, result.n_train
        (14, 398)
    """

    method = "conservative_z"
    estimand = LEARNER_AT_SIZE
    table_tags = ("pair", "half")

    repeats: int = 15
    pairs: int = _PAIRS
    test_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("repeats", self.repeats, 1)
        check_count("pairs", self.pairs, 1)
        check_test_size(self.test_size)

    def require_splits(self, results: OutOfFold) -> None:
        """All the data, and each half of each pair, must have the same number of like splits."""
        whole = results.tags["pair"] == NO_TAG
        if whole.all() or not whole.any():
            raise InputError(
                "conservative_z needs splits of all the data, where pair and half are empty, and "
                "splits within halves, where they are not."
            )
        require_alike(self.method, results.sizes, grouped=results.data.group is not None)
        for halves in _pairs_of_halves(results):
            if (counts := [len(each.sizes) for each in halves]) != [whole.sum()] * 2:
                raise InputError(
                    f"conservative_z needs each pair to have two halves of {whole.sum()} splits, "
                    f"as on all the data, but one has halves of {counts}."
                )
            if np.isin(halves[0].row, halves[1].row).any():
                raise InputError(
                    "conservative_z needs the two halves of a pair to have no id in common."
                )

    def _plan(self, data: LabelledData) -> Plan:
        # The test parts of a half are as large as those of the whole, so they must stay small.
        test_size = self.test_size or min(self._test_share(data, TEST_SHARE), 2 * TEST_SHARE)
        return paired_halves(self._shuffler(data), test_size, self.repeats, self.pairs)

    def main_parts(self, results: OutOfFold) -> OutOfFold:
        return results.only(results.tags["pair"] == NO_TAG)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        results = fits.results
        whole = self.main_parts(results)
        means = [
            [split_scores(score(metric, half), half).mean() for half in halves]
            for halves in _pairs_of_halves(results)
        ]
        scores, tested, pairs = score(metric, whole), len(np.unique(whole.row)), len(means)
        few = f"The conservative z is recommended with at least {_PAIRS} pairs; this has {pairs}."
        found = Conclusion(
            point=float(split_scores(scores, whole).mean()),
            std_error=math.sqrt(np.mean(np.diff(means) ** 2) / 2),
            robust_std_error=naive_std_error(scores, whole),
            robust_df=pairs if pairs < _PAIRS else None,
            rows=tested,
            units=min(results.n_units, tested),
            notes=(few,) if pairs < _PAIRS else (),
        )
        return partial(inference_from, found, scores, as_one_model(metric, whole))


def _pairs_of_halves(results: OutOfFold) -> Iterator[list[OutOfFold]]:
    pairs, half = results.tags["pair"], results.tags["half"]
    for pair in np.setdiff1d(pairs, [NO_TAG]):
        own = pairs == pair
        yield [results.only(own & (half == each)) for each in np.unique(half[own])]
