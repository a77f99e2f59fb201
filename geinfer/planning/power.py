"""What a number of independent rows can be expected to show."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betaincc, betainccinv, betaincinv, nctdtr, ndtr

from geinfer.arrays import FloatArray
from geinfer.errors import InputError
from geinfer.stats.intervals.method import Level

MOST_ROWS = 10**12
_NEIGHBOURS = 200
_MOST_COUNTS = 2001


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
