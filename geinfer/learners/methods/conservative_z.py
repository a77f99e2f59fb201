"""Nadeau and Bengio's conservative z: the variance is measured between halves of the data."""

import math
from typing import Unpack

import numpy as np

from geinfer.errors import InputError
from geinfer.learners.dataset import Dataset
from geinfer.learners.methods.base import LearnerEstimator, LearnerSettings, check_test_size
from geinfer.learners.methods.corrected_t import TEST_SHARE, require_alike
from geinfer.learners.methods.record import LEARNER_AT_SIZE, Method
from geinfer.learners.methods.spread import Conclusion, inference_from
from geinfer.learners.plans import NO_TAG, Plan, paired_halves
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import naive_std_error, score, split_scores
from geinfer.options import Options, check_count
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import MetricLike

_PAIRS = 10
_REPEATS = 15


def _on_all_the_data(results: OutOfFold) -> OutOfFold:
    whole = results.tags["pair"] == NO_TAG
    if whole.all() or not whole.any():
        raise InputError(
            "conservative_z needs splits of all the data, where pair and half are empty, and "
            "splits within halves, where they are not."
        )
    return results.only(whole)


def _halves(results: OutOfFold, pair: int, splits: int) -> list[OutOfFold]:
    in_pair, half = results.tags["pair"] == pair, results.tags["half"]
    halves = [results.only(in_pair & (half == each)) for each in np.unique(half[in_pair])]
    if [len(each.sizes) for each in halves] != [splits, splits]:
        raise InputError(
            f"conservative_z needs each pair to have two halves of {splits} splits, as on all the "
            f"data, but one has halves of {[len(each.sizes) for each in halves]}."
        )
    if np.isin(halves[0].row, halves[1].row).any():
        raise InputError("conservative_z needs the two halves of a pair to have no id in common.")
    return halves


def _infer(metric: Metric, results: OutOfFold, options: Options) -> Inference:
    require_alike("conservative_z", results.sizes, grouped=results.data.group is not None)
    whole = _on_all_the_data(results)
    pairs = np.setdiff1d(results.tags["pair"], [NO_TAG])
    means = [
        [split_scores(score(metric, half), half).mean() for half in halves]
        for halves in (_halves(results, pair, len(whole.sizes)) for pair in pairs)
    ]
    scores, tested = score(metric, whole), len(np.unique(whole.row))
    few = f"The conservative z is recommended with at least {_PAIRS} pairs; this has {len(pairs)}."
    found = Conclusion(
        point=float(split_scores(scores, whole).mean()),
        std_error=math.sqrt(np.mean(np.diff(means) ** 2) / 2),
        robust_std_error=naive_std_error(scores, whole),
        robust_df=len(pairs) if len(pairs) < _PAIRS else None,
        rows=tested,
        units=min(results.n_units, tested),
        notes=(few,) if len(pairs) < _PAIRS else (),
    )
    return inference_from(found, scores, options)


CONSERVATIVE_Z: Method = Method(
    name="conservative_z", estimand=LEARNER_AT_SIZE, infer=_infer, main_parts=_on_all_the_data
)


class ConservativeZEstimator(LearnerEstimator):
    """Repeated random splits, with a variance that errs on the high side.

    It estimates the learner's error, from ``repeats * (1 + 2 * pairs)`` fits.

    Args:
        metric, settings: As in `geinfer.estimate_learner`.
        repeats: The number of splits of all the data, and of each half.
        pairs: How many times the data is halved.
        test_size: A share of all the data, or a count of the rows or groups. By default 0.1, or
            more where the metric needs it.
    """

    _method = CONSERVATIVE_Z

    def __init__(
        self,
        metric: MetricLike,
        *,
        repeats: int = _REPEATS,
        pairs: int = _PAIRS,
        test_size: float | None = None,
        **settings: Unpack[LearnerSettings],
    ) -> None:
        own = {"repeats": repeats, "pairs": pairs, "test_size": test_size}
        super().__init__(metric, own, settings)
        check_count("repeats", repeats, 1)
        check_count("pairs", pairs, 1)
        check_test_size(test_size)
        self._repeats, self._pairs, self._test_size = repeats, pairs, test_size

    def _plan(self, data: Dataset) -> Plan:
        # The test parts of a half are as large as those of the whole, so they must stay small.
        test_size = self._test_size or min(self._test_share(data, TEST_SHARE), 2 * TEST_SHARE)
        return paired_halves(self._shuffler(data), test_size, self._repeats, self._pairs)
