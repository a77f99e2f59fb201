"""The average of a ranking over the classes, in memory that doesn't grow with their number."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray, by_rows, rows_before
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.ranks import Ranking, Sweep, unless_equal
from geinfer.stats.metrics.statistic import Bias, Padded, Statistic, Term, padded_sum

_LEADING_BYTES = 512


class _Totals(NamedTuple):
    """All that one pass over the classes finds."""

    value: float
    influence: FloatArray
    leverage: FloatArray
    trace: FloatArray
    bias: Bias
    sensitivities: list[float]

    def take(self, rows: IntArray) -> "_Totals":
        """The same with the rows in another order."""
        return self._replace(
            influence=self.influence[rows], leverage=self.leverage[rows], trace=self.trace[rows]
        )


@dataclass(frozen=True, eq=False)
class ClassAverage(Statistic):
    """Each class against the rest. Only one class's ranking is held at a time."""

    ranking: Callable[[BoolArray, FloatArray, FloatArray], Ranking]
    labels: IntArray
    scores: FloatArray
    """Rows by classes, which are never copied."""
    weights: FloatArray
    bounds: tuple[float, float]
    classes: Sequence[int]
    """The codes of those that are averaged."""
    equal: bool
    """Whether they count equally, or else by their shares of the rows."""
    rows: IntArray | None = None
    """Which rows of `scores` this is of, if not all in their order."""
    found: _Totals | None = None
    """The totals, where they are known from the same rows in another order."""

    def with_classes_sorted(self) -> Self:
        """With the classes ordered by their contents, so that renaming them changes no draw."""

        def contents(code: int) -> bytes:
            return np.sort(self._scores_of(code) - 2 * (self.labels == code)).tobytes()

        heads = {code: contents(code)[:_LEADING_BYTES] for code in self.classes}
        sharing = Counter(heads.values())

        def key(code: int) -> bytes:
            return heads[code] if sharing[heads[code]] == 1 else contents(code)

        return replace(self, classes=sorted(self.classes, key=key))

    def value(self) -> float:
        return self._totals.value

    def values(self, counts: IntArray) -> FloatArray:
        weights, total = unless_equal(self.weights, self.weight_totals), np.zeros(len(counts))
        whole = 0.0 if self.equal else np.einsum("bn,n->b", counts, self.weights)
        for code in self.classes:
            if code not in self._sweeps:  # Filled class by class, so that threads share the work.
                ranking = self._against_rest(code)
                self._sweeps[code] = ranking.sweep(), np.flatnonzero(ranking.positive)
            sweep, own = self._sweeps[code]
            share = 1 / len(self.classes)
            if not self.equal:
                with np.errstate(invalid="ignore"):
                    share = np.einsum("bn,n->b", counts[:, own], self.weights[own]) / whole
            total += share * sweep(counts, weights)
        return total

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        if counts is None:
            return self._totals.influence
        return sum((self._term(code).influence(counts) for code in self.classes), np.zeros(self.n))

    @cached_property
    def bias(self) -> Bias:
        return self._totals.bias

    def leverage(self) -> FloatArray:
        return self._totals.leverage

    def trace(self) -> FloatArray:
        return self._totals.trace

    def take(self, rows: IntArray) -> Self:
        reordered = len(rows) == self.n and np.bincount(rows).max() == 1
        return self._take(rows, self._totals.take(rows) if reordered else None)

    def keys(self) -> list[AnyArray]:
        # The sum of a row's bits tells apart two models whose rows fall in the same order.
        sums = by_rows(lambda rows: (rows + 0.0).view(np.uint64).sum(axis=1), self.scores)
        return [self._rows_before, sums if self.rows is None else sums[self.rows]]

    @property
    def can_pad(self) -> bool:
        return True

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        sensitivities = self._totals.sensitivities
        return padded_sum(self, lambda at: self._term(self.classes[at]), sensitivities, weight)

    @cached_property
    def _sweeps(self) -> dict[int, tuple[Sweep, IntArray]]:
        """For each class: its sweep, and its rows."""
        return {}

    def _take(self, rows: IntArray, found: _Totals | None = None) -> Self:
        within = rows if self.rows is None else self.rows[rows]
        labels, weights = self.labels[rows], self.weights[rows]
        return replace(self, labels=labels, weights=weights, rows=within, found=found)

    @cached_property
    def _rows_before(self) -> IntArray:
        keys = (key for code in self.classes for key in self._against_rest(code).keys())  # noqa: SIM118
        return rows_before(keys, self.n)

    @cached_property
    def _totals(self) -> _Totals:
        """Found with the rows in a standard order, so that they hold to the last bit in any."""
        if self.found is not None:
            return self.found
        order = np.argsort(self._rows_before)
        return self._take(order)._add_up().take(np.argsort(order))

    def _add_up(self) -> _Totals:
        value, biases, sensitivities = 0.0, [], []
        influence, leverage, trace = np.zeros((3, self.n))
        for term in map(self._term, self.classes):
            factor, own = term.factor(), term.statistic.leverage()
            value += factor * term.statistic.value()
            influence += term.influence(None)
            leverage += factor * own / own.sum()
            trace += factor * term.statistic.trace()
            biases.append(term.bias())
            sensitivities.append(term.sensitivity(own))
        value = float(np.clip(value, *self.bounds))
        return _Totals(value, influence, leverage, trace, Bias.of_sum(biases), sensitivities)

    def _scores_of(self, code: int) -> FloatArray:
        column = np.ascontiguousarray(self.scores[:, code])
        return column if self.rows is None else column[self.rows]

    def _against_rest(self, code: int) -> Ranking:
        return self.ranking(self.labels == code, self._scores_of(code), self.weights)

    def _term(self, code: int) -> Term:
        ranking = self._against_rest(code)
        if self.equal:
            return Term(1 / len(self.classes), ranking)
        return Term(Mean.of(ranking.positive.astype(np.float64), self.weights, (0, 1)), ranking)
