"""What is known of a set of weights, in a form that merges across parts of the data."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, dot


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
        """Whether the rows that count all count the same."""
        return self.least == self.most

    @property
    def effective(self) -> float:
        """Kish's effective number of rows."""
        return self.total**2 / self.squares
