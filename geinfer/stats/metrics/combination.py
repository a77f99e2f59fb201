"""Weighted sums of statistics: paired differences, and averages over strata or classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, run_starts, sort_order
from geinfer.stats.metrics.statistic import Padded, Statistic

# A pseudo-row matters most in the terms with least data; trying every term would be quadratic.
_TERMS_TO_PAD = 5


@dataclass(frozen=True, eq=False)
class Term:
    """One statistic in a sum."""

    coefficient: float | Statistic
    """A constant, or a statistic of the same rows, such as a class's share."""
    statistic: Statistic
    rows: IntArray | None = None
    """The rows that the statistic is of, if not all. No two terms' subsets may overlap."""

    def factor(self) -> float:
        """The coefficient on the data as given."""
        coefficient = self.coefficient
        return coefficient.value() if isinstance(coefficient, Statistic) else coefficient

    def values(self, counts: IntArray) -> FloatArray:
        """The term under each row of counts, which cover all the rows."""
        if self.rows is not None:
            counts = np.take(counts, self.rows, axis=1)
        coefficient = self.coefficient
        factors = coefficient.values(counts) if isinstance(coefficient, Statistic) else coefficient
        return factors * self.statistic.values(counts)

    def influence(self, counts: IntArray | None) -> FloatArray:
        """The influence of the term's own rows, by the product rule."""
        if counts is not None and self.rows is not None:
            counts = counts[self.rows]
        influence = self.factor() * self.statistic.influence(counts)
        if isinstance(self.coefficient, Statistic):
            influence += self.statistic.value() * self.coefficient.influence(counts)
        return influence

    def take(self, rows: IntArray, n: int) -> Self:
        """The term within a selection from all `n` rows."""
        kept = None
        if self.rows is not None:
            position = np.full(n, -1)
            position[self.rows] = np.arange(len(self.rows))
            kept = np.flatnonzero(position[rows] >= 0)
            rows = position[rows[kept]]
        coefficient = self.coefficient
        if isinstance(coefficient, Statistic):
            coefficient = coefficient.take(rows)
        return type(self)(coefficient, self.statistic.take(rows), kept)

    @property
    def where(self) -> IntArray | slice:
        """An index for the term's rows."""
        return slice(None) if self.rows is None else self.rows


@dataclass(frozen=True, eq=False)
class Combination(Statistic):
    """The sum of its terms."""

    terms: Sequence[Term]
    weights: FloatArray
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        has_influence = all(term.statistic.has_influence for term in self.terms)
        object.__setattr__(self, "has_influence", has_influence)

    def value(self) -> float:
        total = sum(term.factor() * term.statistic.value() for term in self.terms)
        return float(np.clip(total, *self.bounds))

    def values(self, counts: IntArray) -> FloatArray:
        return sum((term.values(counts) for term in self.terms), np.zeros(len(counts)))

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        influence = np.zeros(self.n)
        for term in self.terms:
            influence[term.where] += term.influence(counts)
        return influence

    def take(self, rows: IntArray) -> Self:
        terms = [term.take(rows, self.n) for term in self.terms]
        return replace(self, terms=terms, weights=self.weights[rows])

    def keys(self) -> list[AnyArray]:
        keys: list[AnyArray] = []
        within_subsets = np.zeros(self.n, dtype=np.int64)
        for index, term in enumerate(self.terms):
            own = term.statistic.keys()
            if term.rows is None:
                keys += own
                continue
            order = sort_order(own)
            ranks = np.cumsum(run_starts([key[order] for key in own]))
            within_subsets[term.rows[order]] = index * self.n + ranks
        return [within_subsets, *keys]

    def leverage(self) -> FloatArray:
        leverage = np.zeros(self.n)
        for term in self.terms:
            own = term.statistic.leverage()
            leverage[term.where] += abs(term.factor()) * own / own.sum()
        return leverage

    def parts(self) -> IntArray | None:
        if any(term.rows is not None for term in self.terms):
            return None
        first, *others = (term.statistic.parts() for term in self.terms)
        if first is None or any(p is None or not np.array_equal(first, p) for p in others):
            return None
        return first

    def trace(self) -> FloatArray:
        trace = np.zeros(self.n)
        for term in self.terms:
            trace[term.where] += term.factor() * term.statistic.trace()
        return trace

    @property
    def can_pad(self) -> bool:
        return all(term.factor() >= 0 and term.statistic.can_pad for term in self.terms)

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        value, scatter = self.value(), self.scatter()
        outcomes: list[Padded] = []
        for term in sorted(self.terms, key=_sensitivity, reverse=True)[:_TERMS_TO_PAD]:
            own, factor = term.statistic, term.factor()
            others = max(scatter - factor**2 * own.scatter(), 0)
            outcomes += [
                Padded(
                    value + factor * (end.value - own.value()),
                    others + factor**2 * end.scatter,
                )
                for end in own.padded(weight)
            ]
        return min(outcomes), max(outcomes)


def _sensitivity(term: Term) -> float:
    leverage = term.statistic.leverage()
    return float(term.factor() * leverage.max() / leverage.sum())


def difference(first: Statistic, second: Statistic, rows: IntArray | None = None) -> Combination:
    """The first statistic minus the second, which is of `rows` if they are given."""
    bounds = (first.bounds[0] - second.bounds[1], first.bounds[1] - second.bounds[0])
    weights = np.maximum(first.weights, second.weights) if rows is None else first.weights
    return Combination([Term(1.0, first), Term(-1.0, second, rows)], weights, bounds)
