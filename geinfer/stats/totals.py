"""Totals that merge across parts of the data. Data in memory is the case of one part.

A total has `of`, which looks at one part, and `merged`. Code that needs one maps `of` over
something `Partitioned`, and so serves an array and a cluster alike.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from geinfer.arrays import FloatArray, dot

_T = TypeVar("_T")
_R = TypeVar("_R")


class Partitioned(Protocol[_T]):
    """One value for each part of the data. `distributed.parts.Parts` is the other kind."""

    def map(self, function: Callable[[_T], _R]) -> "Partitioned[Any]":
        """Apply a function to each part."""

    def gather(self, label: str) -> list[_T]:
        """Bring every part, which must be small, here. `label` is for a progress bar."""


@dataclass(frozen=True)
class InMemory(Generic[_T]):
    """Data that is all in one part."""

    whole: _T

    def map(self, function: Callable[[_T], _R]) -> "InMemory[_R]":
        return InMemory(function(self.whole))

    def gather(self, label: str) -> list[_T]:
        return [self.whole]


class WeightTotals(NamedTuple):
    """`least` and `most` are among the weights above zero, which number `used`."""

    used: int
    total: float
    squares: float
    least: float
    most: float

    @classmethod
    def of(cls, weights: FloatArray) -> "WeightTotals":
        """The totals of these weights, of which there may be none."""
        used = weights > 0
        return cls(
            int(np.count_nonzero(used)),
            float(weights.sum()),
            dot(weights, weights),
            float((weights if used.all() else weights[used]).min(initial=np.inf)),
            float(weights.max(initial=0)),
        )

    @classmethod
    def merged(cls, parts: Iterable["WeightTotals"]) -> "WeightTotals":
        """The totals of all the parts together."""
        used, total, squares, least, most = zip(*parts, strict=True)
        return cls(sum(used), sum(total), sum(squares), min(least), max(most))

    @property
    def equal(self) -> bool:
        """Whether the rows that count all count the same, but for rounding."""
        return math.isclose(self.least, self.most, rel_tol=1e-12)

    @property
    def effective(self) -> float:
        """Kish's effective number of rows."""
        return self.total**2 / self.squares
