"""A statistic under a design: all that an interval method sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot, sort_order
from geinfer.stats.designs.base import Design, NoIntervalError, Spread, effective_count
from geinfer.stats.designs.draws import batch_size
from geinfer.stats.designs.independent import Independent
from geinfer.stats.designs.serial import Serial
from geinfer.stats.metrics.means import FunctionOfMeans, Mean
from geinfer.stats.metrics.ranks import Ranking
from geinfer.stats.metrics.statistic import Statistic

_MOST_JACKKNIFE_UNITS = 1000
_ROUNDING = 4 * np.finfo(float).eps
_CANCELLED = 1e-10


@dataclass(frozen=True, eq=False)
class Sample:
    """A statistic, the design of its rows, and what follows from the two.

    Interval methods ask for totals here rather than read rows, so that they serve partitioned data.
    """

    statistic: Statistic
    design: Design
    seed: int = 0

    @classmethod
    def of(
        cls,
        statistic: Statistic,
        *,
        group: IntArray | None = None,
        time: IntArray | None = None,
        strata: IntArray | None = None,
        seed: int = 0,
    ) -> Self:
        """Choose the design from the rows' codes. Groups come before time."""
        if group is not None:
            return cls(statistic, Independent.of_groups(group, strata), seed)
        if time is not None:
            return cls(statistic, Serial(time, strata), seed)
        # Independent rows are put in a standard order, so that the order given changes nothing.
        keys = statistic.keys() if strata is None else [strata, *statistic.keys()]
        sizes = np.array([statistic.n]) if strata is None else np.bincount(strata)
        return cls(statistic.take(sort_order(keys)), Independent(sizes), seed)

    @cached_property
    def point(self) -> float:
        """The estimate."""
        return float(np.clip(self.statistic.value(), *self.statistic.bounds))

    @cached_property
    def simple(self) -> bool:
        """Whether the rows that count are independent, equally weighted and from one stratum."""
        if not isinstance(self.design, Independent) or self.design.unit is not None:
            return False
        if self.design.stratified:
            starts = np.cumsum(self.design.sizes) - self.design.sizes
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

    @cached_property
    def spread(self) -> Spread:
        """The estimate's variance and degrees of freedom. Raises `NoIntervalError` without one."""
        if not self.statistic.has_influence:
            return self._jackknife_spread()
        parts = self.statistic.parts()
        if parts is not None and self.simple:
            # Centring within each of the samples compared gives DeLong's variance for AUC.
            order = np.argsort(parts, kind="stable")
            sizes = np.bincount(parts)
            self._require_two_of_each(sizes)
            spread = Independent(sizes).spread(self.influence[order], self.leverage[order])
        else:
            spread = self.design.spread(self.influence, self.leverage)
        return self._without_rounding_error(spread, self.row_squares)

    @cached_property
    def row_squares(self) -> float:
        """The sum of the rows' squared influences: the variance, were the rows independent."""
        rows = self.influence if self.design.unit is None else self.statistic.influence()
        return dot(rows, rows)

    @property
    def std_error(self) -> float:
        """The textbook standard error."""
        return float(np.sqrt(self.spread.variance))

    def unlinked(self) -> Self:
        """The sample of the plain mean that the statistic is a function of."""
        assert isinstance(self.statistic, Mean)
        return replace(self, statistic=self.statistic.unlinked())

    def extreme_influences(self) -> tuple[float, float]:
        """The least and the greatest influence of a unit."""
        return float(self.influence.min()), float(self.influence.max())

    def class_units(self) -> list[float]:
        """For a ranking, the effective number of units with positive rows, then negative ones."""
        assert isinstance(self.statistic, Ranking)
        return [effective_count(self.design.totals(w)) for w in self.statistic.class_weights()]

    def jackknife_of(self, transform: Callable[[FloatArray], FloatArray]) -> Spread:
        """The spread of a transformed function of means, from leaving out each unit in turn."""
        assert isinstance(self.statistic, FunctionOfMeans)
        units = self.design.totals(np.asarray(self.statistic.summands()))
        with np.errstate(all="ignore"):
            left_out = transform(self.statistic.from_sums(units.sum(axis=0) - units))
        return self.spread_from_left_out(float(transform(np.array(self.point))), left_out)

    def spread_from_left_out(self, whole: float, left_out: FloatArray) -> Spread:
        """The jackknife: the spread of a quantity, from its value without each unit in turn."""
        return self.design.spread(
            jackknife_influence(whole, left_out, self.leverage), self.leverage
        )

    @staticmethod
    def _require_two_of_each(class_sizes: IntArray) -> None:
        if class_sizes.min() < 2:
            raise NoIntervalError("one of the classes has a single row")

    def _jackknife_spread(self) -> Spread:
        coarse = self
        if self.design.n_units > _MOST_JACKKNIFE_UNITS:
            coarse = replace(self, design=self.design.coarsened(_MOST_JACKKNIFE_UNITS, self.seed))
        units = np.arange(coarse.design.n_units)
        batches = np.array_split(units, -(-len(units) // batch_size(self.statistic.n)))
        left_out = [
            self.statistic.values(coarse.design.row_counts((batch[:, None] != units).astype(int)))
            for batch in batches
        ]
        spread = coarse.spread_from_left_out(self.point, np.concatenate(left_out))
        if self.design.name == "iid":
            spread = replace(spread, df=None)
        return self._without_rounding_error(spread, 0)

    def _without_rounding_error(self, spread: Spread, row_squares: float) -> Spread:
        noise = max((_ROUNDING * self.point) ** 2, _CANCELLED**2 * row_squares)
        if not np.isfinite(spread.robust_variance):
            raise NoIntervalError("the losses are too large for their variance to be computed")
        if spread.variance > noise:
            return spread
        return replace(spread, variance=0.0, robust_variance=0.0, skew=0.0)


def jackknife_influence(whole: float, left_out: FloatArray, shares: FloatArray) -> FloatArray:
    """Each unit's influence, from a quantity's value without it."""
    if not np.isfinite(left_out).all():
        raise NoIntervalError("the metric is undefined when a single row or group is left out")
    return (whole - left_out) * (1 - shares)
