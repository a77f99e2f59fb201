"""A design: how the rows depend on each other."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
from scipy.special import stdtridf, stdtrit

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.stats.designs.draws import Draws
from geinfer.stats.metrics.statistic import Statistic

if TYPE_CHECKING:
    from geinfer.records.estimate import DesignName

_MATCHED_AT = 0.975
"""Degrees of freedom that stand for a combination of intervals give its width at this quantile."""


class NoIntervalError(Exception):
    """An interval can't honestly be given. The message is the reason, for the record's notes."""


@dataclass(frozen=True, kw_only=True)
class Spread:
    """What a design concludes from the influences of its units."""

    variance: float
    """The textbook variance."""
    df: float | None
    """Its degrees of freedom; None where the textbook uses the normal quantile."""
    robust_variance: float
    """The variance with small-sample corrections, for recommended intervals."""
    robust_df: float
    skew: float
    """The estimate's skewness over three: Hall's coefficient, and twice BCa's acceleration."""
    sure_units: float
    """How many independent units there are even if dependence within them is total."""


class Units(Protocol):
    """What interval methods know of a design."""

    @property
    def name(self) -> "DesignName": ...

    @property
    def n_units(self) -> int: ...

    @property
    def levels(self) -> tuple[int, ...]: ...


class Design(ABC):
    """Turns influences into a variance, and draws bootstrap counts. Both are by unit."""

    n_units: int
    unit: IntArray | None
    """Each row's unit; None where every row is its own."""

    @property
    @abstractmethod
    def name(self) -> "DesignName": ...

    @property
    @abstractmethod
    def stratified(self) -> bool: ...

    @property
    def levels(self) -> tuple[int, ...]:
        """How many rows, groups or times each of its factors has."""
        return (self.n_units,)

    @property
    def row_strata(self) -> IntArray | None:
        """Where the units are independent rows, how many each stratum has."""
        return None

    @abstractmethod
    def spread(self, influence: FloatArray, leverage: FloatArray) -> Spread:
        """The spread of an estimate, from each unit's influence and share of the estimate."""

    @abstractmethod
    def blocks(self, influence: FloatArray, leverage: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The same two for the nearly independent pieces into which the units fall."""

    @abstractmethod
    def draws(self, statistic: Statistic, seed: int) -> Draws:
        """The bootstrap scheme."""

    @abstractmethod
    def coarsened(self, n_units: int, seed: int) -> Self:
        """A design that is valid for the same rows and has about this many units."""

    def centred(self, influence: FloatArray) -> FloatArray:
        """Row influences, less what the design holds fixed and the units can't account for."""
        return influence

    def totals(self, rows: FloatArray) -> FloatArray:
        """Sum an array over the rows of each unit."""
        if self.unit is None:
            return rows
        if rows.ndim == 2:
            return np.column_stack([self.totals(column) for column in rows.T])
        return np.bincount(self.unit, rows, self.n_units).astype(np.float64, copy=False)

    def row_counts(self, counts: IntArray) -> IntArray:
        """Counts of units, along the last axis, as counts of their rows."""
        return counts if self.unit is None else np.take(counts, self.unit, axis=-1)


def centred_within(parts: IntArray | None, values: FloatArray) -> FloatArray:
    """The values less the mean of their part, if there are parts."""
    if parts is None:
        return values
    centred: FloatArray = values - (np.bincount(parts, values) / np.bincount(parts))[parts]
    return centred


def squared_reach(variance: float, df: float) -> float:
    """The square of half the width of the 95% t interval."""
    return variance * float(stdtrit(df, _MATCHED_AT)) ** 2


def df_reaching(squared: float, variance: float, within: tuple[float, float]) -> float:
    """The degrees of freedom, between two limits, that give a variance this `squared_reach`."""
    fewest, most = within
    if squared >= squared_reach(variance, fewest):
        return fewest
    if squared <= squared_reach(variance, most):
        return most
    return float(stdtridf(_MATCHED_AT, math.sqrt(squared / variance)))


def skew_of(centred: FloatArray) -> float:
    """A third of the skewness of a sum of independent terms, given their deviations."""
    size = float(max(centred.max(), -centred.min()))
    if size == 0:
        return 0.0
    scaled = centred / size
    squares = scaled * scaled
    return dot(squares, scaled) / math.pow(squares.sum(), 1.5) / 3


def effective_count(weights: FloatArray) -> float:
    """Kish's effective number of units."""
    return float(weights.sum()) ** 2 / dot(weights, weights)


def autocorrelation(centred: FloatArray) -> float:
    """The lag-1 autocorrelation of a series with mean zero; 0 for a constant one."""
    squares = dot(centred, centred)
    return dot(centred[1:], centred[:-1]) / squares if squares > 0 else 0.0
