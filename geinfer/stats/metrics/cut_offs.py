"""Statistics of the ROC curve at a cut-off that the data itself chooses."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.stats.metrics.ranks import Ranking, Sweep, compact
from geinfer.stats.metrics.statistic import Bias

_ROUNDING = 1e-12
# In standard errors: how far the true false positive rate may be from the one seen.
_WINDOW = 2.0
# In standard errors: cut-offs that fall further short of the widest gap can't overtake it.
_CONTENDING = 6.0
_MOST_CUT_OFFS = 256
_DRAWS = 100

OfCurve: TypeAlias = Callable[[FloatArray, FloatArray], FloatArray]
"""A statistic of the true and the false positive rates, which run along the last axis."""


def _sums_above(values: FloatArray, sizes: IntArray) -> FloatArray:
    """Along the last axis, the sum of the last so many values, for each of `sizes`."""
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values[..., ::-1], axis=-1, out=running[..., 1:])
    return np.take(running, sizes, axis=-1)


def _rates_at(reaching: list[IntArray], *sides: FloatArray) -> list[FloatArray]:
    """The true and the false positive rates, given the sorted classes' weights."""
    return [each / each[..., -1:] for each in map(_sums_above, sides, reaching)]


def _of_curves(
    of_curve: OfCurve,
    classes: list[IntArray],
    reaching: list[IntArray],
    counts: IntArray,
    weights: FloatArray | None,
) -> FloatArray:
    sides = [counts.take(rows, axis=1).astype(np.float64) for rows in classes]
    if weights is not None:
        sides = [side * weights[rows] for side, rows in zip(sides, classes, strict=True)]
    with np.errstate(all="ignore"):
        tpr, fpr = _rates_at(reaching, *sides)
    return np.where(np.isnan(tpr[:, -1] + fpr[:, -1]), np.nan, of_curve(tpr, fpr))


class RocPoint(Ranking):
    """The cut-offs run from one that no row reaches down to one that every row does."""

    @abstractmethod
    def _of_curve(self) -> OfCurve: ...

    @cached_property
    def _reaching(self) -> list[IntArray]:
        """How many positive rows reach each cut-off, and how many negative ones."""
        cut_offs = np.unique(self.score)[::-1]
        return [
            np.append(0, len(rows) - self.score[rows].searchsorted(cut_offs))
            for rows in self._sorted[:2]
        ]

    def _rates(self, *sides: FloatArray) -> list[FloatArray]:
        return _rates_at(self._reaching, *sides)

    def _rate_slopes(self, side: int, weights: FloatArray, cut_off: int) -> FloatArray:
        """The derivative of one class's rate at a cut-off in each of its weights."""
        reached = np.arange(len(weights))[::-1] < self._reaching[side][cut_off]
        total = weights.sum()
        return np.asarray((reached - weights[reached].sum() / total) / total)

    def sweep(self) -> Sweep:
        # Under any counts the curve turns only at a positive row's score, or just above it.
        rises = np.diff(self._reaching[0]) > 0
        corners = np.append(rises, True) | np.append(True, rises)
        reaching = compact(*(each[corners] for each in self._reaching))
        classes = compact(*self._sorted[:2])
        return partial(_of_curves, self._of_curve(), classes, reaching)


def _best_recall(tpr: FloatArray, fpr: FloatArray, allowed: float) -> FloatArray:
    return np.asarray(tpr.max(axis=-1, where=fpr <= allowed + _ROUNDING, initial=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class RecallWithin(RocPoint):
    """The highest recall of any cut-off whose false positive rate is at most `allowed`.

    The negative rows place the cut-off, so they move it by the ROC curve's slope. That is taken as
    the steeper of two chords, one on each side. Tied scores within their reach are gained or lost
    whole, so such a jump counts as a full standard error, which holds it at any usual level.
    """

    allowed: float

    def _of_curve(self) -> OfCurve:
        return partial(_best_recall, allowed=self.allowed)

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        tpr, fpr = self._rates(positives, negatives)
        allowed, shares = self.allowed, negatives / negatives.sum()
        window = _WINDOW * math.sqrt(allowed * (1 - allowed) * dot(shares, shares))
        less, recall, more = (_best_recall(tpr, fpr, allowed + by) for by in (-window, 0, window))
        chosen = int(np.count_nonzero(fpr <= allowed + _ROUNDING)) - 1
        nearest = int(np.where(fpr * (1 - fpr) > 0, np.abs(fpr - allowed), np.inf).argmin())
        jump = np.diff(tpr).max(where=np.abs(fpr[1:] - allowed) <= window, initial=0)
        slope = max(recall - less, more - recall, _WINDOW * jump) / window
        return (
            float(recall),
            self._rate_slopes(0, positives, chosen),
            -slope * self._rate_slopes(1, negatives, nearest),
        )


class WidestGap(RocPoint):
    """The largest distance between the true and the false positive rate."""

    def _of_curve(self) -> OfCurve:
        return lambda tpr, fpr: np.abs(tpr - fpr).max(axis=-1)

    def _with_slopes(
        self, positives: FloatArray, negatives: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        gaps = np.subtract(*self._rates(positives, negatives))
        widest = int(np.abs(gaps).round(12).argmax())
        sign = np.sign(gaps[widest])
        return (
            abs(gaps[widest]),
            sign * self._rate_slopes(0, positives, widest),
            -sign * self._rate_slopes(1, negatives, widest),
        )

    @cached_property
    def bias(self) -> Bias:
        """What taking the largest gains from the curve's noise, which the jackknife can't see.

        The curve that was seen peaks more sharply than the true one, so each cut-off's shortfall
        is first reduced by its own standard error.
        """
        shares = [self.weights[rows] / self.weights[rows].sum() for rows in self._sorted[:2]]
        rates = self._rates(*shares)
        gaps, noise_size = np.subtract(*rates), math.sqrt(sum(dot(it, it) for it in shares)) / 2
        near = np.flatnonzero(np.abs(gaps) >= self.value() - _CONTENDING * noise_size)
        kept = np.union1d(near[:: -(-len(near) // _MOST_CUT_OFFS)], [np.abs(gaps).argmax()])
        # A fixed seed makes this a function of the data alone.
        generator, noise = np.random.default_rng(0), np.zeros((_DRAWS, len(kept)))
        for share, rate, reaching in zip(shares, rates, self._reaching, strict=True):
            variances = _sums_above(share**2, np.append(reaching[kept], len(share)))
            steps = np.sqrt(np.diff(variances, prepend=0))
            walks = np.cumsum(generator.normal(size=(_DRAWS, len(steps))) * steps, axis=1)
            noise += walks[:, :-1] - rate[kept] * walks[:, -1:]
        gaps, noise = np.append(gaps[kept], -gaps[kept]), np.hstack([noise, -noise])
        noise -= noise[:, [gaps.argmax()]]
        shortfalls = np.maximum(gaps.max() - gaps - noise.std(axis=0), 0)
        return Bias(float((noise - shortfalls).max(axis=1).mean()))
