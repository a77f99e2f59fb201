"""Statistics of how a score ranks positive rows against negative ones."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray, dot
from geinfer.stats.metrics.statistic import Link, Padded, Statistic
from geinfer.stats.totals import WeightTotals

Sweep: TypeAlias = Callable[[IntArray, FloatArray | None], FloatArray]
"""A ranking's value under each row of counts, given the weights, or None if they are all equal."""


class _Sorted(NamedTuple):
    """Each class's rows in order of score, and where the positives stand among the negatives."""

    positives: IntArray
    negatives: IntArray
    below: IntArray
    """For each positive, how many negatives score lower."""
    through: IntArray
    """The same, with those that score the same."""

    def at_negatives(self, running: FloatArray, *, ties: bool) -> FloatArray:
        """A running total over the positives, as it stands below each negative or with its ties."""
        edges = np.concatenate(([0], self.below if ties else self.through, [len(self.negatives)]))
        return running.repeat(edges[1:] - edges[:-1])

    def negatives_beaten(self, running: FloatArray) -> FloatArray:
        """For each positive, the negatives' running total below it, with ties counting a half."""
        return np.asarray(running[self.below] + running[self.through]) / 2

    def positives_beaten(self, running: FloatArray) -> FloatArray:
        """The same for each negative."""
        halves = running / 2
        return self.at_negatives(halves, ties=False) + self.at_negatives(halves, ties=True)


def _running(weights: FloatArray) -> FloatArray:
    running = np.zeros(len(weights) + 1)
    weights.cumsum(out=running[1:])
    return running


def compact(*positions: IntArray) -> list[IntArray]:
    """In half the memory, and unsigned, which spares numba its check for negative indices."""
    return [each.astype(np.uint32) for each in positions]


def unless_equal(weights: FloatArray, totals: WeightTotals) -> FloatArray | None:
    """The weights as a `Sweep` takes them."""
    return None if totals.equal and totals.used == len(weights) else weights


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

    @abstractmethod
    def sweep(self) -> Sweep:
        """All that the bootstrap needs of the ranking, which is about one index for each row."""

    def _extreme_rows(self) -> list[tuple[bool, float]]:
        return [(True, -np.inf), (True, np.inf), (False, -np.inf), (False, np.inf)]

    @cached_property
    def _sorted(self) -> _Sorted:
        order = self.score.argsort()
        positive = self.positive[order]
        positives, negatives = order[positive], order[~positive]
        own, other = self.score[positives], self.score[negatives]
        return _Sorted(
            positives, negatives, other.searchsorted(own, "left"), other.searchsorted(own, "right")
        )

    @cached_property
    def _positives_below_and_through(self) -> tuple[IntArray, IntArray]:
        scores = self.score[self._sorted.positives]
        return scores.searchsorted(scores, "left"), scores.searchsorted(scores, "right")

    def _evaluate(self, weights: FloatArray) -> tuple[float, FloatArray]:
        positives, negatives = self._sorted[:2]
        slopes = np.empty(self.n)
        with np.errstate(all="ignore"):
            value, slopes[positives], slopes[negatives] = self._with_slopes(
                weights[positives], weights[negatives]
            )
        slopes *= weights
        return min(max(float(value), self.bounds[0]), self.bounds[1]), slopes

    @cached_property
    def _as_given(self) -> tuple[float, FloatArray]:
        return self._evaluate(self.weights)

    def value(self) -> float:
        return self._as_given[0]

    @cached_property
    def _sweep(self) -> Sweep:
        return self.sweep()

    def values(self, counts: IntArray) -> FloatArray:
        return self._sweep(counts, unless_equal(self.weights, self.weight_totals))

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
        totals = (self.weights[side].sum() for side in (self.positive, ~self.positive))
        return np.asarray(self.weights / np.where(self.positive, *totals))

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


def _areas(order: list[IntArray], counts: IntArray, weights: FloatArray | None) -> FloatArray:
    from geinfer.stats.kernels import contests

    won, positives, negatives = contests(counts, weights, *order).T
    with np.errstate(all="ignore"):
        areas: FloatArray = won / (positives * negatives)
    return areas


class RankedArea(Ranking):
    """The chance that a positive row outscores a negative one, with ties counting a half."""

    @property
    def own_interval(self) -> str:
        return "auc"

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        # Shares of the running total's own end, so that a perfect ranking scores exactly 1.
        ours, theirs, total = _running(positives), _running(negatives), positives.sum()
        beaten = self._sorted.negatives_beaten(theirs) / theirs[-1]
        beaten_by = 1 - self._sorted.positives_beaten(ours) / ours[-1]
        area = (positives * beaten).sum() / total
        return area, (beaten - area) / total, (beaten_by - area) / theirs[-1]

    @cached_property
    def _order(self) -> list[IntArray]:
        return compact(*self._sorted)

    def sweep(self) -> Sweep:
        return partial(_areas, self._order)

    def values_across(self, counts: IntArray, by_row: IntArray) -> FloatArray:
        from geinfer.stats.kernels import areas_across

        if unless_equal(self.weights, self.weight_totals) is not None:
            return self.values(counts)
        areas = areas_across(by_row, *self._order)
        return areas if self.link is None else np.asarray(self.link(areas))

    def contests(self, counts: IntArray) -> FloatArray:
        """Under each row of `counts`: the weight of the pairs won, and of each class."""
        from geinfer.stats.kernels import contests

        weights = unless_equal(self.weights, self.weight_totals)
        unit = self.weights[0] if weights is None else 1.0
        return np.asarray(contests(counts, weights, *self._order) * [unit**2, unit, unit])

    def others_below(self) -> FloatArray:
        """The weight of the other class that each row outscores, with ties counting a half."""
        below, rows = np.empty(self.n), self._sorted
        below[rows.positives] = rows.negatives_beaten(_running(self.weights[rows.negatives]))
        below[rows.negatives] = rows.positives_beaten(_running(self.weights[rows.positives]))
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

    def sweep(self) -> Sweep:
        areas = super().sweep()
        return lambda counts, weights: _gini(areas(counts, weights))


class RankedPrecision(Ranking):
    """The mean, over positive rows, of the precision at that row's score."""

    def _extreme_rows(self) -> list[tuple[bool, float]]:
        # A negative above every positive would cost far more than any that sampling could miss.
        high = float(np.quantile(self.score[self.positive], 0.75))
        return [(True, -np.inf), (True, np.inf), (False, high)]

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        below, through = self._positives_below_and_through
        hits = _from_the_top(positives)[below]
        misses = _from_the_top(negatives)[self._sorted.below]
        called = np.where(positives > 0, hits + misses, np.inf)
        total = positives.sum()
        average = dot(positives, hits / called) / total
        gain = _running(positives * misses / called**2)[through]
        loss = _running(positives * hits / called**2)
        of_negatives = self._sorted.at_negatives(-loss / total, ties=True)
        return average, (hits / called - average + gain) / total, of_negatives

    def left_out(self) -> FloatArray:
        """Exact where each class's weights are equal.

        Otherwise a precision's denominator loses the typical weight of the rows that it holds.
        """
        rows = self._sorted
        below, through = self._positives_below_and_through
        positives, negatives = self.weights[rows.positives], self.weights[rows.negatives]
        hits, hit_squares = (_from_the_top(positives**power)[below] for power in (1, 2))
        misses, miss_squares = (_from_the_top(negatives**power)[rows.below] for power in (1, 2))
        called, total = np.where(positives > 0, hits + misses, np.inf), positives.sum()

        def slopes(counted: FloatArray, squares: FloatArray, weight: FloatArray) -> FloatArray:
            typical = np.divide(squares, weight, out=np.zeros(len(weight)), where=weight > 0)
            return np.asarray(positives * counted / called / (called - np.clip(typical, 0, weight)))

        falls = slopes(misses, hit_squares - positives**2, hits - positives)
        rises = slopes(hits, miss_squares, misses)
        lost = positives * (hits / called + _running(falls)[through] - falls)
        left_out = np.empty(self.n)
        gains = negatives * rows.at_negatives(_running(rises) / total, ties=True)
        left_out[rows.negatives] = self.value() + gains
        rest = np.where(positives < total, total - positives, np.nan)
        left_out[rows.positives] = (self.value() * total - lost) / rest
        return left_out

    def sweep(self) -> Sweep:
        from geinfer.stats.kernels import average_precisions

        rows, below = self._sorted, self._positives_below_and_through[0]
        order = compact(rows.positives, rows.negatives, below, rows.below)
        return lambda counts, weights: average_precisions(counts, weights, *order)
