"""Independent units, which are rows or groups, sampled together or in strata."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.errors import InputError
from geinfer.stats.designs.base import Design, Spread
from geinfer.stats.designs.draws import Draws, UnitDraws
from geinfer.stats.designs.moments import Moments, spread_of
from geinfer.stats.metrics.statistic import Statistic
from geinfer.wording import counted

if TYPE_CHECKING:
    from geinfer.records.estimate import DesignName


@dataclass(frozen=True, eq=False)
class Independent(Design):
    """Units are numbered stratum by stratum. Without strata there is one."""

    sizes: IntArray
    """The number of units in each stratum."""
    unit: IntArray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_units", int(self.sizes.sum()))

    @classmethod
    def of_groups(cls, group: IntArray, strata: IntArray | None) -> Self:
        """The design whose units are these groups of rows."""
        stratum_of = np.zeros(int(group.max()) + 1, dtype=np.int64)
        if strata is None:
            return cls(np.array([len(stratum_of)]), group)
        stratum_of[group] = strata
        if split := len(np.unique(group[stratum_of[group] != strata])):
            raise InputError(
                f"{counted(split, 'group')} of {len(stratum_of):,} have rows in more than one "
                "stratum, so the strata were not sampled separately. Leave out strata=, or, if "
                "the group labels restart in each stratum, make them unique."
            )
        number = np.argsort(np.argsort(stratum_of, kind="stable"))
        return cls(np.bincount(stratum_of), number[group])

    @property
    def name(self) -> "DesignName":
        return "iid" if self.unit is None else "clustered"

    @property
    def stratified(self) -> bool:
        return len(self.sizes) > 1

    def spread(self, influence: FloatArray, leverage: FloatArray) -> Spread:
        edges = np.cumsum(self.sizes)[:-1]
        strata = [
            Moments.of(influences - influences.mean(), shares)
            for influences, shares in zip(
                np.split(influence, edges), np.split(leverage, edges), strict=True
            )
            if shares.any()
        ]
        return spread_of(strata, clustered=self.unit is not None, stratified=self.stratified)

    def draws(self, statistic: Statistic, seed: int) -> Draws:
        return UnitDraws(self.sizes, seed)

    def coarsened(self, n_units: int, seed: int) -> Self:
        generator = np.random.default_rng(seed)
        sizes = np.minimum(self.sizes, np.maximum(self.sizes * n_units // self.n_units, 20))
        merged = np.concatenate(
            [
                end - parts + generator.permutation(size) % parts
                for size, parts, end in zip(self.sizes, sizes, np.cumsum(sizes), strict=True)
            ]
        )
        return type(self)(sizes, self.row_counts(merged))
