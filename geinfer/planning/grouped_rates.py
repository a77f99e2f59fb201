"""The intervals that a rate will get from grouped rows, by seeded simulation.

With few errors no formula follows them: their variance and skew rest on a handful of groups.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainccinv, betaln

from geinfer.arrays import FloatArray
from geinfer.stats.intervals.hall import hall_reach
from geinfer.stats.intervals.method import Level

_RUNS = 4000
_MOST_COUNTS = 100
_EDGE = 1e-6


@dataclass(frozen=True)
class Groups:
    """Equal groups whose numbers of errors are beta-binomial."""

    size: int
    rate: float
    design_effect: float

    @cached_property
    def _errors(self) -> tuple[FloatArray, FloatArray]:
        """The numbers of errors that a group can have, large ones in bins, and their chances."""
        size, counts = self.size, np.arange(self.size + 1)
        icc = np.clip((self.design_effect - 1) / max(size - 1, 1), _EDGE, 1 - _EDGE)
        wrong, right = self.rate * (1 / icc - 1), (1 - self.rate) * (1 / icc - 1)
        logs = betaln(counts + wrong, size - counts + right) - betaln(counts + 1, size - counts + 1)
        chances = np.maximum(np.exp(logs - logs.max()), 1e-300)
        starts = np.unique(np.geomspace(1, size + 1, _MOST_COUNTS).round().astype(int)) - 1
        binned = np.add.reduceat(chances, starts)
        return np.add.reduceat(counts * chances, starts) / binned, binned / binned.sum()

    def ends(self, groups: int, tail: float) -> tuple[FloatArray, FloatArray]:
        """Korn and Graubard's ends, widened for skewness, on many test sets of so many groups."""
        errors, chances = self._errors
        drawn = np.random.default_rng(0).multinomial(groups, chances, _RUNS)
        rates = errors / self.size
        seen = drawn @ rates / groups
        influence = (rates - seen[:, None]) / groups
        squares, cubes = ((drawn * influence**power).sum(axis=1) for power in (2, 3))
        varied = np.count_nonzero(drawn, axis=1) > 1
        squares = np.where(varied, squares, 1.0)
        variance, skews = squares * groups / (groups - 1), cubes / squares**1.5 / 3
        quantile = Level(tail).quantile(groups - 1)
        rows = np.minimum(seen * (1 - seen) / variance, groups * self.size)
        rows = np.where(varied, rows * (Level(tail).quantile() / quantile) ** 2, groups)

        def upper(rate: FloatArray, skews: FloatArray) -> FloatArray:
            reach = np.array([hall_reach(quantile, skew) for skew in skews]) * varied
            exact = np.nan_to_num(betainccinv(rate * rows + 1, (1 - rate) * rows, tail), nan=1)
            return np.asarray(np.clip(rate + reach * np.sqrt(variance), exact, 1))

        return 1 - upper(1 - seen, -skews), upper(seen, skews)
