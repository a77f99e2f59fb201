"""What a number of rows can be expected to show: by formula, or for groups by simulation."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaincc, betainccinv, betaincinv, betaln, nctdtr, ndtr

from geinfer.arrays import FloatArray
from geinfer.errors import InputError
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.recommended import hall_reach

MOST_ROWS = 10**12
_NEIGHBOURS = 200
_MOST_COUNTS = 2001
_RUNS = 4000
_MOST_BINS = 100
_EDGE = 1e-6


def fewest(enough: Callable[[int], bool], start: int = 1) -> int:
    """The smallest whole number from `start` that is enough, if larger ones are enough too."""
    short, plenty = start - 1, start
    while not enough(plenty):
        short, plenty = plenty, 2 * plenty + 1
        if short > MOST_ROWS:
            raise InputError(f"That would take more than {MOST_ROWS:,} rows. Ask for less.")
    return bisect_left(range(plenty), True, lo=short + 1, key=enough)


def rate_width(rate: float, n: float, tail: float) -> float:
    """The width of the Clopper-Pearson interval when the rate seen is the one expected."""
    ones, zeros = rate * n, (1 - rate) * n
    low = betaincinv(ones, zeros + 1, tail) if ones else 0
    high = betainccinv(ones + 1, zeros, tail) if zeros else 1
    return float(high - low)


def rows_to_show(errors: int, threshold: float, tail: float) -> int:
    """The fewest rows in which this many errors put the exact upper bound below `threshold`."""
    return fewest(lambda n: chance_of_at_most(errors, n, threshold) < tail, errors + 1)


def chance_of_at_most(errors: int, n: int, rate: float) -> float:
    """The binomial distribution function."""
    return float(betaincc(errors + 1, n - errors, rate))


def errors_to_allow(rate: float, threshold: float, tail: float, power: float) -> int:
    """The errors that the smallest test set with this power can have and still show the bound."""

    def enough(errors: int) -> bool:
        return chance_of_at_most(errors, rows_to_show(errors, threshold, tail), rate) >= power

    # Rows come in whole numbers, so the power wavers as it rises and bisection can overshoot.
    found = fewest(enough, 0)
    return next(filter(enough, range(max(found - _NEIGHBOURS, 0), found + 1)))


def t_power(signal: float, df: float, tail: float) -> float:
    """The chance that a t statistic whose mean is `signal` passes its upper critical value."""
    critical = Level(tail).quantile(df)
    missed = float(nctdtr(df, signal, critical))
    return float(ndtr(signal - critical)) if math.isnan(missed) else 1 - missed


def mcnemar_power(difference: float, disagreement: float, n: int, critical: float) -> float:
    """The chance that (b - c) / sqrt(b + c) passes `critical`, summed over every b + c."""
    centre, reach = n * disagreement, 8 * math.sqrt(n * disagreement * (1 - disagreement)) + 8
    first, last = max(int(centre - reach), 0), min(int(centre + reach), n)
    # A wide range of counts is summed in steps.
    counts = np.unique(np.linspace(first, last, min(last - first + 1, _MOST_COUNTS)).round())
    chances = np.diff(1 - _at_least(counts + 1, np.full(len(counts), n), disagreement), prepend=0)
    needed = np.floor((counts + critical * np.sqrt(counts)) / 2) + 1
    favoured = min((1 + difference / disagreement) / 2, 1)
    return min(float((chances * _at_least(needed, counts, favoured)).sum()), 1.0)


def _at_least(successes: FloatArray, trials: FloatArray, chance: float) -> FloatArray:
    possible = successes <= trials
    tails = betainc(successes, np.where(possible, trials - successes + 1, 1), chance)
    return np.where(possible, tails, 0.0)


@dataclass(frozen=True)
class BetaBinomialGroups:
    """Equal groups whose numbers of errors are beta-binomial.

    With few errors no formula follows their intervals, whose variance and skew rest on a handful
    of groups, so they are simulated.
    """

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
        starts = np.unique(np.geomspace(1, size + 1, _MOST_BINS).round().astype(int)) - 1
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
