"""Rows in time order. Those that share a time form one unit."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.stats.designs.base import (
    Design,
    NoIntervalError,
    Spread,
    autocorrelation,
    centred_within,
    df_reaching,
    effective_count,
    skew_of,
    squared_reach,
)
from geinfer.stats.designs.draws import CircularBlockDraws, Draws
from geinfer.stats.metrics.statistic import Statistic

if TYPE_CHECKING:
    from geinfer.records.estimate import DesignName

FEWEST_TIMES = 4
DRIFT_DF = 4
"""How many of the slowest cosines stand for drift."""
_HIGHEST_CORRELATION = 0.97
_COSINES_TRIED = 32
_LEAST_LEFT = 0.5


@dataclass(frozen=True, eq=False)
class Serial(Design):
    """Units are numbered in time order."""

    unit: IntArray
    strata: IntArray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_units", int(self.unit.max()) + 1)

    @property
    def name(self) -> "DesignName":
        return "serial"

    @property
    def stratified(self) -> bool:
        return self.strata is not None

    def centred(self, influence: FloatArray) -> FloatArray:
        return centred_within(self.strata, influence)

    def spread(self, influence: FloatArray, leverage: FloatArray) -> Spread:
        """The equal-weighted cosine estimator, recoloured for the slope of an AR(1) spectrum.

        Drift that is slower than most of its cosines shows in the slowest few alone, so the robust
        spread reaches at least as far as theirs.
        """
        n = self.n_units
        if np.count_nonzero(leverage) < FEWEST_TIMES:
            raise NoIntervalError(f"the estimate rests on fewer than {FEWEST_TIMES} distinct times")
        centred = influence - influence.mean()
        lag_one = autocorrelation(centred)
        textbook = terms = _cosine_variances(centred, lag_one, n)
        series, squares = _on_even_clock(influence, leverage), leverage**2
        if leverage.min() < leverage.max():
            terms = _cosine_variances(series, lag_one, _span(leverage))
            squares = _stretched(squares, leverage)
        df, count = len(textbook), len(terms)
        kept = self._share_left_by_strata(df)
        if kept < _LEAST_LEFT:
            raise NoIntervalError(
                "the strata are stretches of time, which leaves too little to show how the series "
                "varies. Leave out strata=, or time= if the stretches' rows are independent"
            )
        starts = _batch_starts(n, count)
        evenness = effective_count(np.add.reduceat(squares, starts) / np.diff([*starts, n]))
        usual, slow = (
            (float(each.mean()) / kept, max(round(kept * len(each) * evenness / (count + 1), 9), 1))
            for each in (terms, terms[:DRIFT_DF])
        )
        robust, reach = max(usual[0], slow[0]), max(squared_reach(*usual), squared_reach(*slow))
        return Spread(
            variance=float(textbook.mean()) / kept,
            df=float(df),
            robust_variance=robust,
            robust_df=df_reaching(reach, robust, (slow[1], usual[1])),
            skew=skew_of(np.add.reduceat(series, starts)),
            sure_units=min(effective_count(np.diff([*starts, n])), effective_count(leverage)),
        )

    def blocks(self, influence: FloatArray, leverage: FloatArray) -> tuple[FloatArray, FloatArray]:
        starts = _batch_starts(self.n_units, _cosines_for(_span(leverage)))
        shares = np.diff([*starts, self.n_units]) * leverage.sum() / self.n_units
        return np.add.reduceat(_on_even_clock(influence, leverage), starts), shares

    def batches(self) -> IntArray:
        """Each time's stretch, where the stretches are long enough to be nearly independent."""
        return np.arange(self.n_units) * (_cosines_for(self.n_units) + 1) // self.n_units

    def _share_left_by_strata(self, count: int) -> float:
        """How much of the slow cosines survives centring within the strata."""
        if self.strata is None:
            return 1.0
        tried = min(count, _COSINES_TRIED)
        orders = np.ceil((np.arange(tried) + 0.5) * count / tried)
        waves = (np.cos(np.pi * order * (self.unit + 0.5) / self.n_units) for order in orders)
        return float(np.mean([np.var(self.centred(wave)) / np.var(wave) for wave in waves]))

    def draws(self, statistic: Statistic, seed: int) -> Draws:
        return CircularBlockDraws(self.n_units, block_length(self.totals(statistic.trace())), seed)

    def coarsened(self, n_units: int, seed: int) -> Self:
        return type(self)(self.unit * min(n_units, self.n_units) // self.n_units)


def _cosines_for(span: float) -> int:
    return max(math.floor(0.4 * span ** (2 / 3) + 1e-9), 1)


def _batch_starts(n: int, cosines: int) -> IntArray:
    return np.arange(cosines + 1) * n // (cosines + 1)


def _cosine_variances(centred: FloatArray, lag_one: float, span: float) -> FloatArray:
    """Each slow cosine's estimate of the variance of the sum of a series of `span` times."""
    from scipy.fft import dct

    count = _cosines_for(span)
    rho = min(max(lag_one + (1 + 3 * lag_one) / span, 0), _HIGHEST_CORRELATION)
    frequencies = np.pi * np.arange(1, count + 1) / span
    recolouring = 1 + 2 * rho * (1 - np.cos(frequencies)) / (1 - rho) ** 2
    cosines = dct(centred, norm="ortho")[1 : count + 1]
    variances: FloatArray = len(centred) * cosines**2 * recolouring
    return variances


def _on_even_clock(influence: FloatArray, leverage: FloatArray) -> FloatArray:
    """Influences sum to zero, so slow cosines would miss those that crowd into a short spell."""
    centred: FloatArray = influence - influence.sum() * leverage / leverage.sum()
    return _stretched(centred, leverage) if leverage.min() < leverage.max() else centred


def _stretched(series: FloatArray, leverage: FloatArray) -> FloatArray:
    """The series shared out over as many steps of a clock that ticks with the leverage."""
    clock, totals = (np.append(0, np.cumsum(each)) for each in (leverage, series))
    steps: FloatArray = np.diff(np.interp(np.linspace(0, clock[-1], len(clock)), clock, totals))
    return steps


def _span(leverage: FloatArray) -> float:
    """How many times the estimate rests on: all, unless the leverage comes in spells."""
    if leverage.min() == leverage.max():
        return len(leverage)
    n, neighbours = len(leverage), dot(leverage[1:], leverage[:-1])
    spells = leverage.sum() ** 2 / neighbours if neighbours else n
    return float(min(spells, n, 4 * effective_count(leverage)))


def block_length(series: FloatArray) -> int:
    """Politis and White's length for the circular block bootstrap, as corrected by Patton."""
    from scipy.fft import irfft, next_fast_len, rfft

    n = len(series)
    size = next_fast_len(2 * n, real=True)
    covariances = irfft(np.abs(rfft(series - series.mean(), size)) ** 2, size)[:n]
    if n < FEWEST_TIMES or covariances[0] <= 0:
        return 1
    run = max(5, math.ceil(math.sqrt(math.log10(n))))
    furthest = min(math.ceil(math.sqrt(n)) + run, n - 1)
    correlations = covariances[1 : furthest + 1] / covariances[0]
    negligible = np.abs(correlations) < 2 * math.sqrt(math.log10(n) / n)
    reach = next((lag for lag in range(furthest) if negligible[lag : lag + run].all()), furthest)
    lags = np.arange(1, min(2 * max(reach, 1), furthest) + 1)
    tapered = np.minimum(1, 2 * (1 - lags / lags[-1])) * correlations[: len(lags)]
    bias, long_run = 2 * float((lags * tapered).sum()), 1 + 2 * float(tapered.sum())
    longest = math.ceil(min(3 * math.sqrt(n), n / 3))
    if long_run <= 0:
        return 1
    return min(max(math.ceil((1.5 * n * (bias / long_run) ** 2) ** (1 / 3)), 1), longest)
