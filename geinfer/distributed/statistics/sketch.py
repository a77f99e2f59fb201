"""The distribution of per-row values, in bins that merge across partitions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.records.rows import QUANTILE_LEVELS, LossDistribution
from geinfer.stats.metrics.means import is_binary

BINS = 2000
"""For each partition. A quantile is off by at most one bin's share of the rows."""


class Sketch(NamedTuple):
    """Of the rows that have weight."""

    bins: FloatArray
    """In rising order of the first: a value from the middle, rows, weight and weighted sum."""
    least: float
    most: float
    binary: bool
    n_positive: int

    @classmethod
    def of(cls, values: FloatArray, weights: FloatArray) -> "Sketch":
        """Look at one partition."""
        order = np.argsort(values)
        order = order[weights[order] > 0]
        values, weights, n = values[order], weights[order], len(order)
        starts = np.arange(min(BINS, n)) * n // max(min(BINS, n), 1)
        rows = np.diff(starts, append=n)
        sums = (np.add.reduceat(each, starts) for each in (weights, weights * values))
        return cls(
            np.array([values[starts + rows // 2], rows, *sums]),
            float(values.min(initial=np.inf)),
            float(values.max(initial=-np.inf)),
            is_binary(values),
            int(np.count_nonzero(values > 0)),
        )

    @classmethod
    def merged(cls, parts: Sequence["Sketch"]) -> "Sketch":
        """All the partitions together."""
        bins, least, most, binary, n_positive = zip(*parts, strict=True)
        every = np.hstack(bins)
        return cls(
            every[:, every[0].argsort()], min(least), max(most), all(binary), sum(n_positive)
        )

    def quantiles(self, levels: Sequence[float] | FloatArray) -> FloatArray:
        """Values that occur, at about these weighted levels."""
        return np.quantile(self.bins[0], levels, weights=self.bins[2], method="inverted_cdf")

    def worst_share(self) -> float | None:
        """The share of the total in the largest 1% of rows."""
        _, rows, _, sums = np.cumsum(self.bins[:, ::-1], axis=1)
        if self.least < 0 or sums[-1] <= 0:
            return None
        return min(float(np.interp(math.ceil(rows[-1] / 100), rows, sums) / sums[-1]), 1.0)

    def distribution(self, mean: float, sd: float | None, *, is_score: bool) -> LossDistribution:
        """The description for the record."""
        quantiles = [self.least, *self.quantiles(QUANTILE_LEVELS[1:-1]).tolist(), self.most]
        return LossDistribution(
            mean=mean,
            sd=sd,
            quantiles={f"{q:g}": x for q, x in zip(QUANTILE_LEVELS, quantiles, strict=True)},
            worst_1_percent_share=None if is_score else self.worst_share(),
            binary=self.binary,
        )
