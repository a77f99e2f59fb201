"""Predicted probabilities: their calibration, and the net benefit of acting on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from geinfer.arrays import AnyArray, FloatArray, by_rows, dot
from geinfer.data.observations import Observations, present
from geinfer.errors import NotEstimableError
from geinfer.estimators.risk import sample_of
from geinfer.options import Options
from geinfer.records.interval import Interval
from geinfer.records.results import Calibration, CurvePoint, NetBenefit, Quantity
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.inference import infer
from geinfer.stats.intervals.method import Level
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.calibration import LogisticFit, Recalibration
from geinfer.stats.metrics.censoring import at_horizon, reweighted
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.statistic import Statistic
from geinfer.stats.metrics.survival import observed_risk
from geinfer.summary.measures import as_quantity
from geinfer.summary.tallies import can_be_tallied, tallied_mean

_MOST_BINS = 10
_ROWS_PER_BIN = 20
_CURVE_POINTS = 40
# The spline's knots, as quantiles, by the fewest rows with the rarer outcome that they need.
_KNOTS = (
    (400, (0.05, 0.275, 0.5, 0.725, 0.95)),
    (80, (0.05, 0.35, 0.65, 0.95)),
    (20, (0.1, 0.5, 0.9)),
)
_SPLINE_RANGE = (1e-3, 1 - 1e-3)
_SANDWICH = "sandwich, with a pseudo-row"
# The decision curve's possible spans, and its thresholds as shares of the span.
_SPANS = (0.02, 0.1, 0.2, 0.4, 1.0)
_CURVE = (0.01, *(step / 20 for step in range(1, 19)))
_TABLE = (0.05, 0.1, 0.2, 0.3, 0.5)


def as_forecasts(data: Observations) -> tuple[str, Observations]:
    """What the probabilities are of, in words, and the rows with that as their positive class.

    Of many classes and no positive one, it is that the most probable class is right.
    """
    probabilities, labels = present(data.y_prob), present(data.y_true)
    code = 1 if data.positive is None and probabilities.shape[1] == 2 else data.positive
    if code is not None:
        event = f"the label is {present(data.classes)[code]}"
        if data.horizon is not None:
            event = f"the event comes by time {data.horizon:g}"
        return event, replace(data, positive=code)
    chance = np.clip(probabilities.max(axis=1), 0, 1)
    return "the most probable class is the right one", replace(
        data,
        y_true=(probabilities.argmax(axis=1) == labels).astype(np.intp),
        y_prob=np.column_stack([1 - chance, chance]),
        log_prob=None,
        classes=("wrong", "right"),
        positive=1,
    )


def calibration_of(
    event: str, data: Observations, confidence_level: float, measured: Callable[[str], Quantity]
) -> Calibration:
    """Of rows from `as_forecasts`. `measured` estimates a metric of them, given its name."""
    chance = np.clip(present(data.y_prob)[:, present(data.positive)], 0, 1)
    rows = _Forecasts(chance, data, confidence_level)
    if data.weight is not None:
        rows = rows.take(data.weight > 0)
    return Calibration(
        event=event,
        slope=measured("calibration_slope"),
        in_the_large=measured("calibration_in_the_large"),
        observed_over_expected=measured("observed_over_expected"),
        bins=_bins(rows),
        curve=_curve(rows),
    )


@dataclass(frozen=True)
class _Forecasts:
    chance: FloatArray
    data: Observations
    confidence_level: float

    def take(self, rows: AnyArray) -> "_Forecasts":
        design = replace(self.data, y_prob=None).take(rows)
        return _Forecasts(self.chance[rows], design, self.confidence_level)

    def expected(self) -> float:
        return float(np.average(self.chance, weights=self.data.weight))

    def observed(self) -> Quantity:
        try:
            return _quantity(observed_risk(self.data), self.data, self.confidence_level)
        except NotEstimableError:
            return Quantity(point=None)  # No row was followed to the horizon.

    def quantity(self, statistic: Recalibration) -> Quantity:
        """A recalibration of these rows, with its interval under their design."""
        point, level = statistic.value(), self.confidence_level
        try:
            variance, df = self._variance(statistic)
            low, high = statistic.ends(variance, Level((1 - level) / 2).quantile(df))
        except (NoIntervalError, NotEstimableError) as reason:
            return Quantity(point=point, note=f"No interval: {reason}.")
        interval = Interval(low=low, high=high, confidence_level=level, method=_SANDWICH)
        return Quantity(point=point, interval=interval)

    def _variance(self, statistic: Recalibration) -> tuple[float | None, float | None]:
        """As `Recalibration.ends` takes it, and its degrees of freedom."""
        if can_be_tallied(data := self.data):
            return None, None
        influence, weights = reweighted(statistic, data).influence(), weights_of(data)
        if can_be_tallied(replace(data, follow_up=None)):
            return dot(influence, influence), None
        # To first order the estimate is a weighted mean of these.
        mean = Mean.of(influence * weights.sum() / weights, weights)
        spread = sample_of(mean, data, seed=0).spread
        return spread.robust_variance, spread.robust_df


def _bins(rows: _Forecasts) -> tuple[CurvePoint, ...]:
    """Rows with equal probabilities stay together, so there may be fewer bins than asked for."""
    count = min(_MOST_BINS, max(rows.data.n // _ROWS_PER_BIN, 2))
    edges = np.quantile(rows.chance, np.arange(1, count) / count, method="lower")
    codes = np.searchsorted(edges, rows.chance)
    parts = [rows.take(codes == code) for code in np.unique(codes)]
    return tuple(
        CurvePoint(at=part.expected(), n=part.data.n, estimate=replace(observed, note=None))
        for part in parts
        if (observed := part.observed()).point is not None
    )


def _curve(rows: _Forecasts) -> tuple[CurvePoint, ...]:
    known = at_horizon(rows.data)
    happened, weights = np.equal(present(known.y_true), present(known.positive)), weights_of(known)
    rarer = np.bincount(happened[weights > 0], minlength=2).min()
    logits = logit(np.clip(rows.chance, *_SPLINE_RANGE))
    knots = np.unique(np.quantile(logits, next((q for need, q in _KNOTS if rarer >= need), ())))
    if len(knots) < 3 or len(np.unique(logits)) < 2 * len(knots):
        return ()
    basis = by_rows(partial(_spline_basis, knots=knots), logits)
    fit = LogisticFit(logits, happened.astype(np.float64), weights, basis)
    low, high = expit(np.quantile(logits, [0.005, 0.995]))
    grid = np.linspace(low, high, _CURVE_POINTS)
    try:
        found = [
            rows.quantity(Recalibration(fit, contrast, logit(at)))
            for at, contrast in zip(grid, _spline_basis(logit(grid), knots), strict=True)
        ]
    except NotEstimableError:
        return ()
    return tuple(
        CurvePoint(at=at, n=rows.data.n, estimate=_as_rate(each))
        for at, each in zip(grid, found, strict=True)
    )


def _spline_basis(x: FloatArray, knots: FloatArray) -> FloatArray:
    """A restricted cubic spline: cubic between the knots, and straight beyond the outer ones."""
    beyond = np.maximum(x - knots[:, None], 0)
    cubes = beyond * beyond * beyond
    tapered = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.column_stack([np.ones(len(x)), x, *(tapered[:-1] - tapered[-1])])


def _as_rate(log_odds: Quantity) -> Quantity:
    interval = log_odds.interval
    if interval is not None:
        low, high = expit([interval.low, interval.high])
        interval = replace(interval, low=low, high=high) if low < high else None
    return Quantity(point=expit(present(log_odds.point)), interval=interval)


def decision_curve(
    data: Observations, thresholds: Sequence[float], confidence_level: float
) -> tuple[NetBenefit, ...]:
    """Vickers and Elkin's net benefit, at `thresholds` and across the probabilities' range."""
    chance = present(data.y_prob)[:, present(data.positive)]
    reach = min(float(np.quantile(chance, 0.99)), 1.0)
    span = next(span for span in _SPANS if reach <= span)
    tabulated = set(thresholds) or {round(span * share, 6) for share in _TABLE}
    if data.threshold is not None and 0 < data.threshold < 1:
        tabulated.add(float(data.threshold))
    return tuple(
        replace(net_benefit_at(data, each, confidence_level), tabulated=each in tabulated)
        for each in sorted(tabulated | {round(span * share, 6) for share in _CURVE})
    )


def net_benefit_at(data: Observations, threshold: float, confidence_level: float) -> NetBenefit:
    """The model's, and its paired difference from the better of acting on all and on none."""
    code, known, harm = present(data.positive), at_horizon(data), threshold / (1 - threshold)
    # The cells: true negatives, false positives, false negatives and true positives.
    cell = 2 * (present(known.y_true) == code) + (present(data.y_prob)[:, code] >= threshold)
    totals = np.bincount(cell, known.weight, 4)

    def mean(gains: list[float], bounds: tuple[float, float]) -> Quantity:
        if can_be_tallied(data):
            return tallied_mean(gains, totals, bounds, confidence_level)
        values = np.array(gains, dtype=np.float64)[cell]
        statistic = reweighted(Mean.of(values, weights_of(known), bounds), data)
        return _quantity(statistic, data, confidence_level)

    model = mean([0, -harm, 0, 1], (-harm, 1))
    return NetBenefit(
        threshold=threshold,
        model=replace(model, note=None) if model.interval else model,
        act_on_all=float(np.average([-harm, -harm, 1, 1], weights=totals)),
        tabulated=True,
        advantage=smaller_of(model, mean([harm, 0, -1, 0], (-1, harm))),
    )


def smaller_of(first: Quantity, second: Quantity) -> Quantity:
    """The interval allows for not knowing which of the two is truly the smaller."""
    point = min(present(first.point), present(second.point)) + 0.0
    if first.interval is None or second.interval is None:
        return Quantity(point=point, note=(second if first.interval else first).note)
    low, high = map(min, first.interval, second.interval)
    return Quantity(point=point, interval=replace(first.interval, low=low, high=high))


def _quantity(statistic: Statistic, data: Observations, confidence_level: float) -> Quantity:
    """A statistic of these rows, with its recommended interval under their design."""
    options = Options(confidence_level=confidence_level, n_resamples=0)
    return as_quantity(infer(sample_of(statistic, data, seed=0), options))
