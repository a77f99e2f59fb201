"""Statistics and samples whose independent units, rows or groups, lie in many partitions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from geinfer.arrays import FloatArray, IntArray, sort_order
from geinfer.options import Options
from geinfer.stats.designs.base import Spread
from geinfer.stats.designs.independent import ByStratum, Independent, spread_of, stratum_moments
from geinfer.stats.intervals.bootstrap import Scheme
from geinfer.stats.intervals.sample import BaseSample, Influences
from geinfer.stats.metrics.confusion import confusion_bias
from geinfer.stats.metrics.means import ColumnTotals, Formula, FunctionOfMeans, Means, is_binary
from geinfer.stats.metrics.statistic import Bias, Statistic
from geinfer.stats.totals import Partitioned, WeightTotals

if TYPE_CHECKING:
    from geinfer.records.estimate import DesignName

BINS = 2000
"""Of a sketch, for each partition. A quantile is off by at most one bin's share of the rows."""
_S = TypeVar("_S", bound=Statistic)


class Sketch(NamedTuple):
    """The distribution of the values that have weight, in bins that merge."""

    bins: FloatArray
    """In rising order of the first: a value from the middle, rows, weight and weighted sum."""
    least: float
    most: float
    binary: bool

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
        )

    @classmethod
    def merged(cls, parts: Sequence["Sketch"]) -> "Sketch":
        """All the partitions together."""
        bins, least, most, binary = zip(*parts, strict=True)
        every = np.hstack(bins)
        return cls(every[:, every[0].argsort()], min(least), max(most), all(binary))

    def quantiles(self, levels: Sequence[float] | FloatArray) -> FloatArray:
        """Values that occur, at about these weighted levels."""
        return np.quantile(self.bins[0], levels, weights=self.bins[2], method="inverted_cdf")

    def worst_share(self) -> float | None:
        """The share of the total in the largest 1% of rows."""
        _, rows, _, sums = np.cumsum(self.bins[:, ::-1], axis=1)
        if self.least < 0 or sums[-1] <= 0:
            return None
        return min(float(np.interp(math.ceil(rows[-1] / 100), rows, sums) / sums[-1]), 1.0)


class PartTotals(NamedTuple):
    """All that one pass learns of a partition."""

    formula: Formula
    n: int
    weights: WeightTotals
    columns: ColumnTotals
    sketch: Sketch | None
    """For the mean of one column."""

    @classmethod
    def of(cls, part: FunctionOfMeans) -> "PartTotals":
        """Look at one partition."""
        rows = part.row_values()
        sketch = None if rows is None else Sketch.of(rows, part.weights)
        return cls(part.formula, part.n, part.weight_totals, part.totals, sketch)

    @classmethod
    def merged(cls, parts: Sequence["PartTotals"]) -> "PartTotals":
        """All the partitions together."""
        formulas, n, weights, columns, sketches = zip(*parts, strict=True)
        sketch = None if sketches[0] is None else Sketch.merged(sketches)
        return cls(
            formulas[0], sum(n), WeightTotals.merged(weights), ColumnTotals.merged(columns), sketch
        )


@dataclass(frozen=True, eq=False)
class MergedMeans(Means):
    """A function of the means of all the partitions."""

    partitions: Partitioned[FunctionOfMeans]
    whole: PartTotals

    @property
    def n(self) -> int:
        return self.whole.n

    @property
    def weight_totals(self) -> WeightTotals:
        return self.whole.weights

    @property
    def shards(self) -> Partitioned[FunctionOfMeans]:
        return self.partitions

    @property
    def totals(self) -> ColumnTotals:
        return self.whole.columns

    @cached_property
    def bias(self) -> Bias:
        return Bias() if self.formula.row_bounds or self.own_interval else confusion_bias(self)


class Allotment(NamedTuple):
    """One partition's share of the bootstrap's draws."""

    counts: IntArray
    options: Options

    def scheme(self, statistic: _S) -> Scheme[_S]:
        """The draws of the partition's units."""
        ordered, design = (
            statistic.take(sort_order(statistic.keys())),
            Independent(np.array([statistic.n])),
        )
        scheme = Scheme.for_design(ordered, design, self.options.seed)
        draws: Any = scheme.draws
        return replace(scheme, draws=replace(draws, allotted=self.counts))


def allotments(sizes: Sequence[int], options: Options) -> list[Allotment]:
    """A multinomial shares each replicate's draws among the parts: the ordinary bootstrap."""
    generator, total = np.random.default_rng(options.seed), sum(sizes)
    counts = generator.multinomial(total, np.divide(sizes, total), options.n_resamples)
    seeds = generator.integers(2**63, size=len(sizes)).tolist()
    return [
        Allotment(own.copy(), replace(options, seed=seed, n_jobs=1, progress=False))
        for own, seed in zip(counts.T, seeds, strict=True)
    ]


class MergedUnits(NamedTuple):
    """Independent rows or groups, in one stratum."""

    name: "DesignName"
    n_units: int

    @property
    def levels(self) -> tuple[int, ...]:
        """The units of its one factor."""
        return (self.n_units,)


class MergedSample(BaseSample):
    """A sample whose design is `MergedUnits`."""

    @property
    def simple(self) -> bool:
        return self.design.name == "iid" and self.statistic.weight_totals.equal

    def _spread_of(self, units: Partitioned[Influences]) -> Spread:
        moments = stratum_moments(units.map(_one_stratum))
        return spread_of(moments, clustered=self.design.name == "clustered", stratified=False)


def _one_stratum(units: Influences) -> ByStratum:
    return [units]
