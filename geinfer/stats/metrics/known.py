"""What is known, from outside a sample, of the rows that it may have missed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.notes import Fact
from geinfer.wording import counted

# A residual 11 times the usual one, in mean deviations of a loss that grows as it does, or as its
# square.
LINEAR_OUTLIER = 11.0
SQUARED_OUTLIER = 120.0
ENOUGH_LABELS = 500
"""So many training labels would almost surely show outliers that make up 1% of the rows."""
_COMMON_WITHIN = 1.5


@dataclass(frozen=True, kw_only=True)
class TrainingExtreme(Fact):
    """The training label that would cost most, were it among the test rows."""

    label: float
    row: int
    count: int
    """Of the training labels."""

    def __str__(self) -> str:
        return (
            f"The interval allows for a label like {self.label:.6g}, the most extreme of "
            f"{counted(self.count, 'training label')} (row {self.row:,}, counting from 0). If that "
            "label is a mistake, correct it, and the interval will narrow."
        )


class Predictions(NamedTuple):
    """The range and the moments of numeric predictions. Those of the parts of the data merge."""

    n: int
    mean: float
    variance: float
    least: float
    most: float

    @classmethod
    def of(cls, values: FloatArray) -> "Predictions":
        """Look at one part."""
        found = values.mean(), values.var(), values.min(), values.max()
        return cls(len(values), *map(float, found))

    @classmethod
    def merged(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """All the parts together."""
        n, means, variances, least, most = np.array(parts).T
        mean = float(np.average(means, weights=n))
        variance = float(np.average(variances + (means - mean) ** 2, weights=n))
        return cls(int(n.sum()), mean, variance, float(least.min()), float(most.max()))

    def towards(self, side: int) -> tuple[float, float]:
        """The most extreme prediction on one side, and one that a fair share of rows go beyond."""
        common = self.mean + side * _COMMON_WITHIN * math.sqrt(self.variance)
        return self.most if side > 0 else self.least, min(max(common, self.least), self.most)


class Possible(NamedTuple):
    """Rows that a function of means may have missed, each as its columns."""

    rows: tuple[FloatArray, ...] = ()
    furthest: tuple[FloatArray, ...] = ()
    """The worst rows that could be at all common, where enough training labels show that."""
    outlier: float = SQUARED_OUTLIER
    source: TrainingExtreme | None = None


class Known(NamedTuple):
    """How far one more row could move a statistic."""

    down: float = 0.0
    up: float = 0.0
    """`down` and `up` are for rows that are known to be possible."""
    outlier: float = SQUARED_OUTLIER
    """The row that a cautious interval assumes, in mean deviations of a row."""
    most: float = math.inf
    """The furthest that the training labels let that row move the statistic."""
    source: TrainingExtreme | None = None

    @classmethod
    def of_sum(cls, terms: Sequence[tuple[float, "Known"]]) -> "Known":
        """For a weighted sum. One row moves both terms of a difference, so that isn't known."""
        outlier = max(known.outlier for _, known in terms)
        if any(factor < 0 for factor, _ in terms):
            return cls(outlier=outlier)
        down, up, most = (
            max(factor * getattr(known, field) for factor, known in terms if factor)
            for field in ("down", "up", "most")
        )
        return cls(down, up, outlier, most, terms[0][1].source)
