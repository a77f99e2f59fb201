"""One unseen group that fails whole, for a bounded mean.

Each group's share is multiplied by an exponential draw, as in the Bayesian bootstrap, and one more
group of the typical share lies at the end of the range. The bound is a quantile of the mean that
results. It rises with every group's mean. For single rows of 0 or 1 it is Clopper and Pearson's.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.stats.intervals.method import Level, crossing

# Groups are pooled where their means, and the logs of their shares, agree to one part in these.
_MEAN_STEPS = 4096
_SHARE_STEPS = 64
# Nearer the centre than this many standard deviations, the saddlepoint formula loses its digits.
_CENTRE = 1e-3
_MOST_STEPS = 100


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

    @cache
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
    least, most = float(sizes.min()), float(sizes.max())
    if least >= 0 or most <= 0:
        return math.copysign(40, -most - least)
    weighted = counts * sizes
    mean, variance = float(weighted.sum()), dot(weighted, sizes)
    if abs(mean) < _CENTRE * math.sqrt(variance):
        return dot(weighted * sizes, sizes) / math.pow(variance, 1.5) / 3 - mean / math.sqrt(
            variance
        )
    nearest = most if mean < 0 else least
    saddle = _saddlepoint(sizes / nearest, weighted / nearest) / nearest
    tilted = sizes / (1 - saddle * sizes)
    root = math.copysign(math.sqrt(2 * dot(counts, np.log1p(-saddle * sizes))), saddle)
    return root + math.log(saddle * math.sqrt(dot(counts * tilted, tilted)) / root) / root


def _saddlepoint(sizes: FloatArray, weighted: FloatArray) -> float:
    """The s in (0, 1) at which sum(weighted / (1 - s sizes)) is 0, where the largest size is 1."""
    low, high, saddle = 0.0, 1.0, 0.0
    for _ in range(_MOST_STEPS):
        inverse = 1 / (1 - saddle * sizes)
        terms = weighted * inverse
        value, slope = float(terms.sum()), float((terms * sizes * inverse).sum())
        low, high = (saddle, high) if value < 0 else (low, saddle)
        # Newton's step in 1 / (1 - s), in which the pole is a straight line.
        step = -value / (slope - value / (1 - saddle)) if slope * (1 - saddle) > value else math.inf
        if abs(step) <= 1e-6 * min(saddle, 1 - saddle):
            return saddle + step
        saddle = saddle + step if low < saddle + step < high else (low + high) / 2
        if saddle in (low, high):
            break
    return low
