"""Bounds on the mean of a bounded loss that hold at any sample size, with no approximation."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.stats.intervals.method import Ends, Level, crossing
from geinfer.stats.intervals.sample import BaseSample, IntervalMethod

# A bet never risks more than this share of the wealth.
_LARGEST_STAKE = 0.9
# Bets are sized for one level whatever is asked, so that intervals nest across levels.
_TUNED_LOG_ODDS = math.log(1 / 0.025)
_MANY_VALUES = 50_000
_STAKES = _LARGEST_STAKE * 0.5 ** np.arange(16)


def _hoeffding(values: FloatArray, tail: float) -> float:
    return float(values.mean()) - math.sqrt(math.log(1 / tail) / (2 * len(values)))


def _empirical_bernstein(values: FloatArray, tail: float) -> float:
    """Maurer and Pontil's bound."""
    n, log_odds = len(values), math.log(2 / tail)
    if n < 2:
        return 0.0
    spread = math.sqrt(2 * float(values.var(ddof=1)) * log_odds / n)
    return float(values.mean()) - spread - 7 * log_odds / (3 * (n - 1))


def _betting(values: FloatArray, tail: float) -> float:
    """Waudby-Smith and Ramdas's bound: the means against which a gambler would have got rich."""
    n = len(values)
    seen = np.arange(2, n + 2)
    running_mean = (0.5 + np.cumsum(values)) / seen
    running_variance = (0.25 + np.cumsum((values - running_mean) ** 2)) / seen
    bets = np.sqrt(2 * _TUNED_LOG_ODDS / (n * np.append(0.25, running_variance[:-1])))

    def excess(mean: float) -> float:
        stakes = np.minimum(bets, _LARGEST_STAKE / max(mean, 1e-300))
        return float(np.log1p(stakes * (values - mean)).sum()) + math.log(tail)

    return crossing(excess, float(values.mean()), 0.0)


def _confidence_sequence(values: FloatArray, tail: float) -> float:
    """An even mixture of constant bets. Its wealth is a martingale that ignores the order."""
    distinct, counts = np.unique(values, return_counts=True)
    batches = np.array_split(_STAKES, 1 if len(distinct) < _MANY_VALUES else len(_STAKES))

    def excess(mean: float) -> float:
        returns = distinct / max(mean, 1e-300) - 1
        wealth = [(counts * np.log1p(np.outer(some, returns))).sum(axis=1) for some in batches]
        return float(np.logaddexp.reduce(np.concatenate(wealth))) - math.log(len(_STAKES) / tail)

    return crossing(excess, float(values.mean()), 0.0)


def _ends(
    lower_bound: Callable[[FloatArray, float], float], name: str, sample: BaseSample, level: Level
) -> Ends:
    floor, ceiling = sample.statistic.bounds
    span = ceiling - floor
    scaled = np.clip((np.asarray(sample.unit_means()) - floor) / span, 0, 1)
    # Betting is valid only in an order that doesn't depend on the values.
    scaled = np.random.default_rng(sample.seed).permutation(scaled)
    low, from_top = lower_bound(scaled, level.tail), lower_bound(1 - scaled, level.tail)
    return Ends(floor + span * low, ceiling - span * from_top, name)


GUARANTEES: tuple[IntervalMethod, ...] = tuple(
    IntervalMethod(
        name.lower().replace(" ", "_"),
        "the mean of a bounded loss (give bounds= for your own values) over independent rows, or "
        "over groups with average_over='groups', and no weights, strata, time or proxy",
        lambda sample: sample.unit_means() is not None,
        partial(_ends, lower_bound, name),
    )
    for name, lower_bound in (
        ("Hoeffding", _hoeffding),
        ("empirical Bernstein", _empirical_bernstein),
        ("betting", _betting),
        ("confidence sequence", _confidence_sequence),
    )
)
