"""Tests of a paired difference. An interval is the set of values that its test doesn't reject."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, betaincinv, ndtr, stdtr

from geinfer.arrays import FloatArray
from geinfer.options import Alternative
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.recommended import recommended_ends
from geinfer.stats.intervals.sample import BaseSample

_SMALLEST_TAIL = 1e-15
_NODES = 96


@dataclass(frozen=True, kw_only=True)
class PairedTest(ABC):
    """A test of any value of the difference."""

    point: float
    bounds: tuple[float, float] = (-math.inf, math.inf)
    method: str

    @abstractmethod
    def tail(self, null: float) -> float:
        """The one-sided p-value of `null`, against the side on which the point lies."""

    def ends(self, level: Level) -> Ends:
        """The values at which `tail` falls to the level, searched for within finite bounds."""
        low, high = (self._end(bound, level.tail) for bound in self.bounds)
        return Ends(low, high, self.method)

    def p_value(self, null: float, alternative: Alternative) -> float:
        """The p-value that agrees with the interval for this alternative."""
        if null == self.point:
            return 1.0
        tail = self.tail(null) if self.bounds[0] <= null <= self.bounds[1] else 0.0
        if alternative == "two-sided":
            return min(2 * tail, 1.0)
        return tail if (self.point < null) == (alternative == "less") else max(1 - tail, 0.5)

    def _end(self, bound: float, tail: float) -> float:
        room = abs(bound - self.point)

        def at(gap: float) -> float:
            return bound if gap >= room else self.point + math.copysign(gap, bound - self.point)

        def excess(gap: float) -> float:
            return (0.5 if at(gap) == self.point else self.tail(at(gap))) - tail

        return bound if excess(room) > 0 else at(brentq(excess, 0, room, xtol=1e-15))


def _upper_tail(score: float, df: float | None) -> float:
    return float(ndtr(-score) if df is None else stdtr(df, -score))


@dataclass(frozen=True, kw_only=True)
class Tango(PairedTest):
    """Tango's score test for 0/1 values. At zero it is McNemar's, with no continuity correction."""

    disagreement: float
    n: float
    """The number of pairs, or an effective number."""
    df: float | None = None

    def tail(self, null: float) -> float:
        # By symmetry, work where the null is positive, so that no digits cancel.
        point, null = (self.point, null) if null >= 0 else (-self.point, -null)
        against = max(self.disagreement - point, 0) / 2
        linear = (2 - point) * null - self.disagreement
        rarer = (math.sqrt(linear**2 + 8 * against * null * (1 - null)) - linear) / 4
        variance = (2 * rarer + null * (1 - null)) / self.n
        return _upper_tail(abs(point - null) / math.sqrt(variance), self.df) if variance else 0.0


@dataclass(frozen=True, kw_only=True)
class ExactMcNemar(PairedTest):
    """Fay and Lumbard's melded test, which at zero is the exact binomial test of the counts.

    The difference is the share of rows that disagree times (2 b - 1), where b is the share of
    those that favour the first model. Each factor has its Clopper-Pearson distribution.
    """

    first_only: int
    second_only: int
    n: int

    def tail(self, null: float) -> float:
        ahead, behind = self.first_only, self.second_only
        if null > self.point:
            ahead, behind, null = behind, ahead, -null
        # The share that disagree is taken at whichever of its ends makes the null more likely.
        shape = ahead + behind + (null < 0)
        rest = self.n + 1 - shape
        if null == 0 or rest == 0:
            return float(betainc(ahead, behind + 1, (1 + null) / 2)) if ahead else 1.0
        # Below this quantile the share is smaller than the null's size, and that settles it.
        settled = float(betainc(shape, rest, abs(null)))
        levels, weights = _quadrature()
        shares = np.maximum(betaincinv(shape, rest, settled + (1 - settled) * levels), abs(null))
        chances = betainc(ahead, behind + 1, (1 + null / shares) / 2) if ahead else np.ones(_NODES)
        return settled * (null > 0) + (1 - settled) * float((weights * chances).sum())


@cache
def _quadrature() -> tuple[FloatArray, FloatArray]:
    """Gauss-Legendre on (0, 1), crowded at the ends, where a quantile function is steep."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    angles = np.pi * (nodes + 1) / 2
    return (1 - np.cos(angles)) / 2, weights * np.sin(angles) * np.pi / 4


@dataclass(frozen=True, kw_only=True)
class Studentized(PairedTest):
    """The difference over its standard error, with two optional ways to be more cautious.

    Hall's transformation allows for `skew`. And a larger difference than the one seen implies
    units that were not seen, each of which would move it by a step. So a null that lies away from
    zero is tested with the variance that those would add, as in Tango's test.
    """

    variance: float
    df: float | None
    skew: float = 0.0
    steps: tuple[float, float] = (0.0, 0.0)
    """Downward and upward."""

    def tail(self, null: float) -> float:
        gap, side = abs(self.point - null), 1 if null > self.point else -1
        start, step = self._unseen(side)
        score = gap / math.sqrt(self.variance + step * max(gap - start, 0))
        if 0 < start < gap:
            # Once zero is rejected, so is everything beyond it.
            score = max(score, start / math.sqrt(self.variance))
        if self.skew:
            plain, skew = gap / math.sqrt(self.variance), -side * self.skew
            bend = skew * plain
            score = min(score, max(plain * (1 + bend + bend * bend / 3) + skew / 2, 0))
        return _upper_tail(score, self.df)

    def ends(self, level: Level) -> Ends:
        quantile, std_error = level.quantile(self.df), math.sqrt(self.variance)

        def reach(side: int) -> float:
            start, step = self._unseen(side)
            gap, half = quantile * std_error, quantile**2 * step / 2
            if gap >= start:
                gap = half + math.sqrt(max(half**2 + gap**2 - 2 * half * start, 0))
            return max(gap, std_error * _hall_reach(quantile, side * self.skew))

        return Ends(self.point - reach(-1), self.point + reach(1), self.method)

    def _unseen(self, side: int) -> tuple[float, float]:
        """How far from the point the variance starts to grow on one side, and how fast."""
        across_zero = self.variance > 0 and side * self.point < 0
        return abs(self.point) * across_zero, self.steps[side > 0]


def _hall_reach(quantile: float, skew: float) -> float:
    """How many standard errors the upper end lies above the point, and never fewer than t's."""
    shifted = -quantile - skew / 2
    root = math.cbrt(1 + 3 * skew * shifted)
    return max(quantile, -3 * shifted / (root**2 + root + 1))


@dataclass(frozen=True, kw_only=True)
class Union(PairedTest):
    """Rejects a value only if every test does, and it doesn't lie among their points."""

    tests: tuple[PairedTest, ...]

    @classmethod
    def of(cls, first: PairedTest, second: PairedTest, method: str) -> "Union":
        """The union, about the first test's point."""
        return cls(point=first.point, bounds=first.bounds, method=method, tests=(first, second))

    def tail(self, null: float) -> float:
        return max(
            test.tail(null) if (null - test.point) * (null - self.point) > 0 else 0.5
            for test in self.tests
        )

    def ends(self, level: Level) -> Ends:
        lows, highs, _ = zip(*(test.ends(level) for test in self.tests), strict=True)
        return Ends(min(lows), max(highs), self.method)


@dataclass(frozen=True, kw_only=True)
class Inverted(PairedTest):
    """The test that an interval method implies."""

    method_ends: Callable[[Level], Ends]

    @classmethod
    def of(cls, difference: BaseSample, method: str) -> "Inverted":
        """The test of a difference by the `interval_method` of this name."""
        ends = partial(recommended_ends, difference, name=method)
        return cls(
            point=difference.point,
            bounds=difference.statistic.bounds,
            method=ends(Level(0.025)).method,
            method_ends=ends,
        )

    def ends(self, level: Level) -> Ends:
        return self.method_ends(level)

    def tail(self, null: float) -> float:
        def beyond(log_tail: float) -> float:
            low, high, _ = self.method_ends(Level(math.exp(log_tail)))
            return low - null if null < self.point else null - high

        widest, narrowest = math.log(_SMALLEST_TAIL), math.log(0.5)
        if beyond(narrowest) <= 0:
            return 0.5
        if beyond(widest) > 0:
            return _SMALLEST_TAIL
        return math.exp(brentq(beyond, widest, narrowest, xtol=1e-9))
