"""Statistics that are smooth functions of column means."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.stats.metrics.statistic import Link, Padded, Statistic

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
class FunctionOfMeans(Statistic):
    """A function of the weighted means of some columns. Its sums merge across parts of the data."""

    columns: Any
    """Rows by columns: an array, or a SciPy sparse array where most entries are zero."""
    function: MeansFunction
    weights: FloatArray
    bounds: tuple[float, float]
    row_keys: tuple[AnyArray, ...]
    """Columns that determine `columns`."""
    pseudo_rows: FloatArray | None = None
    """Possible rows, among which are those that would move the statistic most."""
    emphasis: FloatArray | None = None
    """Where rows count unequally whatever their weight: how much each column makes a row count."""

    @cached_property
    def means(self) -> FloatArray:
        """The weighted mean of each column."""
        return self._means(self.weights)

    def value(self) -> float:
        with np.errstate(all="ignore"):
            return float(self.function(self.means))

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
        """The weight and the weighted columns, by row; None where they are too wide to hold."""
        if not isinstance(self.columns, np.ndarray):
            return None
        summands = np.empty((self.n, 1 + self.columns.shape[1]), order="F")
        summands[:, 0] = self.weights
        np.multiply(self.columns, self.weights[:, None], out=summands[:, 1:])
        return summands

    def from_sums(self, sums: FloatArray) -> FloatArray:
        """The statistic for each row of summed `summands`."""
        with np.errstate(all="ignore"):
            return self.function(sums[:, 1:] / sums[:, :1])

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        weights = self._weights_under(counts)
        means = self.means if counts is None else self._means(weights)
        influence = self.deviations(means, gradient(self.function, means))
        influence *= weights
        influence /= weights.sum()
        return influence

    def take(self, rows: IntArray) -> Self:
        keys = tuple(key[rows] for key in self.row_keys)
        return replace(self, columns=self.columns[rows], weights=self.weights[rows], row_keys=keys)

    def keys(self) -> list[AnyArray]:
        return [*self.row_keys, self.weights]

    def leverage(self) -> FloatArray:
        if self.emphasis is None:
            return self.weights
        return np.asarray(self.weights * (self.columns @ self.emphasis))

    @property
    def can_pad(self) -> bool:
        return self.pseudo_rows is not None

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        rows = np.asarray(self.pseudo_rows)
        total = self.weight_totals.total + weight
        means = self.means + (rows - self.means) * (weight / total)
        values = self.function(means)

        def with_row(index: np.intp) -> Padded:
            slopes = gradient(self.function, means[index])
            own = dot(rows[index] - means[index], slopes)
            spread = self.weighted_squares(means[index], slopes) + weight * own**2
            return Padded(float(values[index]), spread / total**2)

        return with_row(np.nanargmin(values)), with_row(np.nanargmax(values))

    def weighted_squares(self, means: FloatArray, slopes: FloatArray) -> float:
        """The weighted sum of the squared `deviations`."""
        deviations = self.deviations(means, slopes)
        return dot(deviations * self.weights, deviations)

    def sums(self, weights: FloatArray) -> FloatArray:
        """The sum of each column under these weights."""
        if isinstance(self.columns, np.ndarray):
            return np.array([(column * weights).sum() for column in self.columns.T])
        return np.asarray(weights @ self.columns)

    def _means(self, weights: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            means: FloatArray = self.sums(weights) / weights.sum()
        return means

    def deviations(self, means: FloatArray, slopes: FloatArray) -> FloatArray:
        """How far each row lies from `means`, along `slopes`."""
        if isinstance(self.columns, np.ndarray):
            # Centring first keeps the digits that a large common offset would swamp.
            deviations: FloatArray = np.einsum("nk,k->n", self.columns - means, slopes)
        else:
            deviations = self.columns @ slopes - dot(means, slopes)
        return deviations


@dataclass(frozen=True, eq=False)
class Mean(FunctionOfMeans):
    """The mean of one column, or an increasing function of it, as RMSE is of the squared error.

    A rate such as precision is a mean too: the rows outside its denominator have no weight.
    """

    link: Link | None = None
    row_bounds: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def of(
        cls,
        rows: FloatArray,
        weights: FloatArray,
        bounds: tuple[float, float] = (-np.inf, np.inf),
        link: Link | None = None,
    ) -> Self:
        """The mean of `rows`, which lie within `bounds`."""
        return cls(
            columns=rows[:, None],
            function=_first if link is None else lambda means: link(means[..., 0]),
            weights=weights,
            bounds=bounds if link is None else (float(link(bounds[0])), float(link(bounds[1]))),
            row_keys=(),
            pseudo_rows=np.array(bounds, float)[:, None] if np.isfinite(bounds).all() else None,
            link=link,
            row_bounds=bounds,
        )

    @property
    def rows(self) -> FloatArray:
        """The values that are averaged."""
        rows: FloatArray = self.columns[:, 0]
        return rows

    @cached_property
    def binary(self) -> bool:
        """Whether the values can only be told to be 0 or 1."""
        return self.row_bounds == (0, 1) and is_binary(self.rows)

    def n_ones(self) -> int:
        """Of binary values, how many that count are 1."""
        return int(np.count_nonzero((self.weights > 0) & (self.rows > 0)))

    def worst_share(self) -> float | None:
        """The share of the total in the largest 1% of rows."""
        return worst_share(self.rows, self.weights)

    def row_values(self) -> FloatArray:
        return self.rows

    def unlinked(self) -> Self:
        """The plain mean that this statistic is a function of."""
        return self.of(self.rows, self.weights, self.row_bounds)

    def keys(self) -> list[AnyArray]:
        return [self.rows, self.weights]

    def _means(self, weights: FloatArray) -> FloatArray:
        # Rounding must not take the mean of equal values away from that value.
        return np.clip(super()._means(weights), self.rows.min(), self.rows.max())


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
