"""One unseen extreme unit, which every open-ended interval allows for.

A truth that lies d beyond the point implies units that the sample missed. If each would move the
estimate by `step`, they add step * d to its variance, and the interval holds every d that is within
reach under that variance. The samples that miss look the safest, so the step is never zero.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.stats.intervals.method import Level

# The step, in most extreme units seen: always, and at most this much more for a heavy tail.
_LEAST_STEP = 0.75
_HEAVY_STEP = 12.0


class Extremes(NamedTuple):
    """The two tails of some units' influences. Those of the parts of the data merge."""

    n: int
    lowest: FloatArray
    """The most extreme first, as in `highest`."""
    highest: FloatArray
    down: float
    up: float
    """`down` and `up` are the furthest that a unit, of at most the typical share, moves it."""
    total_size: float

    @classmethod
    def of(
        cls,
        influence: FloatArray,
        shares: FloatArray | None = None,
        *,
        typical: float | None = None,
        among: int | None = None,
    ) -> "Extremes":
        """From centred influences. For a part, give the whole's Kish share and number of units."""
        moves = influence
        if shares is not None:
            if not (used := shares > 0).all():
                influence, shares = influence[used], shares[used]
            typical = float((shares**2).sum() / shares.sum()) if typical is None else typical
            moves = influence * np.minimum(typical / shares, 1)
        ordered, kept = np.sort(influence), tail_length(among or len(influence))
        return cls(
            len(influence),
            ordered[:kept].copy(),
            ordered[::-1][:kept].copy(),
            -float(moves.min(initial=0)),
            float(moves.max(initial=0)),
            float(np.abs(influence).sum()),
        )

    @classmethod
    def merged(cls, parts: Sequence["Extremes"]) -> "Extremes":
        """The tails of all the parts together."""
        n, lowest, highest, down, up, sizes = zip(*parts, strict=True)
        kept = tail_length(sum(n))
        lowest_first, highest_last = (np.sort(np.concatenate(each)) for each in (lowest, highest))
        return cls(
            sum(n), lowest_first[:kept], highest_last[::-1][:kept], max(down), max(up), sum(sizes)
        )

    @property
    def mean_size(self) -> float:
        """The mean absolute influence."""
        return self.total_size / self.n

    def heaviness(self, *, upper: bool) -> float:
        """Hill's index of one tail, at most 1, measured from the far end of the other."""
        sizes = self.highest - self.lowest[0] if upper else self.highest[0] - self.lowest
        return float(hill_index(sizes))

    def steps(self, variance: float, tail_of: "Extremes | None" = None) -> tuple[float, float]:
        """How far an unseen unit would move the estimate down, and up.

        A statistic that is made from a loss has that loss's tail, `tail_of`, at both ends.
        """
        down, up = (self.heaviness(upper=upper) for upper in (False, True))
        if tail_of is not None:
            down = up = tail_of.heaviness(upper=True)
        return step_of(self.down, down, variance), step_of(self.up, up, variance)

    def either_way(self, variance: float) -> tuple[float, float]:
        """The steps for errors that cancel, of which an unseen one may have either sign."""
        sizes = np.sort(np.abs(np.append(self.lowest, self.highest)))[::-1][: len(self.highest)]
        heaviness = self._replace(lowest=0 * sizes, highest=sizes).heaviness(upper=True)
        step = step_of(max(self.down, self.up), heaviness, variance)
        return step, step


def tail_length(n: int) -> int:
    """How many of `n` units make up a tail."""
    return math.isqrt(n) + 1


def hill_index(sizes: FloatArray) -> FloatArray:
    """Hill's index, at most 1, of sizes that fall along the last axis."""
    with np.errstate(all="ignore"):
        logs = np.log(sizes[..., :-1] / sizes[..., -1:])
        index = np.minimum(logs.sum(axis=-1) / logs.shape[-1], 1.0)
    return np.where(sizes[..., 0] <= 0, 0.0, np.where(sizes[..., -1] <= 0, 1.0, index))


def step_of(largest: float, heaviness: float, variance: float) -> float:
    """The step grows with the tail's index, and with the largest unit's share of the variance."""
    if variance <= 0:
        return 0.0
    share = min(largest / math.sqrt(variance), 1) ** 2
    return largest * (_LEAST_STEP + _HEAVY_STEP * heaviness**2 * share)


def reach(variance: float, df: float | None, step: float, level: Level) -> float:
    """The distance d from the point to an end, at which d^2 = t^2 variance + z^2 step d."""
    half = level.quantile() ** 2 * step / 2
    return half + math.hypot(half, level.quantile(df) * math.sqrt(variance))
