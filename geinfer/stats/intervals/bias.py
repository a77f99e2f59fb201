"""Allowing for the bias of a statistic that is not a mean.

An average over many small classes or strata keeps the bias of one of them while its standard error
shrinks, so an interval around it misses more often the more parts there are.
"""

import math

from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.method import Ends
from geinfer.stats.intervals.sample import BaseSample
from geinfer.stats.metrics.statistic import Bias

# The jackknife finds all of a bias that goes as 1/n and half of one that goes as 1/sqrt(n). That of
# a small class lies between the two.
_FOUND = 0.5


def bias_of(sample: BaseSample) -> float:
    """The estimate's bias under its design. Raises `NoIntervalError` where it can't be judged."""
    if sample.statistic.own_interval not in (None, "proxy"):
        return 0.0
    size = judged(sample.statistic.bias)
    if size and sample.design.name != "iid" and sample.row_squares:
        # Bias comes of curvature times variance, so dependence raises it as it does the variance.
        size *= max(sample.spread.variance / sample.row_squares, 1)
    return size


def judged(bias: Bias) -> float:
    """The bias of independent rows. Raises `NoIntervalError` where too little of it shows."""
    size, thin, parts = bias
    # Each thin part can hide a bias of 1/parts, against a standard error of order 1/sqrt(parts).
    if thin > math.sqrt(parts):
        raise NoIntervalError(
            f"{thin:,} of the {parts:,} classes or strata that are averaged have too few rows to "
            "show how biased the average is. Label more rows of the rare ones (at least 2 each), "
            "merge them, or use a per-row metric such as accuracy"
        )
    return size


def allowing_for(bias: float, ends: Ends) -> Ends:
    """The ends, with the one moved out towards which the truth lies."""
    if not bias:
        return ends
    shift = -bias / _FOUND
    return Ends(
        ends.low + min(shift, 0), ends.high + max(shift, 0), f"{ends.method}, widened for bias"
    )
