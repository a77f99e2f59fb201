"""Statistics that are smooth functions of column means."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.stats.metrics.known import Known, Possible
from geinfer.stats.metrics.statistic import Aggregate, Link, Padded, Statistic
from geinfer.stats.totals import InMemory, Partitioned

MeansFunction: TypeAlias = Callable[[AnyArray], AnyArray]
"""Maps means along the last axis to a value. It must accept complex input (see `gradient`)."""

_COMPLEX_STEP = 1e-30
_GRADIENT_CHUNK = 256


def gradient(function: MeansFunction, means: FloatArray) -> FloatArray:
    """Differentiate by a complex step, which is exact to rounding, so no metric needs calculus."""
    steps = _COMPLEX_STEP * np.where(means == 0, 1.0, np.abs(means))
    slopes = np.empty(len(means))
    for start in range(0, len(means), _GRADIENT_CHUNK):
        moved = np.arange(start, min(start + _GRADIENT_CHUNK, len(means)))
        points = np.tile(means.astype(np.complex128), (len(moved), 1))
        points[np.arange(len(moved)), moved] += 1j * steps[moved]
        with np.errstate(all="ignore"):
            slopes[moved] = function(points).imag / steps[moved]
    return slopes


@dataclass(frozen=True, eq=False)
class Formula:
    """How a statistic follows from the means of its columns. It holds no rows."""

    function: MeansFunction
    bounds: tuple[float, float]
    pseudo_rows: FloatArray | None = None
    """Possible rows, among which are those that would move the statistic most."""
    emphasis: FloatArray | None = None
    """Where rows count unequally whatever their weight: how much each column makes a row count."""
    own_interval: str | None = None
    row_bounds: tuple[float, float] | None = None
    """For the mean of one column, and only for that, the range of a row's value."""
    link: Link | None = None
    possible: Possible = field(default_factory=Possible)
    """Where the first column is a loss: rows that the sample may have missed."""

    @classmethod
    def of_mean(cls, bounds: tuple[float, float], link: Link | None = None) -> Self:
        """The mean of one column that lies within `bounds`, or `link` of that mean."""
        return cls(
            function=_first if link is None else lambda means: link(means[..., 0]),
            bounds=bounds if link is None else (float(link(bounds[0])), float(link(bounds[1]))),
            pseudo_rows=np.array(bounds, float)[:, None] if np.isfinite(bounds).all() else None,
            own_interval="bounded" if np.isfinite(bounds).all() else None,
            row_bounds=bounds,
            link=link,
        )

    def slopes(self, means: FloatArray) -> FloatArray:
        """The derivative in each mean."""
        return gradient(self.function, means)

    def from_sums(self, sums: FloatArray, offset: FloatArray | float = 0.0) -> FloatArray:
        """The statistic for each row of summed summands, whose columns were less `offset`."""
        with np.errstate(all="ignore"):
            return self.function(sums[:, 1:] / sums[:, :1] + offset)


class ColumnTotals(NamedTuple):
    """The weighted sum of each column. The other fields are for the mean of one column."""

    sums: FloatArray
    least: float = -np.inf
    most: float = np.inf
    ones: int | None = None
    """How many rows that count are 1; None unless the values can only be told to be 0 or 1."""

    @classmethod
    def of(cls, part: "FunctionOfMeans") -> "ColumnTotals":
        """The totals of one part."""
        sums, rows = part.sums(part.weights), part.row_values()
        if rows is None:
            return cls(sums)
        binary = part.formula.row_bounds == (0, 1) and is_binary(rows)
        ones = int(np.count_nonzero((part.weights > 0) & (rows > 0))) if binary else None
        return cls(sums, float(rows.min()), float(rows.max()), ones)

    @classmethod
    def merged(cls, parts: Sequence["ColumnTotals"]) -> "ColumnTotals":
        """The totals of all the parts together."""
        sums, least, most, ones = zip(*parts, strict=True)
        return cls(np.sum(sums, axis=0), min(least), max(most), None if None in ones else sum(ones))

    def means(self, sums: FloatArray, weight: float) -> FloatArray:
        """Rounding must not take the mean of equal values away from that value."""
        with np.errstate(all="ignore"):
            return np.clip(sums / weight, self.least, self.most)


@dataclass(frozen=True, eq=False)
class Means(Aggregate):
    """A formula of the weighted means of some columns, whose rows lie in one part or in many."""

    formula: Formula

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", self.formula.bounds)

    @property
    @abstractmethod
    def shards(self) -> Partitioned["FunctionOfMeans"]:
        """The rows of each part."""

    @property
    @abstractmethod
    def totals(self) -> ColumnTotals:
        """The totals of all the parts."""

    @cached_property
    def means(self) -> FloatArray:
        """The weighted mean of each column."""
        return self.totals.means(self.totals.sums, self.weight_totals.total)

    @cached_property
    def slopes(self) -> FloatArray:
        """The statistic's derivative in each mean."""
        return self.formula.slopes(self.means)

    def value(self) -> float:
        with np.errstate(all="ignore"):
            return float(self.formula.function(self.means))

    @property
    def own_interval(self) -> str | None:
        return self.formula.own_interval

    @property
    def link(self) -> Link | None:
        return self.formula.link

    def unlinked(self) -> Self:
        bounds = self.formula.row_bounds
        if bounds is None:
            return self
        return replace(self, formula=Formula.of_mean(bounds)).allowing(self.formula.possible)

    def allowing(self, possible: Possible) -> Self:
        """The same statistic, given that these rows are possible."""
        return replace(self, formula=replace(self.formula, possible=possible))

    def knowing(self, lowest: float, highest: float) -> Self:
        rows, possible = np.tile(self.means, (2, 1)), self.formula.possible
        rows[:, 0] = lowest, highest
        return self.allowing(possible._replace(rows=(*possible.rows, *rows)))

    def known(self) -> Known:
        possible = self.formula.possible
        down, up = self._moves(possible.rows)
        most = max(self._moves(possible.furthest)) if possible.furthest else math.inf
        return Known(down, up, possible.outlier, most, possible.source)

    def _moves(self, rows: Sequence[FloatArray]) -> tuple[float, float]:
        """How far down, and up, one more of these rows could move the statistic."""
        if not rows:
            return 0.0, 0.0
        padded = self.means + (np.array(rows) - self.means) / (self.weight_totals.effective + 1)
        with np.errstate(all="ignore"):
            moves = self.formula.function(padded) - self.value()
        return -float(np.nanmin(moves, initial=0)), float(np.nanmax(moves, initial=0))

    @property
    def binary(self) -> bool:
        return self.totals.ones is not None

    def n_ones(self) -> int:
        return self.totals.ones or 0

    @property
    def can_pad(self) -> bool:
        return self.formula.pseudo_rows is not None

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        rows, function = np.asarray(self.formula.pseudo_rows), self.formula.function
        total = self.weight_totals.total + weight
        means = self.means + (rows - self.means) * (weight / total)
        values = function(means)

        def with_row(index: np.intp) -> Padded:
            slopes = self.formula.slopes(means[index])
            own = dot(rows[index] - means[index], slopes)
            spread = self._weighted_squares(means[index], slopes) + weight * own**2
            return Padded(float(values[index]), spread / total**2)

        return with_row(np.nanargmin(values)), with_row(np.nanargmax(values))

    def scatter(self) -> float:
        return self._weighted_squares(self.means, self.slopes) / self.weight_totals.total**2

    def _weighted_squares(self, means: FloatArray, slopes: FloatArray) -> float:
        return sum(self.shards.map(partial(_weighted_squares, means, slopes)).gather("Variance"))


def _weighted_squares(means: FloatArray, slopes: FloatArray, part: "FunctionOfMeans") -> float:
    deviations = part.deviations(means, slopes)
    return dot(deviations * part.weights, deviations)


@dataclass(frozen=True, eq=False)
class FunctionOfMeans(Means, Statistic):
    """The rows of one part, which in memory are all the rows."""

    columns: Any
    """Rows by columns: an array, or a SciPy sparse array where most entries are zero."""
    weights: FloatArray
    row_keys: tuple[AnyArray, ...] = ()
    """Columns that determine `columns`."""

    @property
    def shards(self) -> Partitioned["FunctionOfMeans"]:
        return InMemory[FunctionOfMeans](self)

    @cached_property
    def totals(self) -> ColumnTotals:
        return ColumnTotals.of(self)

    def values(self, counts: IntArray) -> FloatArray:
        return self.from_sums(self.counted_sums(counts))

    def counted_sums(self, counts: IntArray) -> FloatArray:
        """The summed `summands` under each row of `counts`."""
        weights = counts * self.weights
        if isinstance(self.columns, np.ndarray):
            sums = np.einsum("bn,nk->bk", weights, self.columns)
        else:
            sums = weights @ self.columns
        return np.column_stack([weights.sum(axis=1), sums])

    def summands(self) -> FloatArray | None:
        if not isinstance(self.columns, np.ndarray):
            return None
        summands = np.empty((self.n, 1 + self.columns.shape[1]), order="F")
        summands[:, 0] = self.weights
        np.multiply(self.columns, self.weights[:, None], out=summands[:, 1:])
        return summands

    def from_sums(self, sums: FloatArray) -> FloatArray:
        return self.formula.from_sums(sums)

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        if counts is None:
            return self.influence_within(self.means, self.slopes, self.weight_totals.total)
        weights = self.weights * counts
        means = self.totals.means(self.sums(weights), weights.sum())
        slopes = self.formula.slopes(means)
        return replace(self, weights=weights).influence_within(means, slopes, weights.sum())

    def influence_within(self, means: FloatArray, slopes: FloatArray, weight: float) -> FloatArray:
        """These rows' influence on a whole that has these means, slopes and total weight."""
        influence = self.deviations(means, slopes)
        influence *= self.weights
        influence /= weight
        return influence

    def take(self, rows: IntArray) -> Self:
        keys = tuple(key[rows] for key in self.row_keys)
        return replace(self, columns=self.columns[rows], weights=self.weights[rows], row_keys=keys)

    def keys(self) -> list[AnyArray]:
        return [*self.row_keys, self.weights]

    def leverage(self) -> FloatArray:
        if self.formula.emphasis is None:
            return self.weights
        return np.asarray(self.weights * (self.columns @ self.formula.emphasis))

    def sums(self, weights: FloatArray) -> FloatArray:
        """The sum of each column under these weights."""
        if isinstance(self.columns, np.ndarray):
            return np.array([(column * weights).sum() for column in self.columns.T])
        return np.asarray(weights @ self.columns)

    def deviations(self, means: FloatArray, slopes: FloatArray) -> FloatArray:
        """How far each row lies from `means`, along `slopes`."""
        if isinstance(self.columns, np.ndarray):
            # Centring first keeps the digits that a large common offset would swamp.
            deviations: FloatArray = np.einsum("nk,k->n", self.columns - means, slopes)
        else:
            deviations = self.columns @ slopes - dot(means, slopes)
        return deviations


class Mean(FunctionOfMeans):
    """The mean of one column, or an increasing function of it, as RMSE is of the squared error.

    A rate such as precision is a mean too: the rows outside its denominator have no weight.
    """

    @classmethod
    def of(
        cls,
        rows: FloatArray,
        weights: FloatArray,
        bounds: tuple[float, float] = (-np.inf, np.inf),
        link: Link | None = None,
    ) -> Self:
        """The mean of `rows`, which lie within `bounds`."""
        return cls(Formula.of_mean(bounds, link), rows[:, None], weights)

    @property
    def rows(self) -> FloatArray:
        """The values that are averaged."""
        rows: FloatArray = self.columns[:, 0]
        return rows

    def row_values(self) -> FloatArray:
        return self.rows

    def keys(self) -> list[AnyArray]:
        return [self.rows, self.weights]


def worst_share(losses: FloatArray, weights: FloatArray) -> float | None:
    """The share of the total loss in the worst 1% of rows, and at least the worst one."""
    total = float((losses * weights).sum())
    if losses.min() < 0 or total <= 0:
        return None
    worst = np.argpartition(losses, -math.ceil(len(losses) / 100))[-math.ceil(len(losses) / 100) :]
    return min(float((losses[worst] * weights[worst]).sum()) / total, 1.0)


def is_binary(values: FloatArray) -> bool:
    """Whether every value is 0 or 1."""
    return bool(((values == 0) | (values == 1)).all())


def _first(means: AnyArray) -> AnyArray:
    return means[..., 0]
