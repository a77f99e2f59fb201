"""Statistics of how a score ranks positive rows against negative ones."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray, dot
from geinfer.stats.metrics.statistic import Link, Padded, Statistic


class _Sorted(NamedTuple):
    """One class's rows in order of score, and how many of the other's lie below or level."""

    rows: IntArray
    others_below: IntArray
    others_through: IntArray


def _running(weights: FloatArray) -> FloatArray:
    return np.concatenate([[0.0], np.cumsum(weights)])


def _from_the_top(weights: FloatArray) -> FloatArray:
    return _running(weights[::-1])[::-1]


@dataclass(frozen=True, eq=False)
class Ranking(Statistic):
    """Sorts once; every weighting of the rows is then a linear sweep."""

    positive: BoolArray
    score: FloatArray
    weights: FloatArray
    bounds: tuple[float, float] = (0.0, 1.0)

    @abstractmethod
    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        """The value, and its derivative in each weight, given the sorted classes' weights."""

    def _extreme_rows(self) -> list[tuple[bool, float]]:
        return [(True, -np.inf), (True, np.inf), (False, -np.inf), (False, np.inf)]

    @cached_property
    def _classes(self) -> tuple[_Sorted, _Sorted]:
        order = np.argsort(self.score)
        positives, negatives = order[self.positive[order]], order[~self.positive[order]]

        def against(rows: IntArray, others: IntArray) -> _Sorted:
            own, other = self.score[rows], self.score[others]
            return _Sorted(rows, other.searchsorted(own, "left"), other.searchsorted(own, "right"))

        return against(positives, negatives), against(negatives, positives)

    def _evaluate(self, weights: FloatArray) -> tuple[float, FloatArray]:
        positives, negatives = (side.rows for side in self._classes)
        slopes = np.empty(self.n)
        with np.errstate(all="ignore"):
            value, slopes[positives], slopes[negatives] = self._with_slopes(
                weights[positives], weights[negatives]
            )
        return float(np.clip(value, *self.bounds)), slopes * weights

    @cached_property
    def _as_given(self) -> tuple[float, FloatArray]:
        return self._evaluate(self.weights)

    def value(self) -> float:
        return self._as_given[0]

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        return (self._as_given if counts is None else self._evaluate(self.weights * counts))[1]

    def take(self, rows: IntArray) -> Self:
        return replace(
            self, positive=self.positive[rows], score=self.score[rows], weights=self.weights[rows]
        )

    def keys(self) -> list[AnyArray]:
        return [self.positive, self.score, self.weights]

    def class_weights(self) -> list[FloatArray]:
        return [self.weights * (self.positive == side) for side in (True, False)]

    def leverage(self) -> FloatArray:
        totals = np.bincount(self.positive, self.weights, minlength=2)
        return self.weights / totals[self.positive.astype(np.intp)]

    @property
    def can_pad(self) -> bool:
        return True

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        extended = [
            replace(
                self,
                positive=np.append(self.positive, positive),
                score=np.append(self.score, score),
                weights=np.append(self.weights, weight),
            )
            for positive, score in self._extreme_rows()
        ]
        outcomes = [Padded(each.value(), each.scatter()) for each in extended]
        return min(outcomes), max(outcomes)


class RankedArea(Ranking):
    """The chance that a positive row outscores a negative one, with ties counting a half."""

    @property
    def own_interval(self) -> str:
        return "auc"

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        def share_below(side: _Sorted, running: FloatArray) -> FloatArray:
            share: FloatArray = running[side.others_below] + running[side.others_through]
            share /= 2 * running[-1]
            return share

        beaten = share_below(self._classes[0], _running(negatives))
        beaten_by = 1 - share_below(self._classes[1], _running(positives))
        area = (positives * beaten).sum() / positives.sum()
        return area, (beaten - area) / positives.sum(), (beaten_by - area) / negatives.sum()

    def values(self, counts: IntArray) -> FloatArray:
        won, positives, negatives = self.contests(counts).T
        with np.errstate(all="ignore"):
            areas: FloatArray = won / (positives * negatives)
        return areas

    def contests(self, counts: IntArray) -> FloatArray:
        """Under each row of `counts`: the weight of the pairs won, and of each class."""
        from geinfer.stats.kernels import contests

        positives, negatives = self._classes
        return contests(counts, self.weights, negatives.rows, *positives)

    def others_below(self) -> FloatArray:
        """The weight of the other class that each row outscores, with ties counting a half."""
        below = np.empty(self.n)
        for side, other in (self._classes, self._classes[::-1]):
            running = _running(self.weights[other.rows])
            below[side.rows] = (running[side.others_below] + running[side.others_through]) / 2
        return below

    def parts(self) -> IntArray:
        return self.positive.astype(np.intp)


def _gini(area: Any) -> Any:
    return 2 * area - 1


@dataclass(frozen=True, eq=False)
class RankedGini(RankedArea):
    """Twice the area, less 1."""

    bounds: tuple[float, float] = (-1.0, 1.0)

    @property
    def link(self) -> Link:
        return _gini

    def unlinked(self) -> Any:
        return RankedArea(self.positive, self.score, self.weights)

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        area, of_positives, of_negatives = super()._with_slopes(positives, negatives)
        return _gini(area), 2 * of_positives, 2 * of_negatives

    def values(self, counts: IntArray) -> FloatArray:
        return np.asarray(_gini(super().values(counts)))


class RankedPrecision(Ranking):
    """The mean, over positive rows, of the precision at that row's score."""

    def _extreme_rows(self) -> list[tuple[bool, float]]:
        # A negative above every positive would cost far more than any that sampling could miss.
        high = float(np.quantile(self.score[self.positive], 0.75))
        return [(True, -np.inf), (True, np.inf), (False, high)]

    @cached_property
    def _positives_below_and_through(self) -> tuple[IntArray, IntArray]:
        scores = self.score[self._classes[0].rows]
        return scores.searchsorted(scores, "left"), scores.searchsorted(scores, "right")

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        below, through = self._positives_below_and_through
        hits = _from_the_top(positives)[below]
        misses = _from_the_top(negatives)[self._classes[0].others_below]
        called = np.where(positives > 0, hits + misses, np.inf)
        total = positives.sum()
        average = dot(positives, hits / called) / total
        gain = _running(positives * misses / called**2)[through]
        loss = _running(positives * hits / called**2)[self._classes[1].others_through]
        return average, (hits / called - average + gain) / total, -loss / total

    def left_out(self) -> FloatArray:
        """Exact where each class's weights are equal.

        Otherwise a precision's denominator loses the typical weight of the rows that it holds.
        """
        ranked, others = self._classes
        below, through = self._positives_below_and_through
        positives, negatives = self.weights[ranked.rows], self.weights[others.rows]
        hits, hit_squares = (_from_the_top(positives**power)[below] for power in (1, 2))
        misses, miss_squares = (
            _from_the_top(negatives**power)[ranked.others_below] for power in (1, 2)
        )
        called, total = np.where(positives > 0, hits + misses, np.inf), positives.sum()

        def slopes(counted: FloatArray, squares: FloatArray, weight: FloatArray) -> FloatArray:
            typical = np.divide(squares, weight, out=np.zeros(len(weight)), where=weight > 0)
            return np.asarray(positives * counted / called / (called - np.clip(typical, 0, weight)))

        falls = slopes(misses, hit_squares - positives**2, hits - positives)
        rises = slopes(hits, miss_squares, misses)
        lost = positives * (hits / called + _running(falls)[through] - falls)
        left_out = np.full(self.n, self.value())
        left_out[others.rows] += negatives * _running(rises)[others.others_through] / total
        rest = np.where(positives < total, total - positives, np.nan)
        left_out[ranked.rows] = (self.value() * total - lost) / rest
        return left_out

    def values(self, counts: IntArray) -> FloatArray:
        from geinfer.stats.kernels import average_precisions

        positives, negatives = self._classes
        below = self._positives_below_and_through[0]
        return average_precisions(
            counts, self.weights, negatives.rows, positives.rows, positives.others_below, below
        )
