"""Rows that depend on each other in several ways at once, and the choice among the designs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.stats.designs.base import (
    Design,
    Spread,
    centred_within,
    df_reaching,
    squared_reach,
)
from geinfer.stats.designs.draws import CrossedDraws, Draws
from geinfer.stats.designs.independent import Independent
from geinfer.stats.designs.serial import FEWEST_TIMES, Serial
from geinfer.stats.metrics.statistic import Statistic

if TYPE_CHECKING:
    from geinfer.records.estimate import DesignName

_ROUNDING = 1e-9


def design_of(groups: Sequence[IntArray], time: IntArray | None, strata: IntArray | None) -> Design:
    """The design of rows with these codes, of which there must be some besides the strata.

    A factor that lies within another adds nothing to it, and one with a single level is held fixed.
    """
    if time is None and len(groups) == 1:
        return Independent.of_groups(groups[0], strata)
    if time is not None and not groups:
        return Serial(time, strata)
    groups = [_renumbered(group) for group in groups]
    varying = [group for group in groups if group.any()]
    if time is not None and time.max() + 1 < FEWEST_TIMES:  # Too few to show an order.
        varying, time = [*varying, time] if time.any() else varying, None
    if time is not None:
        varying = [group for group in varying if not lies_within(group, time)]
        time = None if any(_are_stretches(group, time) for group in varying) else time
    outer: list[IntArray] = []
    for group in sorted(varying, key=np.max):
        if not any(lies_within(group, other) for other in outer):
            outer.append(group)
    if len(outer) + (time is not None) < 2:
        return design_of(outer if outer or time is not None else groups[:1], time, strata)
    factors: list[Design] = [
        Independent.of_groups(g, strata if strata is not None and lies_within(g, strata) else None)
        for g in varying
        if any(g is kept for kept in outer)
    ]
    return Crossed(factors if time is None else [*factors, Serial(time, strata)], strata)


def lies_within(inner: IntArray, outer: IntArray) -> bool:
    """Whether rows that share a code of `inner` always share one of `outer`."""
    outer_of = np.zeros(int(inner.max()) + 1, dtype=outer.dtype)
    outer_of[inner] = outer
    return bool((outer_of[inner] == outer).all())


def _are_stretches(group: IntArray, time: IntArray) -> bool:
    """Whether the groups take turns. If they interleave, neighbouring times still join them."""
    group_at = np.zeros(int(time.max()) + 1, dtype=group.dtype)
    group_at[time] = group
    return lies_within(time, group) and np.count_nonzero(np.diff(group_at)) == group.max()


@dataclass(frozen=True, eq=False)
class Crossed(Design):
    """Rows are dependent if they are so under any factor. A unit is a cell of their table."""

    factors: Sequence[Design]
    strata: IntArray | None = None

    def __post_init__(self) -> None:
        codes = [np.asarray(factor.unit) for factor in self.factors]
        unit = reduce(_paired, codes if self.strata is None else [*codes, self.strata])
        object.__setattr__(self, "unit", unit)
        object.__setattr__(self, "n_units", int(unit.max()) + 1)

    @property
    def name(self) -> "DesignName":
        return "crossed"

    @property
    def stratified(self) -> bool:
        return self.strata is not None

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(factor.n_units for factor in self.factors)

    def centred(self, influence: FloatArray) -> FloatArray:
        return centred_within(self.strata, influence)

    def spread(self, influence: FloatArray, leverage: FloatArray) -> Spread:
        """The textbook variance is Cameron, Gelbach and Miller's, and at least each factor's own.

        The robust one adds the factors' own t intervals in squares, less what they count twice.
        """
        own = [
            factor.spread(_sums(at, influence), _sums(at, leverage))
            for factor, at in zip(self.factors, self._levels, strict=True)
        ]
        variances = [each.variance for each in own]
        with np.errstate(over="ignore", invalid="ignore"):  # The sample refuses what isn't finite.
            shared, twice = self._counted_twice(influence, leverage)
        robusts = [each.robust_variance for each in own]
        robust = max(sum(robusts) - twice, *robusts)
        reaches = [squared_reach(each.robust_variance, each.robust_df) for each in own]
        reach = max(sum(reaches) - squared_reach(twice, math.inf), *reaches)
        dfs = [each.robust_df for each in own]
        shares = np.divide(robusts, robust) if 0 < robust < math.inf else np.zeros(len(own))
        return Spread(
            variance=max(sum(variances) - shared, *variances),
            df=min(each.df or math.inf for each in own),
            robust_variance=robust,
            robust_df=df_reaching(reach, robust, (min(dfs), sum(dfs))) if robust else max(dfs),
            skew=dot(np.array([each.skew for each in own]), shares**1.5),
            sure_units=max(each.sure_units for each in own),
        )

    def blocks(self, influence: FloatArray, leverage: FloatArray) -> tuple[FloatArray, FloatArray]:
        pieces = (
            factor.blocks(_sums(at, influence), _sums(at, leverage))
            for factor, at in zip(self.factors, self._levels, strict=True)
        )
        return max(pieces, key=lambda each: (len(each[0]), dot(each[0], each[0])))

    def draws(self, statistic: Statistic, seed: int) -> Draws:
        seeds = np.random.SeedSequence(seed).generate_state(len(self.factors)).tolist()
        own = [each.draws(statistic, s) for each, s in zip(self.factors, seeds, strict=True)]
        return CrossedDraws(own, self._levels, seed)

    def coarsened(self, n_units: int, seed: int) -> Self:
        factors = list(self.factors)
        for done, index in enumerate(np.argsort(self.levels)):
            allowed = round(n_units ** (1 / (len(factors) - done)))
            if factors[index].n_units > allowed:
                factors[index] = factors[index].coarsened(allowed, seed + done)
            n_units = max(n_units // factors[index].n_units, 1)
        return type(self)(factors, self.strata)

    @cached_property
    def _levels(self) -> list[IntArray]:
        """For each factor, each cell's level."""
        return [self._by_cell(np.asarray(factor.unit)) for factor in self.factors]

    @cached_property
    def _intersections(self) -> tuple[IntArray, list[tuple[int, IntArray, IntArray]]]:
        """Each cell's stratum, and for each set of factors: its size, the code of each cell among
        those that agree on them all and on the stratum, and each such code's stratum.
        """
        stratum: IntArray = np.zeros(self.n_units, dtype=np.int64)
        if self.strata is not None:
            stratum = self._by_cell(self.strata)
        independent = [
            factor.batches()[at] if isinstance(factor, Serial) else at
            for factor, at in zip(self.factors, self._levels, strict=True)
        ]
        found: list[tuple[int, IntArray, IntArray]] = []
        for some in _subsets(independent):
            codes = reduce(_paired, some, stratum)
            stratum_of = np.zeros(int(codes.max()) + 1, dtype=np.int64)
            stratum_of[codes] = stratum
            found.append((len(some), codes, stratum_of))
        return stratum, found

    def _by_cell(self, codes: IntArray) -> IntArray:
        by_cell = np.zeros(self.n_units, dtype=np.int64)
        by_cell[self.unit] = codes
        return by_cell

    def _counted_twice(self, influence: FloatArray, leverage: FloatArray) -> tuple[float, float]:
        """By how much the factors' variances together exceed the whole: textbook, then unbiased.

        Centring takes from the products of some pairs of cells the variance times those pairs'
        share of the leverage. Undoing that gives, in a full table, the interaction's mean square.
        """
        stratum, intersections = self._intersections
        totals = np.bincount(stratum, leverage)[stratum]
        shares = np.divide(leverage, totals, out=np.zeros(self.n_units), where=totals > 0)
        centred = influence - np.bincount(stratum, influence)[stratum] * shares
        textbook, (apart, products, lost) = 0.0, np.zeros((3, int(stratum.max()) + 1))
        for size, codes, stratum_of in intersections:
            squares, share = (
                _sums(stratum_of, _sums(codes, each) ** 2) for each in (centred, shares)
            )
            sign = 1 if size % 2 else -1
            products += sign * squares
            lost += sign * share
            if size == 1:
                apart += _restored(squares, share)
            else:
                textbook -= sign * float(_restored(squares, 1 / np.bincount(stratum_of)).sum())
        twice = np.where(lost < 1 - _ROUNDING, apart - _restored(products, lost), 0)
        return textbook, max(float(twice.sum()), 0.0)


def _sums(codes: IntArray, values: FloatArray) -> FloatArray:
    return np.bincount(codes, values).astype(np.float64, copy=False)


def _restored(squares: FloatArray, lost: FloatArray) -> FloatArray:
    restored: FloatArray = squares / np.where(lost < 1 - _ROUNDING, 1 - lost, np.inf)
    return restored


def _subsets(items: Sequence[IntArray]) -> Iterator[tuple[IntArray, ...]]:
    for size in range(1, len(items) + 1):
        yield from combinations(items, size)


def _paired(first: IntArray, second: IntArray) -> IntArray:
    return _renumbered(first.astype(np.int64) * (int(second.max()) + 1) + second)


def _renumbered(codes: IntArray) -> IntArray:
    return np.unique(codes, return_inverse=True)[1]
