"""Predicted probabilities: their calibration, and the net benefit of acting on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from geinfer.arrays import AnyArray, FloatArray, dot
from geinfer.data.observations import Observations, present
from geinfer.errors import NotEstimableError
from geinfer.estimators.risk import sample_of
from geinfer.options import Options
from geinfer.records.interval import Interval
from geinfer.records.results import Calibration, CurvePoint, NetBenefit, Quantity
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.inference import infer
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import UNBOUNDED, UNIT_RANGE, weights_of
from geinfer.stats.metrics.calibration import LogisticFit, Recalibration
from geinfer.stats.metrics.means import Mean
from geinfer.summary.measures import as_quantity
from geinfer.wording import counted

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
_CLIP = 1e-12
_SANDWICH = "sandwich, with a pseudo-row"
# The decision curve's possible spans, and its thresholds as shares of the span.
_SPANS = (0.02, 0.1, 0.2, 0.4, 1.0)
_CURVE = (0.01, *(step / 20 for step in range(1, 19)))
_TABLE = (0.05, 0.1, 0.2, 0.3, 0.5)


def calibration_of(data: Observations, confidence_level: float) -> Calibration:
    """Of the positive class; without one, of whichever class the model finds most likely."""
    probabilities, labels = present(data.y_prob), present(data.y_true)
    code = 1 if data.positive is None and probabilities.shape[1] == 2 else data.positive
    if code is None:
        event = "the most probable class is the right one"
        chance, happened = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    else:
        event = f"the label is {present(data.classes)[code]}"
        chance, happened = probabilities[:, code], labels == code
    rows = _Forecasts(np.clip(chance, 0, 1), happened.astype(np.float64), data, confidence_level)
    if data.weight is not None:
        rows = rows.take(data.weight > 0)
    slope, in_the_large = _recalibration(rows)
    return Calibration(
        event=event,
        slope=slope,
        in_the_large=in_the_large,
        observed_over_expected=_observed_over_expected(rows),
        bins=_bins(rows),
        curve=_curve(rows),
    )


@dataclass(frozen=True)
class _Forecasts:
    chance: FloatArray
    happened: FloatArray
    data: Observations
    confidence_level: float

    def take(self, rows: AnyArray) -> "_Forecasts":
        design = replace(self.data, y_prob=None).take(rows)
        return _Forecasts(self.chance[rows], self.happened[rows], design, self.confidence_level)

    def expected(self) -> float:
        return float(np.average(self.chance, weights=self.data.weight))

    def observed(self) -> Quantity:
        return _mean_quantity(self.happened, self.data, UNIT_RANGE, self.confidence_level)

    def quantity(self, statistic: Recalibration) -> Quantity:
        """A recalibration of these rows, with its interval under their design."""
        point, influence, data = statistic.value(), statistic.influence(), self.data
        variance, df = dot(influence, influence), None
        level, weights = self.confidence_level, statistic.weights
        try:
            if any(role is not None for role in (data.weight, data.group, data.time, data.strata)):
                # To first order the estimate is a weighted mean of these.
                spread = _mean_sample(influence * weights.sum() / weights, data).spread
                variance, df = spread.robust_variance, spread.robust_df
            low, high = statistic.ends(variance, Level((1 - level) / 2).quantile(df))
        except (NoIntervalError, NotEstimableError) as reason:
            return Quantity(point=point, note=f"No interval: {reason}.")
        interval = Interval(low=low, high=high, confidence_level=level, method=_SANDWICH)
        return Quantity(point=point, interval=interval)


def _recalibration(rows: _Forecasts) -> tuple[Quantity, Quantity]:
    """The slope, and the intercept with the slope held at 1."""
    certain = (rows.chance == 0) | (rows.chance == 1)
    if wrong := int((certain & (rows.chance != rows.happened)).sum()):
        return _undefined(
            f"The model was certain and wrong on {counted(wrong, 'row')}, where the logit is "
            "infinite."
        )
    # Rows that are certain and right add nothing to the likelihood, so leaving them out is exact.
    rows = rows.take(~certain)
    if len(np.unique(rows.happened)) < 2:
        return _undefined("Needs both outcomes among the rows with a probability between 0 and 1.")
    chance = np.clip(rows.chance, _CLIP, 1 - _CLIP)

    def fitted(make: Callable[[FloatArray, FloatArray, FloatArray], Recalibration]) -> Quantity:
        try:
            return rows.quantity(make(logit(chance), rows.happened, weights_of(rows.data)))
        except NotEstimableError as reason:
            return Quantity(point=None, note=f"Undefined: {reason}.")

    slope, in_the_large = fitted(Recalibration.slope), fitted(Recalibration.intercept)
    if not (clipped := int((chance != rows.chance).sum())):
        return slope, in_the_large
    note = f"Probabilities within {_CLIP:g} of 0 or 1 were clipped, on {counted(clipped, 'row')}."
    return _noted(slope, note), _noted(in_the_large, note)


def _noted(found: Quantity, note: str) -> Quantity:
    return replace(found, note=f"{found.note} {note}" if found.note else note)


def _undefined(reason: str) -> tuple[Quantity, Quantity]:
    return Quantity(point=None, note=reason), Quantity(point=None, note=reason)


def _observed_over_expected(rows: _Forecasts) -> Quantity:
    observed, expected = rows.observed(), rows.expected()
    if expected < 1e-300:
        return Quantity(point=None, note="No event was expected.")
    interval = observed.interval
    if interval is not None:
        interval = replace(interval, low=interval.low / expected, high=interval.high / expected)
    return replace(observed, point=present(observed.point) / expected, interval=interval)


def _bins(rows: _Forecasts) -> tuple[CurvePoint, ...]:
    """Rows with equal probabilities stay together, so there may be fewer bins than asked for."""
    count = min(_MOST_BINS, max(rows.data.n // _ROWS_PER_BIN, 2))
    edges = np.quantile(rows.chance, np.arange(1, count) / count, method="lower")
    codes = np.searchsorted(edges, rows.chance)
    parts = [rows.take(codes == code) for code in np.unique(codes)]
    return tuple(
        CurvePoint(at=part.expected(), n=part.data.n, estimate=replace(part.observed(), note=None))
        for part in parts
    )


def _curve(rows: _Forecasts) -> tuple[CurvePoint, ...]:
    rarer = min(rows.happened.sum(), (1 - rows.happened).sum())
    logits = logit(np.clip(rows.chance, *_SPLINE_RANGE))
    knots = np.unique(np.quantile(logits, next((q for need, q in _KNOTS if rarer >= need), ())))
    if len(knots) < 3 or len(np.unique(logits)) < 2 * len(knots):
        return ()
    fit = LogisticFit(logits, rows.happened, weights_of(rows.data), _spline_basis(logits, knots))
    grid = np.linspace(*expit(np.quantile(logits, [0.005, 0.995])), _CURVE_POINTS)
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
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    tapered = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, tapered[:, :-1] - tapered[:, -1:]])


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
    code = present(data.positive)
    chance, positive = present(data.y_prob)[:, code], present(data.y_true) == code
    reach = min(float(np.quantile(chance, 0.99)), 1.0)
    span = next(span for span in _SPANS if reach <= span)
    tabulated = set(thresholds) or {round(span * share, 6) for share in _TABLE}
    curve = []
    for threshold in sorted(tabulated | {round(span * share, 6) for share in _CURVE}):
        harm = threshold / (1 - threshold)
        if_acting = np.where(positive, 1, -harm)
        model = _mean_quantity(
            if_acting * (chance >= threshold), data, (-harm, 1), confidence_level
        )
        curve.append(
            NetBenefit(
                threshold=threshold,
                model=replace(model, note=None) if model.interval else model,
                act_on_all=float(np.average(if_acting, weights=data.weight)),
                tabulated=threshold in tabulated,
            )
        )
    return tuple(curve)


def _mean_sample(
    values: FloatArray, data: Observations, bounds: tuple[float, float] = UNBOUNDED
) -> Sample:
    """The weighted mean of a value for each row, under the rows' design."""
    return sample_of(Mean.of(values.astype(np.float64), weights_of(data), bounds), data, seed=0)


def _mean_quantity(
    values: FloatArray, data: Observations, bounds: tuple[float, float], confidence_level: float
) -> Quantity:
    """That mean with its recommended interval."""
    options = Options(confidence_level=confidence_level, n_resamples=0)
    return as_quantity(infer(_mean_sample(values, data, bounds), options))
