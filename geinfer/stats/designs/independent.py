"""Independent units, which are rows or groups, sampled together or in strata."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.errors import InputError
from geinfer.stats.designs.base import Design, NoIntervalError, Spread
from geinfer.stats.designs.draws import Draws, UnitDraws
from geinfer.stats.metrics.statistic import Statistic
from geinfer.stats.totals import InMemory, Partitioned, WeightTotals
from geinfer.wording import counted

if TYPE_CHECKING:
    from geinfer.records.estimate import DesignName


ByStratum: TypeAlias = Sequence[tuple[FloatArray, FloatArray]]
"""For each stratum: the influences and the leverages of its units in one part of the data."""


@dataclass(frozen=True, eq=False)
class Independent(Design):
    """Units are numbered stratum by stratum. Without strata there is one."""

    sizes: IntArray
    """The number of units in each stratum."""
    unit: IntArray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_units", int(self.sizes.sum()))

    @classmethod
    def of_groups(cls, group: IntArray, strata: IntArray | None) -> Self:
        """The design whose units are these groups of rows."""
        stratum_of = np.zeros(int(group.max()) + 1, dtype=np.int64)
        if strata is None:
            return cls(np.array([len(stratum_of)]), group)
        stratum_of[group] = strata
        if split := len(np.unique(group[stratum_of[group] != strata])):
            raise InputError(
                f"{counted(split, 'group')} of {len(stratum_of):,} have rows in more than one "
                "stratum, so the strata were not sampled separately. Leave out strata=, or, if "
                "the group labels restart in each stratum, make them unique."
            )
        number = np.argsort(np.argsort(stratum_of, kind="stable"))
        return cls(np.bincount(stratum_of), number[group])

    @property
    def name(self) -> "DesignName":
        return "iid" if self.unit is None else "clustered"

    @property
    def stratified(self) -> bool:
        return len(self.sizes) > 1

    @property
    def row_strata(self) -> IntArray | None:
        return self.sizes if self.unit is None else None

    def spread(self, influence: FloatArray, leverage: FloatArray) -> Spread:
        edges = np.cumsum(self.sizes)[:-1]
        split = list(zip(np.split(influence, edges), np.split(leverage, edges), strict=True))
        strata = stratum_moments(InMemory[ByStratum](split))
        return spread_of(strata, clustered=self.unit is not None, stratified=self.stratified)

    def blocks(self, influence: FloatArray, leverage: FloatArray) -> tuple[FloatArray, FloatArray]:
        means = np.add.reduceat(influence, np.cumsum(self.sizes) - self.sizes) / self.sizes
        return influence - np.repeat(means, self.sizes), leverage

    def draws(self, statistic: Statistic, seed: int) -> Draws:
        return UnitDraws(self.sizes, seed)

    def coarsened(self, n_units: int, seed: int) -> Self:
        generator = np.random.default_rng(seed)
        sizes = np.minimum(self.sizes, np.maximum(self.sizes * n_units // self.n_units, 20))
        merged = np.concatenate(
            [
                end - parts + generator.permutation(size) % parts
                for size, parts, end in zip(self.sizes, sizes, np.cumsum(sizes), strict=True)
            ]
        )
        return type(self)(sizes, self.row_counts(merged))


class Moments(NamedTuple):
    """Of some units of one stratum. A unit's share is of the whole stratum's leverage."""

    n: int
    leverage: WeightTotals
    squares: float
    """The sum of the squared influences."""
    skewness: float
    """The sum of their cubes over `squares` to the power 1.5, a form that can't overflow."""
    left_out_squares: float
    """The same sum for the changes on leaving each unit out."""
    inflated: float
    """The sum of share^2 / (1 - share)."""
    inflated_pairs: float
    """The sum of that term's products over distinct pairs of units."""

    @classmethod
    def of(cls, centred: FloatArray, leverage: FloatArray, total: float) -> "Moments":
        """From deviations from the stratum's mean influence. `total` is the stratum's leverage."""
        n, totals, squares = len(centred), WeightTotals.of(leverage), dot(centred, centred)
        skewness = 0.0
        if 0 < squares < np.inf:
            scaled = centred / math.sqrt(squares)
            skewness = float(np.einsum("i,i,i->", scaled, scaled, scaled))
        if totals.equal and totals.used == n:
            share = totals.most / total
            rest = max(1 - share, float(np.finfo(float).eps))
            each = share**2 / rest
            pairs = n * (n - 1) * each**2
            return cls(n, totals, squares, skewness, squares / rest**2, n * each, pairs)
        shares = leverage / total
        rests = np.maximum(1 - shares, np.finfo(float).eps)
        left_out, inflated = centred / rests, shares**2 / rests
        left_out_squares = dot(left_out, left_out)
        return cls(
            n, totals, squares, skewness, left_out_squares, float(inflated.sum()), _pairs(inflated)
        )

    @classmethod
    def merged(cls, parts: Sequence["Moments"]) -> "Moments":
        """The moments of all the parts together."""
        if len(parts) == 1:
            return parts[0]
        inflated = np.array([part.inflated for part in parts])
        return cls(
            sum(part.n for part in parts),
            WeightTotals.merged(part.leverage for part in parts),
            sum(part.squares for part in parts),
            _skewness(parts),
            sum(part.left_out_squares for part in parts),
            float(inflated.sum()),
            sum(part.inflated_pairs for part in parts) + _pairs(inflated),
        )


def stratum_moments(parts: Partitioned[ByStratum]) -> list[Moments]:
    """The moments of each stratum that has any leverage: one pass to centre, and one to measure."""
    sums = np.sum(parts.map(_stratum_sums).gather("Variance"), axis=0)
    moments = parts.map(partial(_about_the_mean, sums.tolist())).gather("Variance")
    return [Moments.merged(stratum) for stratum in zip(*moments, strict=True)]


def _stratum_sums(strata: ByStratum) -> FloatArray:
    return np.array([(len(each), each.sum(), leverage.sum()) for each, leverage in strata])


def _about_the_mean(sums: list[list[float]], strata: ByStratum) -> list[Moments]:
    return [
        Moments.of(influence - total / n, leverage, whole)
        for (influence, leverage), (n, total, whole) in zip(strata, sums, strict=True)
        if whole > 0
    ]


def spread_of(strata: Sequence[Moments], *, clustered: bool, stratified: bool) -> Spread:
    """CR1 as the textbook variance; CR3 with Bell and McCaffrey's df as the robust one.

    For equal rows both are s^2 / n. Strata add, with Satterthwaite's rule for the df.
    """
    alone = sum(stratum.leverage.used < 2 for stratum in strata)
    noun = "group" if clustered else "row"
    if alone and not stratified:
        raise NoIntervalError(
            f"the estimate rests on a single {noun}, which says nothing of how {noun}s vary"
        )
    if alone:
        raise NoIntervalError(
            f"the estimate rests on a single {noun} in {counted(alone, 'stratum', 'strata')}, "
            "whose variance is then unknown. Merge such strata with others"
        )
    variance, robust, df, expected = np.array([_stratum_spread(each) for each in strata]).T
    return Spread(
        variance=float(variance.sum()),
        df=float(sum(stratum.n - 1 for stratum in strata)) if clustered else None,
        robust_variance=float(robust.sum()),
        robust_df=float(expected.sum() ** 2 / (expected**2 / df).sum()),
        skew=_skewness(strata) / 3,
        sure_units=WeightTotals.merged(stratum.leverage for stratum in strata).effective,
    )


def _stratum_spread(units: Moments) -> tuple[float, float, float, float]:
    """The textbook and robust variances, the df, and the variance expected of equal units."""
    n, leverage = units.n, units.leverage
    variance = units.squares * n / (n - 1)
    if leverage.equal and leverage.used == n:
        return variance, variance, n - 1, leverage.squares
    robust = units.left_out_squares * (leverage.used - 1) / leverage.used
    return variance, robust, 1 / (1 / leverage.effective + units.inflated_pairs), leverage.squares


def _skewness(parts: Sequence[Moments]) -> float:
    squares = sum(part.squares for part in parts)
    if not 0 < squares < np.inf:
        return 0.0
    return sum(part.skewness * math.pow(part.squares / squares, 1.5) for part in parts)


def _pairs(terms: FloatArray) -> float:
    """The sum over distinct pairs, written so that one dominant term doesn't cancel the others."""
    return 2 * dot(terms[1:], np.cumsum(terms)[:-1])
