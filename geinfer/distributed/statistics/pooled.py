"""A function of means whose rows stay in their partitions."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.distributed.parts import Parts
from geinfer.distributed.statistics.sketch import Sketch
from geinfer.stats.metrics.means import FunctionOfMeans, Mean, gradient
from geinfer.stats.metrics.regression import ExplainedShare
from geinfer.stats.totals import WeightTotals


class Totals(NamedTuple):
    """All that is known of some rows without another pass."""

    like: FunctionOfMeans
    """The statistic on one of them."""
    n: int
    weights: WeightTotals
    sums: FloatArray
    sketch: Sketch | None
    """Of the values of a `Mean`."""

    @classmethod
    def of(cls, statistic: FunctionOfMeans) -> "Totals":
        """Look at one partition."""
        weights = statistic.weights
        sketch = Sketch.of(statistic.rows, weights) if isinstance(statistic, Mean) else None
        like = statistic.take(np.arange(1))
        return cls(like, statistic.n, statistic.weight_totals, statistic.sums(weights), sketch)

    @classmethod
    def merged(cls, parts: Sequence["Totals"]) -> "Totals":
        """All the partitions together."""
        sketches = [part.sketch for part in parts if part.sketch is not None]
        return cls(
            parts[0].like,
            sum(part.n for part in parts),
            WeightTotals.merged(part.weights for part in parts),
            np.sum([part.sums for part in parts], axis=0),
            Sketch.merged(sketches) if sketches else None,
        )


class Pooled(FunctionOfMeans):
    """Has the function and bounds of its partitions' statistics, and the means of them all."""

    shards: Parts[FunctionOfMeans]
    totals: Totals

    def __init__(self, shards: Parts[FunctionOfMeans], totals: Totals) -> None:
        means = totals.sums / totals.weights.total
        if totals.sketch is not None:
            means = np.clip(means, totals.sketch.least, totals.sketch.most)
        vars(self).update({f.name: getattr(totals.like, f.name) for f in fields(totals.like)})
        vars(self).update(shards=shards, totals=totals, means=means, weight_totals=totals.weights)

    @property
    def n(self) -> int:
        return self.totals.n

    @property
    def slopes(self) -> FloatArray:
        """The derivative in each mean."""
        return gradient(self.function, self.means)

    def weighted_squares(self, means: FloatArray, slopes: FloatArray, power: int = 1) -> float:
        return sum(self.shards.map(partial(_squares, means, slopes, power)).gather("Variance"))

    def scatter(self) -> float:
        return self.weighted_squares(self.means, self.slopes) / self.weight_totals.total**2


class PooledMean(Pooled, Mean):
    """A pooled `Mean`."""

    @property
    def sketch(self) -> Sketch:
        """The distribution of its values."""
        assert self.totals.sketch is not None
        return self.totals.sketch

    @property
    def binary(self) -> bool:
        return self.row_bounds == (0, 1) and self.sketch.binary

    def n_ones(self) -> int:
        return self.sketch.n_positive

    def worst_share(self) -> float | None:
        return self.sketch.worst_share()

    def unlinked(self) -> Self:
        assert isinstance(self.totals.like, Mean)
        return type(self)(self.shards, self.totals._replace(like=self.totals.like.unlinked()))


class _PooledShare(Pooled, ExplainedShare):
    pass


def pooled(shards: Parts[FunctionOfMeans], totals: Totals) -> Pooled:
    """The statistic, of the kind by which interval methods know it."""
    if isinstance(totals.like, Mean):
        return PooledMean(shards, totals)
    return (_PooledShare if isinstance(totals.like, ExplainedShare) else Pooled)(shards, totals)


def _squares(means: FloatArray, slopes: FloatArray, power: int, shard: FunctionOfMeans) -> float:
    deviations = shard.deviations(means, slopes)
    return dot(deviations * shard.weights**power, deviations)
