"""The sums from which independent units' spread follows. They merge across parts of the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.stats.designs.base import NoIntervalError, Spread
from geinfer.stats.metrics.weights import WeightTotals
from geinfer.wording import counted


class Moments(NamedTuple):
    """Of some units of one stratum. A unit's share is of the whole stratum's leverage."""

    n: int
    leverage: WeightTotals
    squares: float
    """The sum of the squared influences."""
    skewness: float
    """The sum of their cubes over `squares` to the power 1.5, a form that can't overflow."""
    left_out_squares: float
    """The same sum for the changes on leaving each unit out."""
    inflated: float
    """The sum of share^2 / (1 - share)."""
    inflated_pairs: float
    """The sum of that term's products over distinct pairs of units."""

    @classmethod
    def of(cls, centred: FloatArray, leverage: FloatArray, total: float | None = None) -> "Moments":
        """From deviations from the stratum's mean influence. `total` is the stratum's leverage."""
        n, totals, squares = len(centred), WeightTotals.of(leverage), dot(centred, centred)
        skewness = 0.0
        if 0 < squares < np.inf:
            scaled = centred / math.sqrt(squares)
            skewness = float(np.einsum("i,i,i->", scaled, scaled, scaled))
        total = totals.total if total is None else total
        if totals.equal and totals.used == n:
            share = totals.most / total
            rest = max(1 - share, float(np.finfo(float).eps))
            each = share**2 / rest
            pairs = n * (n - 1) * each**2
            return cls(n, totals, squares, skewness, squares / rest**2, n * each, pairs)
        shares = leverage / total
        rests = np.maximum(1 - shares, np.finfo(float).eps)
        left_out, inflated = centred / rests, shares**2 / rests
        left_out_squares = dot(left_out, left_out)
        return cls(
            n, totals, squares, skewness, left_out_squares, float(inflated.sum()), _pairs(inflated)
        )

    @classmethod
    def merged(cls, parts: Sequence["Moments"]) -> "Moments":
        """The moments of all the parts together."""
        inflated = np.array([part.inflated for part in parts])
        return cls(
            sum(part.n for part in parts),
            WeightTotals.merged(part.leverage for part in parts),
            sum(part.squares for part in parts),
            _skewness(parts),
            sum(part.left_out_squares for part in parts),
            float(inflated.sum()),
            sum(part.inflated_pairs for part in parts) + _pairs(inflated),
        )


def spread_of(strata: Sequence[Moments], *, clustered: bool, stratified: bool) -> Spread:
    """CR1 as the textbook variance; CR3 with Bell and McCaffrey's df as the robust one.

    For equal rows both are s^2 / n. Strata add, with Satterthwaite's rule for the df.
    """
    alone = sum(stratum.leverage.used < 2 for stratum in strata)
    noun = "group" if clustered else "row"
    if alone and not stratified:
        raise NoIntervalError(
            f"the estimate rests on a single {noun}, which says nothing of how {noun}s vary"
        )
    if alone:
        raise NoIntervalError(
            f"the estimate rests on a single {noun} in {counted(alone, 'stratum', 'strata')}, "
            "whose variance is then unknown. Merge such strata with others"
        )
    variance, robust, df, expected = np.array([_stratum_spread(each) for each in strata]).T
    return Spread(
        variance=float(variance.sum()),
        df=float(sum(stratum.n - 1 for stratum in strata)) if clustered else None,
        robust_variance=float(robust.sum()),
        robust_df=float(expected.sum() ** 2 / (expected**2 / df).sum()),
        skew=_skewness(strata) / 3,
        sure_units=WeightTotals.merged(stratum.leverage for stratum in strata).effective,
    )


def _stratum_spread(units: Moments) -> tuple[float, float, float, float]:
    """The textbook and robust variances, the df, and the variance expected of equal units."""
    n, leverage = units.n, units.leverage
    variance = units.squares * n / (n - 1)
    if leverage.equal and leverage.used == n:
        return variance, variance, n - 1, leverage.squares
    robust = units.left_out_squares * (leverage.used - 1) / leverage.used
    return variance, robust, 1 / (1 / leverage.effective + units.inflated_pairs), leverage.squares


def _skewness(parts: Sequence[Moments]) -> float:
    squares = sum(part.squares for part in parts)
    if not 0 < squares < np.inf:
        return 0.0
    return sum(part.skewness * math.pow(part.squares / squares, 1.5) for part in parts)


def _pairs(terms: FloatArray) -> float:
    """The sum over distinct pairs, written so that one dominant term doesn't cancel the others."""
    return 2 * dot(terms[1:], np.cumsum(terms)[:-1])
