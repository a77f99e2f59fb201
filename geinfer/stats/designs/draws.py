"""Bootstrap schemes. A batch's draws depend on the seed and its replicates' numbers alone."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.stats.splitmix import BLOCK, few_counts

_COUNTS_PER_BATCH = 1 << 20
_MOST_REPLICATES_PER_BATCH = 500
_FEW_UNITS = 1000
MANY_COLUMNS = 16
"""From this many, the loops of `columns` repay the time to load them."""
_BATCHES_WITHOUT_NUMBA = 60
"""NumPy gives few units the same counts, more slowly; this many batches cost as much as numba."""
_batches_of_few = itertools.count()


class Draws(ABC):
    """Counts of how often each unit is drawn in each replicate."""

    seed: int
    allotted: IntArray | None = None
    """For units that are one part of a sample: how many draws fall to them in each replicate."""

    @property
    @abstractmethod
    def n_units(self) -> int: ...

    @property
    def signature(self) -> Hashable:
        """Equal for two schemes only if they give the same counts."""
        return self

    @abstractmethod
    def counts(self, replicates: range) -> IntArray:
        """Replicates by units."""

    def sums(self, columns: FloatArray, replicates: range) -> FloatArray:
        """The column sums of each replicate, where `columns` is units by columns."""
        return counted_sums(self.counts(replicates), columns)

    def replicates_per_sum(self) -> int:
        """How many replicates to ask `sums` for at a time."""
        return batch_size(self.n_units)

    def by_stratum(self, batches: Sequence[range]) -> Sequence["StratumDraws"]:
        """The counts of these batches, to be read a stratum at a time, where that can be done."""
        return ()

    def _generator(self, replicates: range) -> np.random.Generator:
        return np.random.default_rng([self.seed, replicates.start])

    def _multinomials(self, strata: list[IntArray], replicates: range) -> IntArray:
        """Share each stratum's draws among its parts, in proportion to their sizes."""
        generator = self._generator(replicates)
        allotted = None if self.allotted is None else self.allotted[replicates]
        drawn = [
            generator.multinomial(
                each.sum() if allotted is None else allotted, each / each.sum(), len(replicates)
            )
            for each in strata
        ]
        return np.concatenate(drawn, axis=1)


def counted_sums(counts: IntArray, columns: FloatArray) -> FloatArray:
    """The sum of each column under each row of `counts`."""
    if columns.shape[1] < MANY_COLUMNS:
        return np.asarray(np.einsum("bn,nk->bk", counts, columns))
    from geinfer.stats.designs.columns import product

    return product(np.ascontiguousarray(counts, np.int32), np.ascontiguousarray(columns.T))


def batch_size(n: int, most: int = _MOST_REPLICATES_PER_BATCH) -> int:
    """How many replicates' counts of `n` rows can be held at once, in bounded memory."""
    return min(max(_COUNTS_PER_BATCH // n, 1), most)


@dataclass(frozen=True, eq=False)
class UnitDraws(Draws):
    """Units drawn with replacement within each stratum.

    A multinomial shares the draws among the blocks, and they are uniform within each. That is
    exactly the ordinary bootstrap.
    """

    sizes: IntArray
    seed: int
    allotted: IntArray | None = None

    @property
    def n_units(self) -> int:
        return int(self.sizes.sum())

    @property
    def signature(self) -> Hashable:
        return ("units", self.sizes.tobytes(), self.seed) if self.allotted is None else self

    def counts(self, replicates: range) -> IntArray:
        if self._are_few and next(_batches_of_few) < _BATCHES_WITHOUT_NUMBA:
            return few_counts(self._key, replicates, self.n_units)
        from geinfer.stats.kernels import drawn_counts

        return drawn_counts(self._key, replicates.start, self._lengths, self._totals(replicates), 0)

    def sums(self, columns: FloatArray, replicates: range) -> FloatArray:
        if self._are_few or columns.shape[1] >= MANY_COLUMNS:
            return super().sums(columns, replicates)
        from geinfer.stats.kernels import drawn_sums

        by_column = np.ascontiguousarray(columns.T)
        totals = self._totals(replicates)
        return drawn_sums(self._key, replicates.start, self._lengths, totals, by_column)

    def replicates_per_sum(self) -> int:
        # Counts are kept only for many columns, which outweigh them, so a batch may be longer.
        return max(batch_size(self.n_units), 25)

    def by_stratum(self, batches: Sequence[range]) -> Sequence["StratumDraws"]:
        if self.allotted is not None:
            return ()
        # A stratum of one block gets all its draws, and uses up no random numbers.
        split = [blocks for blocks in self._blocks if len(blocks) > 1]
        shared = np.vstack([self._multinomials(split, each) for each in batches]) if split else None
        strata, unit, block, column = [], 0, 0, 0
        for blocks, size in zip(self._blocks, self.sizes.tolist(), strict=True):
            totals = None
            if shared is not None and len(blocks) > 1:
                totals, column = shared[:, column : column + len(blocks)], column + len(blocks)
            strata.append(StratumDraws(range(unit, unit + size), self._key, block, blocks, totals))
            unit, block = unit + size, block + len(blocks)
        return strata

    @property
    def _are_few(self) -> bool:
        return self.allotted is None and len(self.sizes) == 1 and self.n_units <= _FEW_UNITS

    @cached_property
    def _key(self) -> np.uint64:
        return np.uint64(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0])

    @cached_property
    def _blocks(self) -> list[IntArray]:
        return [np.minimum(np.arange(size, 0, -BLOCK), BLOCK) for size in self.sizes.tolist()]

    @cached_property
    def _lengths(self) -> IntArray:
        return np.concatenate(self._blocks)

    def _totals(self, replicates: range) -> IntArray:
        if self.allotted is None and self.sizes.max() <= BLOCK:
            return np.tile(self._lengths, (len(replicates), 1))
        return self._multinomials(self._blocks, replicates)


class StratumDraws(NamedTuple):
    """One stratum's part of `UnitDraws`."""

    units: range
    key: np.uint64
    first_block: int
    lengths: IntArray
    totals: IntArray | None
    """Replicates by blocks, if it has several: how many draws fall to each."""

    def counts(self, replicates: range) -> IntArray:
        """Replicates by the stratum's own units."""
        from geinfer.stats.kernels import drawn_counts

        if self.totals is None:
            totals = np.full((len(replicates), 1), len(self.units))
        else:
            totals = self.totals[replicates]
        return drawn_counts(self.key, replicates.start, self.lengths, totals, self.first_block)


@dataclass(frozen=True, eq=False)
class KindDraws(Draws):
    """The same bootstrap where rows come in few kinds: a multinomial over the kinds."""

    frequencies: list[IntArray]
    """For each stratum, the number of rows of each kind."""
    seed: int
    allotted: IntArray | None = None

    @property
    def n_units(self) -> int:
        return sum(map(len, self.frequencies))

    def counts(self, replicates: range) -> IntArray:
        return self._multinomials(self.frequencies, replicates)


@dataclass(frozen=True, eq=False)
class CircularBlockDraws(Draws):
    """Runs of consecutive units, from anywhere on the circle that joins the last to the first."""

    length: int
    block: int
    seed: int

    @property
    def n_units(self) -> int:
        return self.length

    @property
    def signature(self) -> Hashable:
        return "blocks", self.length, self.block, self.seed

    def counts(self, replicates: range) -> IntArray:
        from geinfer.stats.kernels import run_counts

        shape = (len(replicates), -(-self.length // self.block))
        starts = self._generator(replicates).integers(self.length, size=shape)
        return run_counts(starts, self.length, self.block)


@dataclass(frozen=True, eq=False)
class CrossedDraws(Draws):
    """Owen's pigeonhole bootstrap: the factors are drawn apart, and their counts multiply."""

    factors: Sequence[Draws]
    levels: Sequence[IntArray]
    """For each factor, each cell's level."""
    seed: int

    @property
    def n_units(self) -> int:
        return len(self.levels[0])

    @property
    def signature(self) -> Hashable:
        pairs = zip(self.factors, self.levels, strict=True)
        return tuple((each.signature, at.tobytes()) for each, at in pairs)

    def counts(self, replicates: range) -> IntArray:
        pairs = zip(self.factors, self.levels, strict=True)
        return reduce(np.multiply, (each.counts(replicates).take(at, axis=1) for each, at in pairs))
