"""One unseen group that fails whole, for a bounded mean.

Each group's share is multiplied by an exponential draw, as in the Bayesian bootstrap, and one more
group of the typical share lies at the end of the range. The bound is a quantile of the mean that
results. It rises with every group's mean. For single rows of 0 or 1 it is Clopper and Pearson's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.stats.intervals.method import Level, crossing

# Groups are pooled where their means, and the logs of their shares, agree to one part in these.
_MEAN_STEPS = 4096
_SHARE_STEPS = 64
# Nearer the centre than this many standard deviations, the saddlepoint formula loses its digits.
_CENTRE = 1e-3


class GroupMeans(NamedTuple):
    """Groups' means in [0, 1], with like groups pooled so that any number of them is small."""

    means: FloatArray
    shares: FloatArray
    """Of one group."""
    counts: FloatArray

    @classmethod
    def of(
        cls, means: FloatArray, shares: FloatArray, counts: FloatArray | None = None
    ) -> "GroupMeans":
        """Pool these groups, whose shares are above zero. Their weighted mean stays as it is."""
        counts = np.ones(len(means)) if counts is None else counts
        cells = np.rint(means * _MEAN_STEPS) + 1j * np.rint(np.log(shares) * _SHARE_STEPS)
        cell = np.unique(cells, return_inverse=True)[1]
        count, total, weighted = (
            np.bincount(cell, each).astype(np.float64)
            for each in (counts, counts * shares, counts * shares * means)
        )
        return cls(weighted / total, total / count, count)

    @classmethod
    def merged(cls, parts: Sequence["GroupMeans"]) -> "GroupMeans":
        """The groups of all the parts together."""
        if len(parts) == 1:
            return parts[0]
        means, shares, counts = map(np.concatenate, zip(*parts, strict=True))
        return cls.of(means, shares, counts)

    def ends(self, tail: float) -> tuple[float, float]:
        """The lower and the upper bound."""
        means, shares, counts = self
        return 1 - upper_end(1 - means, shares, tail, counts), upper_end(
            means, shares, tail, counts
        )


def upper_end(
    means: FloatArray, shares: FloatArray, tail: float, counts: FloatArray | None = None
) -> float:
    """The upper bound of a mean in [0, 1], where `counts` groups have each mean and share."""
    counts = np.ones(len(means)) if counts is None else counts
    total = dot(counts, shares)
    point = dot(counts * shares, means) / total
    if point >= 1 - 1e-12:
        return 1.0
    # In typical shares, so that the pseudo-group's is 1.
    shares = np.append(shares * total / dot(counts * shares, shares), 1)
    means, counts = np.append(means, 1), np.append(counts, 1)
    quantile = Level(tail).quantile()

    def excess(mean: float) -> float:
        return _normal_score(shares * (means - mean), counts) - quantile

    # Bernstein's inequality nearly always brackets the end, which saves most of the search.
    sizes = shares * (means - point) / dot(counts, shares)
    far = point + 2 * (quantile + 1) ** 2 * sizes.max()
    far += 2 * quantile * math.sqrt(dot(counts * sizes, sizes))
    return crossing(excess, point, far if far < 1 and excess(far) > 0 else 1 - 1e-12, 1e-11)


def _normal_score(sizes: FloatArray, counts: FloatArray) -> float:
    """The z whose upper tail is the chance that a sum of exponentials times `sizes` is above 0.

    It is Barndorff-Nielsen's r*, from the saddlepoint of the sum's cumulant generating function.
    """
    from scipy.optimize import brentq

    least, most = float(sizes.min()), float(sizes.max())
    if least >= 0 or most <= 0:
        return math.copysign(40, -most - least)
    weighted = counts * sizes
    mean, variance = float(weighted.sum()), dot(weighted, sizes)
    if abs(mean) < _CENTRE * math.sqrt(variance):
        return dot(weighted * sizes, sizes) / variance**1.5 / 3 - mean / math.sqrt(variance)
    nearest = most if mean < 0 else least

    def slope(part: float) -> float:
        # Times 1 - part, which takes out the pole at 1.
        return (1 - part) * float((weighted / (1 - part / nearest * sizes)).sum())

    saddle = brentq(slope, 0, 1 - 1e-15, xtol=1e-13) / nearest if slope(1 - 1e-15) * mean < 0 else 0
    if not saddle:
        return math.copysign(40, -mean)
    tilted = sizes / (1 - saddle * sizes)
    root = math.copysign(math.sqrt(2 * dot(counts, np.log1p(-saddle * sizes))), saddle)
    return root + math.log(saddle * math.sqrt(dot(counts * tilted, tilted)) / root) / root
