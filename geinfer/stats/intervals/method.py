"""The ends of an interval: their level, the textbook ones, and how they become an `Interval`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from scipy.special import ndtri, stdtrit

from geinfer.options import Options
from geinfer.records.interval import Interval
from geinfer.stats.designs.base import NoIntervalError


class Ends(NamedTuple):
    """Two one-sided bounds, and what to call the method that gave them."""

    low: float
    high: float
    method: str

    def holding(self, other: "Ends", method: str | None = None) -> "Ends":
        """These ends, widened to hold the others."""
        return Ends(min(self.low, other.low), max(self.high, other.high), method or self.method)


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

    def widening(self, df: float | None) -> float:
        """Student's quantile over the normal's. At the median both are 0, so it is the limit."""
        level = self if abs(self.tail - 0.5) > 1e-4 else Level(0.5 - 1e-4)
        return level.quantile(df) / level.quantile()


def interval_from(ends: Ends, bounds: tuple[float, float], options: Options) -> Interval:
    """Clip the ends to the metric's range, and open the one that a one-sided interval lacks."""
    low, high = (float(min(max(end, bounds[0]), bounds[1])) for end in ends[:2])
    if math.isnan(ends.low) or math.isnan(ends.high) or not low < high:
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


def symmetric_ends(point: float, std_error: float, df: float | None, level: Level) -> Ends:
    """Normal ends, or Student's where there are degrees of freedom."""
    reach = level.quantile(df) * std_error
    return Ends(point - reach, point + reach, "normal" if df is None else f"t ({df:,.6g} df)")


def crossing(
    excess: Callable[[float], float], inside: float, outside: float, precision: float = 1e-18
) -> float:
    """Where a test starts to reject, between a value that it accepts and the end of the range.

    `excess` is positive where it rejects.
    """
    from scipy.optimize import brentq

    if inside == outside or excess(outside) <= 0:
        return outside

    def signed(value: float) -> float:
        # At an end of the range `inside` is itself a root, and not the one that is wanted.
        return -1.0 if value == inside else excess(value)

    return float(brentq(signed, inside, outside, xtol=precision, maxiter=500))
