"""Metrics of several samples a question."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.layouts.samples import Samples, question_codes
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import Outcome
from geinfer.errors import NotEstimableError
from geinfer.options import check_count
from geinfer.stats.metrics.base import UNIT_RANGE, Metric, weights_of
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.statistic import Statistic
from geinfer.wording import counted


@dataclass(frozen=True)
class PassAtK(Metric):
    """The chance that at least one of k samples for a question passes, averaged over questions.

    Each row is one sample, with a `value` of 1 if it passed and 0 if not. A question with c passes
    in n samples scores `1 - C(n - c, k) / C(n, k)`, where `C(n, k)` is the number of ways to choose
    k of n. That estimate is unbiased. Each question counts equally, however many samples it has.

    It ranges from 0 to 1. Higher is better.

    Args:
        k: The number of tries allowed. Each question needs at least that many samples. The default
            is 1, and `"pass@5"` is short for `"pass_at_k(k=5)"`.

    Examples:
        >>> import geinfer as gi
        >>> passed, question = [1, 0, 0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 2, 2, 2, 2]
        >>> gi.estimate(value=passed, group=question, metric="pass@2").point
        0.25
    """

    k: int = 1
    name = "pass_at_k"
    higher_is_better = True
    bounds = UNIT_RANGE

    def __post_init__(self) -> None:
        check_count("k", self.k, 1)

    @property
    def need(self) -> Outcome:  # type: ignore[override]
        """At least k samples of each question."""
        return Samples(self.k)

    @property
    def label(self) -> str:
        return f"pass@{self.k}"

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        counts = np.bincount(_questions(data))
        each = f"{counts.min():,} to " * bool(np.ptp(counts)) + counted(counts.max(), "sample")
        yield f"{self.label} is averaged over {counted(len(counts), 'question')} of {each}."

    def _can_count_worst(self, data: Observations) -> bool:
        return True

    def _statistic(self, data: Observations) -> Statistic:
        """Each row carries its question's score and a share of its weight."""
        question, weights = _questions(data), weights_of(data)
        passed = present(data.value) * (1 if data.unscored is None else ~data.unscored)
        drawn, passes = (np.bincount(question, each * (weights > 0)) for each in (1.0, passed))
        if ((drawn > 0) & (drawn < self.k)).any():
            raise NotEstimableError(f"Some questions have fewer than {self.k} samples here.")
        scores = np.ones(len(drawn))
        for taken in range(self.k):
            scores *= np.maximum(drawn - passes - taken, 0) / np.maximum(drawn - taken, 1)
        shares = weights / np.maximum(drawn, 1)[question]
        return Mean.of(1 - scores[question], _keeping_equal(shares, data), UNIT_RANGE)


def _questions(data: Observations) -> IntArray:
    if data.group is None:
        raise NotEstimableError("pass@k needs several questions, each a group of samples.")
    strata = data.strata if data.task is None else data.task
    return question_codes(data.group if data.question is None else data.question, strata)


def _keeping_equal(shares: FloatArray, data: Observations) -> FloatArray:
    """Groups whose weights each sum to 1 were asked to count equally, and still do."""
    group = present(data.group)
    totals = np.bincount(group, weights_of(data))
    if not np.allclose(totals[totals > 0], 1):
        return shares
    sums = np.bincount(group, shares)[group]
    equal: FloatArray = np.divide(shares, sums, out=np.zeros(data.n), where=sums > 0)
    return equal
