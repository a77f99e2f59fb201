"""What an interval method is, and how its two ends become an `Interval`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from geinfer.options import Options
from geinfer.records.interval import Interval
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.sample import Sample


class Ends(NamedTuple):
    """Two one-sided bounds, and what to call the method that gave them."""

    low: float
    high: float
    method: str


class Level(NamedTuple):
    """The chance of a miss allowed at each end."""

    tail: float

    @classmethod
    def of(cls, options: Options) -> "Level":
        """The level that the options ask for."""
        return cls(options.tail)

    def quantile(self, df: float | None = None) -> float:
        """The positive quantile of Student's t, or of the normal where `df` is None."""
        return -float(ndtri(self.tail) if df is None else stdtrit(df, self.tail))


@dataclass(frozen=True)
class IntervalMethod:
    """A way to bound an estimate. `ends` may raise `NoIntervalError`."""

    name: str
    needs: str
    """What `suits` asks for, in words that complete "It needs ..."."""
    suits: Callable[[Sample], bool]
    ends: Callable[[Sample, Level], Ends]


def interval_from(ends: Ends, bounds: tuple[float, float], options: Options) -> Interval:
    """Clip the ends to the metric's range, and open the one that a one-sided interval lacks."""
    low, high = (float(min(max(end, bounds[0]), bounds[1])) for end in ends[:2])
    if np.isnan([ends.low, ends.high]).any() or not low < high:
        raise NoIntervalError("the data shows no variation, so it would have zero width")
    if options.alternative == "less":
        low = bounds[0]
    if options.alternative == "greater":
        high = bounds[1]
    return Interval(
        low=float(low),
        high=float(high),
        confidence_level=options.confidence_level,
        method=ends.method,
    )
