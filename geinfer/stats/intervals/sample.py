"""A statistic under a design: all that an interval method sees."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot, sort_order
from geinfer.options import Options
from geinfer.stats.designs.base import Design, NoIntervalError, Spread, Units
from geinfer.stats.designs.independent import ByStratum, Independent, spread_of, stratum_moments
from geinfer.stats.intervals.batches import over_counts
from geinfer.stats.intervals.bootstrap import Replicates, Scheme
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.pseudo_group import GroupMeans
from geinfer.stats.intervals.unseen import Extremes
from geinfer.stats.metrics.statistic import Aggregate, Statistic
from geinfer.stats.totals import InMemory, Partitioned, WeightTotals

MOST_JACKKNIFE_UNITS = 1000
_ROUNDING = 4 * np.finfo(float).eps
_CANCELLED = 1e-10


class Influences(NamedTuple):
    """Of each unit in one part of the data."""

    influence: FloatArray
    leverage: FloatArray
    """Its share of the estimate."""


@dataclass(frozen=True, eq=False)
class BaseSample(ABC):
    """What interval methods may ask. Each answer is merged from the parts of the data.

    `Sample` has its rows in memory, as one part; `stats.merged` has them in partitions.
    """

    statistic: Aggregate
    design: Units
    seed: int = 0

    @property
    @abstractmethod
    def simple(self) -> bool:
        """Whether the rows that count are independent, equally weighted and from one stratum."""

    @abstractmethod
    def row_influences(self) -> Partitioned[FloatArray]:
        """Each row's influence."""

    @abstractmethod
    def unit_influences(self) -> Partitioned[Influences]:
        """Each unit's influence and leverage."""

    @abstractmethod
    def replicates(self, options: Options) -> Replicates:
        """The bootstrap."""

    @cached_property
    def point(self) -> float:
        """The estimate."""
        return float(np.clip(self.statistic.value(), *self.statistic.bounds))

    @cached_property
    def spread(self) -> Spread:
        """The estimate's variance and degrees of freedom. Raises `NoIntervalError` without one."""
        spread, row_squares = self._raw_spread()
        return beyond_rounding(spread, self.point, row_squares)

    @property
    def has_spread(self) -> bool:
        """Whether the estimate's variance can be found."""
        try:
            return self.spread is not None
        except NoIntervalError:
            return False

    @property
    def objection(self) -> str | None:
        """Why no interval of any kind holds: the rows that correct a proxy were not random."""
        try:
            _ = self.statistic.own_interval == "proxy" and self.statistic.bias
        except NoIntervalError as reason:
            return str(reason)
        return None

    @property
    def std_error(self) -> float:
        """The textbook standard error."""
        return float(np.sqrt(self.spread.variance))

    @cached_property
    def row_squares(self) -> float:
        """The sum of the rows' squared influences: the variance, were the rows independent."""
        return sum(self.row_influences().map(_squares).gather("Variance"))

    def unlinked(self) -> Self:
        """The sample of the plain mean that the statistic is a function of."""
        return replace(self, statistic=self.statistic.unlinked())

    def knowing(self, lowest: float, highest: float) -> Self:
        """The same sample, given that rows with these losses are possible."""
        return replace(self, statistic=self.statistic.knowing(lowest, highest))

    @cached_property
    def extremes(self) -> Extremes:
        """The tails of the units' influences."""
        return self.extremes_of(self.unit_influences())

    def extremes_of(self, units: Partitioned[Influences]) -> Extremes:
        """The tails of any influences of these units."""
        n = self.design.n_units
        mean = sum(units.map(_total).gather("Variance")) / n
        of = partial(_extremes, mean, 1 / self.spread.sure_units, n)
        return Extremes.merged(units.map(of).gather("Variance"))

    @cached_property
    def row_size(self) -> float:
        """How far a row moves the statistic, on average."""
        if not self.statistic.has_influence:
            return self.extremes.mean_size * math.sqrt(self.extremes.n / self.design.n_units)
        total: float = sum(self.row_influences().map(_total_size).gather("Variance"))
        return total / self.statistic.weight_totals.used

    @property
    def design_effect(self) -> float:
        """How many rows go together as if they were one, where that can be told; at least 1."""
        if self.design.name == "iid" or not (self.statistic.has_influence and self.row_squares):
            return 1.0
        return max(self.spread.variance / self.row_squares, 1.0)

    @cached_property
    def group_means(self) -> GroupMeans:
        """Of a bounded statistic: each unit's own value, to first order, scaled to [0, 1]."""
        of = partial(_group_means, self.point, self.statistic.bounds)
        return GroupMeans.merged(self.groups().map(of).gather("Variance"))

    def class_units(self) -> list[float]:
        """For a ranking, the effective number of units with positive rows, then negative ones."""
        parts = self._class_weights().map(_weight_totals).gather("Variance")
        return [WeightTotals.merged(side).effective for side in zip(*parts, strict=True)]

    def unit_means(self) -> FloatArray | None:
        """For a bounded mean of independent, equally weighted units at hand, their values."""
        return None

    def left_out(self, transform: Callable[[FloatArray], FloatArray]) -> Partitioned[Influences]:
        """The influences on a transformed function of means, from leaving out each unit in turn."""
        units, from_sums = self._unit_sums()
        whole = float(transform(np.array(self.point)))
        return units.map(partial(_left_out, from_sums, transform, self._sums, whole))

    def loss_influences(self) -> Partitioned[Influences]:
        """The influences on the mean of a function of means' first column, which is its loss."""
        return self._unit_sums()[0].map(partial(_on_the_first_mean, self._sums))

    def jackknife(self, units: Partitioned[Influences]) -> Spread:
        """The spread of influences that were found by leaving units out."""
        if not all(units.map(_are_finite).gather("Jackknife")):
            raise NoIntervalError("the metric is undefined when a single row or group is left out")
        return self._spread_of(units)

    @cached_property
    def _sums(self) -> FloatArray:
        parts = self._unit_sums()[0].map(partial(np.sum, axis=0)).gather("Jackknife")
        return np.asarray(np.sum(parts, axis=0))

    def _raw_spread(self) -> tuple[Spread, float]:
        """The spread, and the size of the squares whose rounding error it may hold."""
        if not self.simple or (classes := self._by_class()) is None:
            return self._spread_of(self.unit_influences()), self.row_squares
        # Centring within each of the samples compared gives DeLong's variance for AUC.
        moments = stratum_moments(classes)
        if min(each.n for each in moments) < 2:
            raise NoIntervalError("one of the classes has a single row")
        return spread_of(moments, clustered=False, stratified=True), self.row_squares

    @abstractmethod
    def _spread_of(self, units: Partitioned[Influences]) -> Spread:
        """What the design concludes from these influences."""

    def groups(self) -> Partitioned[Influences]:
        """The units that may fail whole."""
        return self.unit_influences()

    def _by_class(self) -> Partitioned[ByStratum] | None:
        """For a statistic that compares classes of rows, the influences within each."""
        return None

    def _class_weights(self) -> Partitioned[list[FloatArray]]:
        """For a ranking, each unit's weight of positive rows, then of negative ones."""
        raise TypeError("The statistic is not a ranking.")

    def _unit_sums(self) -> tuple[Partitioned[FloatArray], Callable[[FloatArray], FloatArray]]:
        """Each unit's summands, and the statistic as a function of their sums."""
        raise TypeError("The statistic is not a function of sums.")


@dataclass(frozen=True, eq=False)
class Sample(BaseSample):
    """A statistic whose rows are in memory, under any design."""

    statistic: Statistic
    design: Design

    @classmethod
    def of(cls, statistic: Statistic, *, strata: IntArray | None = None, seed: int = 0) -> Self:
        """Independent rows, put in a standard order so that the order given changes nothing."""
        keys = statistic.keys() if strata is None else [strata, *statistic.keys()]
        sizes = np.array([statistic.n]) if strata is None else np.bincount(strata)
        return cls(statistic.take(sort_order(keys)), Independent(sizes), seed)

    @cached_property
    def simple(self) -> bool:
        if (sizes := self.design.row_strata) is None:
            return False
        if self.design.stratified:
            starts = np.cumsum(sizes) - sizes
            if np.count_nonzero(np.add.reduceat(self.statistic.weights, starts)) != 1:
                return False
        return self.statistic.weight_totals.equal

    @cached_property
    def influence(self) -> FloatArray:
        """Each unit's influence."""
        return self.design.totals(self.design.centred(self.statistic.influence()))

    @cached_property
    def leverage(self) -> FloatArray:
        """Each unit's share of the estimate."""
        leverage = self.design.totals(self.statistic.leverage())
        shares: FloatArray = leverage / leverage.sum()
        return shares

    def row_influences(self) -> Partitioned[FloatArray]:
        return InMemory(self.influence if self.design.unit is None else self.statistic.influence())

    def unit_influences(self) -> Partitioned[Influences]:
        return InMemory(Influences(self.influence, self.leverage))

    def replicates(self, options: Options) -> Replicates:
        spread = self.spread
        return Replicates.drawn(self.scheme(), self.point, spread, options)

    def scheme(self) -> Scheme[Statistic]:
        """The statistic with the draws that resample it."""
        return Scheme.for_design(self.statistic, self.design, self.seed)

    def unit_means(self) -> FloatArray | None:
        statistic, design = self.statistic, self.design
        if (rows := statistic.row_values()) is None or not statistic.can_pad:
            return None
        if not (self.simple or (design.name == "clustered" and not design.stratified)):
            return None
        weights = design.totals(statistic.weights)
        used = weights > 0
        if not np.allclose(weights[used], weights.max(), rtol=1e-9, atol=0):
            return None
        means: FloatArray = design.totals(statistic.weights * rows)[used] / weights[used]
        return means

    @cached_property
    def extremes(self) -> Extremes:
        if self.statistic.has_influence:
            return self.extremes_of(self.unit_influences())
        coarse, units = self._without_each_unit
        return coarse.extremes_of(InMemory(units))

    def extremes_of(self, units: Partitioned[Influences]) -> Extremes:
        ((influence, shares),) = units.gather("Variance")
        return Extremes.of(*self.design.blocks(influence, shares))

    def _raw_spread(self) -> tuple[Spread, float]:
        if self.statistic.has_influence:
            return super()._raw_spread()
        coarse, units = self._without_each_unit
        spread = coarse.jackknife(InMemory(units))
        return replace(spread, df=None) if self.design.name == "iid" else spread, 0.0

    @cached_property
    def _without_each_unit(self) -> tuple["Sample", Influences]:
        """For an opaque statistic: a sample with few enough units, and their influences."""
        coarse = self
        if self.design.n_units > MOST_JACKKNIFE_UNITS:
            coarse = replace(self, design=self.design.coarsened(MOST_JACKKNIFE_UNITS, self.seed))
        units = np.arange(coarse.design.n_units)

        def counts(batch: range) -> IntArray:
            return coarse.design.row_counts((np.array(batch)[:, None] != units).astype(int))

        statistic, quiet = self.statistic, Options(progress=False)
        left_out = over_counts(statistic.values, counts, len(units), [statistic], quiet)
        return coarse, _from_left_out(self.point, left_out, coarse.leverage)

    def _spread_of(self, units: Partitioned[Influences]) -> Spread:
        (whole,) = units.gather("Variance")
        return self.design.spread(*whole)

    def groups(self) -> Partitioned[Influences]:
        if self.design.name != "crossed":
            return self.unit_influences()
        return InMemory(Influences(*self.design.blocks(self.influence, self.leverage)))

    def _by_class(self) -> Partitioned[ByStratum] | None:
        if (parts := self.statistic.parts()) is None:
            return None
        classes = (parts == code for code in range(parts.max() + 1))
        return InMemory[ByStratum]([(self.influence[own], self.leverage[own]) for own in classes])

    def _class_weights(self) -> Partitioned[list[FloatArray]]:
        return InMemory([self.design.totals(each) for each in self.statistic.class_weights()])

    def _unit_sums(self) -> tuple[Partitioned[FloatArray], Callable[[FloatArray], FloatArray]]:
        units = self.design.totals(np.asarray(self.statistic.summands()))
        return InMemory(units), self.statistic.from_sums


@dataclass(frozen=True)
class IntervalMethod:
    """A way to bound an estimate. `ends` may raise `NoIntervalError`."""

    name: str
    needs: str
    """What `suits` asks for, in words that complete "It needs ..."."""
    suits: Callable[[BaseSample], bool]
    ends: Callable[[BaseSample, Level], Ends]
    cautious: Callable[[BaseSample, Level], Ends] | None = None
    """The ends that survive an outlier. None where `ends` has the worst possible unit already."""


def beyond_rounding(spread: Spread, point: float, row_squares: float) -> Spread:
    """The spread, or a variance of zero if rounding in the point or the rows could explain it."""
    if not math.isfinite(spread.robust_variance):
        raise NoIntervalError("the losses are too large for their variance to be computed")
    if spread.variance > max((_ROUNDING * point) ** 2, _CANCELLED**2 * row_squares):
        return spread
    return replace(spread, variance=0.0, robust_variance=0.0, skew=0.0)


def _squares(values: FloatArray) -> float:
    return dot(values, values)


def _total_size(values: FloatArray) -> float:
    return float(np.abs(values).sum())


def _total(units: Influences) -> float:
    return float(units.influence.sum())


def _extremes(mean: float, typical: float, among: int, units: Influences) -> Extremes:
    return Extremes.of(units.influence - mean, units.leverage, typical=typical, among=among)


def _group_means(point: float, bounds: tuple[float, float], units: Influences) -> GroupMeans:
    influence, shares = (each[units.leverage > 0] for each in units)
    return GroupMeans.of((point + influence / shares - bounds[0]) / (bounds[1] - bounds[0]), shares)


def _on_the_first_mean(sums: FloatArray, units: FloatArray) -> Influences:
    shares = units[:, 0] / sums[0]
    return Influences((units[:, 1] - shares * sums[1]) / sums[0], shares)


def _are_finite(units: Influences) -> bool:
    return bool(np.isfinite(units.influence).all())


def _weight_totals(weights: list[FloatArray]) -> list[WeightTotals]:
    return [WeightTotals.of(each) for each in weights]


def _left_out(
    from_sums: Callable[[FloatArray], FloatArray],
    transform: Callable[[FloatArray], FloatArray],
    sums: FloatArray,
    whole: float,
    units: FloatArray,
) -> Influences:
    with np.errstate(all="ignore"):
        return _from_left_out(whole, transform(from_sums(sums - units)), units[:, 0] / sums[0])


def _from_left_out(whole: float, left_out: FloatArray, shares: FloatArray) -> Influences:
    """Each unit's influence, from a quantity's value without it."""
    with np.errstate(all="ignore"):
        return Influences((whole - left_out) * (1 - shares), shares)
