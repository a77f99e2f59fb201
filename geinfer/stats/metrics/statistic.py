"""A statistic: a metric bound to data."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.stats.metrics.weights import WeightTotals


class Padded(NamedTuple):
    """A statistic after one extreme pseudo-row has been added to its data."""

    value: float
    scatter: float


class Statistic(ABC):
    """A number computed from weighted rows. Designs and interval methods know nothing more."""

    weights: FloatArray
    """Each row's sampling weight; zero for a row that plays no part."""
    bounds: tuple[float, float]
    has_influence = True
    """False where influences can only be found by leaving rows out."""

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.weights)

    @cached_property
    def weight_totals(self) -> WeightTotals:
        """What interval methods need to know of the weights."""
        return WeightTotals.of(self.weights)

    @abstractmethod
    def value(self) -> float:
        """The statistic on the data as given; NaN where it is undefined."""

    @abstractmethod
    def values(self, counts: IntArray) -> FloatArray:
        """The statistic under each row of `counts`, which says how often each data row occurs."""

    @abstractmethod
    def influence(self, counts: IntArray | None = None) -> FloatArray:
        """Each row's weight times the derivative of the statistic in that weight.

        Influences sum to zero, and for independent rows their squares sum to the variance.
        """

    @abstractmethod
    def take(self, rows: IntArray) -> Self:
        """The same statistic on these rows, in this order."""

    @abstractmethod
    def keys(self) -> list[AnyArray]:
        """Columns such that rows that agree on all of them are interchangeable."""

    def leverage(self) -> FloatArray:
        """The share of the statistic that rests on each row, up to a common factor."""
        return self.weights

    def parts(self) -> IntArray | None:
        """Codes of the samples that a several-sample statistic compares, such as AUC's classes."""
        return None

    @property
    def can_pad(self) -> bool:
        """Whether the worst and the best possible rows are known."""
        return False

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        """The lowest and the highest that one more row of this weight could make the statistic."""
        raise TypeError(f"{type(self).__name__} has no extreme rows.")

    def trace(self) -> FloatArray:
        """A number for each row whose dependence over time resembles the statistic's."""
        return self.influence()

    def scatter(self) -> float:
        """The variance that the statistic would have if each unit of weight were a separate row."""
        influence = self.influence()
        per_weight = np.divide(
            influence, self.weights, out=np.zeros(self.n), where=self.weights > 0
        )
        return dot(influence, per_weight)

    def _weights_under(self, counts: IntArray | None) -> FloatArray:
        return self.weights if counts is None else self.weights * counts
