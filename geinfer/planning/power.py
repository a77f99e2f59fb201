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
from geinfer.stats.intervals.pseudo_group import upper_end

MOST_ROWS = 10**12
_NEIGHBOURS = 200
_MOST_COUNTS = 2001
_RUNS = 4000
_MOST_BINS = 100
_EDGE = 1e-6
_TINY = 1e-300


def fewest(enough: Callable[[int], bool], start: int = 1) -> int:
    """The smallest whole number from `start` that is enough, if larger ones are enough too."""
    short, plenty = start - 1, start
    while not enough(plenty):
        short, plenty = plenty, 2 * plenty + 1
        if short > MOST_ROWS:
            raise InputError(
                f"That would take more than {MOST_ROWS:,} rows. Set a less demanding goal."
            )
    return bisect_left(range(plenty), True, lo=short + 1, key=enough)


def rate_ends(rate: float, n: float, tail: float) -> tuple[float, float]:
    """The Clopper-Pearson interval when this rate is seen."""
    ones, zeros = rate * n, (1 - rate) * n
    low = betaincinv(ones, zeros + 1, tail) if ones else 0
    high = betainccinv(ones + 1, zeros, tail) if zeros else 1
    return float(low), float(high)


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
        """The pseudo-group interval's ends, on many test sets of so many groups."""
        errors, chances = self._errors
        drawn = np.random.default_rng(0).multinomial(groups, chances, _RUNS)
        counts = np.vstack([groups * chances, drawn])

        def upper(rates: FloatArray) -> FloatArray:
            seen, mean = counts @ rates / groups, (counts @ rates + 1) / (groups + 1)
            scatter = (counts * (rates - mean[:, None]) ** 2).sum(axis=1) + (1 - mean) ** 2
            with np.errstate(all="ignore"):
                size = np.maximum(
                    mean * (1 - mean) * (groups + 1) * (groups + 2) / scatter - 1, _EDGE
                )
                reach = (
                    np.nan_to_num(betainccinv(mean * size, (1 - mean) * size, tail), nan=1) - seen
                )
            # A Beta with the same two moments is quick, and is corrected on the average test set.
            exact = upper_end(rates, np.full(len(rates), 1 / groups), tail, counts[0]) - seen[0]
            return np.asarray(np.minimum(seen + reach * exact / max(reach[0], _TINY), 1)[1:])

        return 1 - upper(1 - errors / self.size), upper(errors / self.size)
