"""A sample whose independent units, which are rows or groups, stay in their partitions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.distributed.parts import Parts
from geinfer.options import Options
from geinfer.stats.designs.base import Spread
from geinfer.stats.designs.independent import Independent, Moments, spread_of
from geinfer.stats.intervals.bootstrap import Replicates, Scheme
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.statistic import Statistic

Influences: TypeAlias = Sequence[tuple[FloatArray, FloatArray]]
"""For each stratum: some units' influences, and their shares of the stratum's leverage."""


class Allotment(NamedTuple):
    """One part's share of the bootstrap's draws."""

    counts: IntArray
    options: Options

    def scheme(self, statistic: Statistic) -> Scheme:
        """The draws of the part's rows."""
        scheme = Scheme.of(Sample.of(statistic, seed=self.options.seed))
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


def design_of(n_units: int, *, grouped: bool) -> Independent:
    """The design, as far as its name and size go."""
    return Independent(np.array([n_units]), np.empty(0, dtype=np.intp) if grouped else None)


@dataclass(frozen=True, kw_only=True, eq=False)
class PooledSample(Sample, ABC):
    """Answers what interval methods ask of a `Sample`, by passes over the partitions."""

    units: Parts[Any]
    notes: tuple[str, ...] = ()

    @abstractmethod
    def _influences(self) -> Callable[[Any], Influences]:
        """A function of one part of `units`."""

    @abstractmethod
    def _grouped_row_squares(self) -> float: ...

    @abstractmethod
    def replicates(self, options: Options) -> Replicates:
        """The bootstrap."""

    @property
    def grouped(self) -> bool:
        """Whether the units are groups."""
        return self.design.name == "clustered"

    @cached_property
    def simple(self) -> bool:
        return not self.grouped and self.statistic.weight_totals.equal

    @cached_property
    def spread(self) -> Spread:
        strata = self._measured[0]
        if len(strata) > 1:
            self._require_two_of_each(np.array([each.n for each in strata]))
        spread = spread_of(strata, clustered=self.grouped, stratified=len(strata) > 1)
        return self._without_rounding_error(spread, self.row_squares)

    @cached_property
    def row_squares(self) -> float:
        if self.grouped:
            return self._grouped_row_squares()
        return sum(each.squares for each in self._measured[0])

    def extreme_influences(self) -> tuple[float, float]:
        return self._measured[1]

    @cached_property
    def _measured(self) -> tuple[list[Moments], tuple[float, float]]:
        return measured(self.units.map(self._influences()))


def measured(
    parts: Parts[Influences], mean: float = 0
) -> tuple[list[Moments], tuple[float, float]]:
    """Each stratum's moments about `mean`, and the least and the greatest influence."""
    moments, lows, highs = zip(*parts.map(partial(_measure, mean)).gather("Variance"), strict=True)
    return [Moments.merged(each) for each in zip(*moments, strict=True)], (min(lows), max(highs))


def _measure(mean: float, strata: Influences) -> tuple[list[Moments], float, float]:
    return (
        [Moments.of(influence - mean, shares, 1.0) for influence, shares in strata],
        min(float(influence.min(initial=np.inf)) for influence, _ in strata),
        max(float(influence.max(initial=-np.inf)) for influence, _ in strata),
    )
