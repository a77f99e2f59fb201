"""Metrics of calibration, and the regression of outcomes on a model's log odds behind them."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial, reduce
from typing import Self

import numpy as np
from scipy.special import log_expit

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot, row_blocks
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import PROBABILITIES
from geinfer.data.vectors import listed
from geinfer.errors import InputError, NotEstimableError
from geinfer.options import Average
from geinfer.stats.metrics.base import UNBOUNDED, Binder, Metric, RowFault, weights_of
from geinfer.stats.metrics.known import LINEAR_OUTLIER, Known, Possible
from geinfer.stats.metrics.means import FunctionOfMeans
from geinfer.stats.metrics.regression import ratio_of_means
from geinfer.stats.metrics.statistic import Statistic
from geinfer.stats.totals import Partitioned

_NOT_CONVERGED = "the logistic regression did not converge"
_MOST_STEPS = 200
# Newton's next step would be about the square of this.
_LAST_STEP = 1e-6
_MOST_PLAIN_STEPS = 8


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """A weighted logistic regression. Reading a fit with no maximum raises `NotEstimableError`."""

    log_odds: FloatArray
    """The model's own. They are the offset, so every coefficient is 0 if it is calibrated."""
    happened: FloatArray
    weights: FloatArray
    X: FloatArray
    start: FloatArray | None = None
    """Coefficients near the maximum, if any are known."""

    @cached_property
    def coefficients(self) -> FloatArray:
        """Where the likelihood is greatest."""
        at = np.zeros(self.X.shape[1]) if self.start is None else self.start
        for _ in range(_MOST_PLAIN_STEPS):
            step, move = self._newton_step(at)
            if move < _LAST_STEP:
                return at - step
            if not move < 1:
                break
            at = at - step
        # Longer steps can run away from extreme log odds; a trust region holds them.
        at = self._within_trust_region(at)
        # The optimiser's own word isn't taken: at a maximum, one more step moves no row.
        step, move = self._newton_step(at)
        if move < 1e-3:
            return at - step
        raise NotEstimableError(_NOT_CONVERGED)

    def _newton_step(self, at: FloatArray) -> tuple[FloatArray, float]:
        """The step back to the maximum, and the most that it moves any row's log odds."""
        gradient, hessian = self._derivatives(at)
        try:
            step = np.asarray(np.linalg.solve(hessian, gradient), np.float64)
        except np.linalg.LinAlgError:
            return at, math.inf
        with np.errstate(all="ignore"):
            return step, float(np.abs(self.X @ step).max())

    def _within_trust_region(self, start: FloatArray) -> FloatArray:
        from scipy.optimize import minimize

        signs, shares = 2 * self.happened - 1, self.weights / self.weights.sum()
        derivatives = lru_cache(1)(lambda *at: self._derivatives(np.array(at)))

        def loss(at: FloatArray) -> tuple[float, FloatArray]:
            fitted = self.X @ at + self.log_odds
            return -dot(shares, log_expit(signs * fitted)), derivatives(*at)[0]

        def hessian(at: FloatArray) -> FloatArray:
            return derivatives(*at)[1]

        found = minimize(loss, start, jac=True, hess=hessian, method="trust-exact", tol=1e-11)
        return np.asarray(found.x)

    @cached_property
    def influences(self) -> FloatArray:
        """Rows by coefficients: the row's weight times the derivative in that weight."""
        inverse = np.linalg.inv(self._hessian)
        parts = self._in_blocks(self.coefficients)
        return np.concatenate([X @ inverse * residuals[:, None] for X, residuals, _ in parts])

    def robust_variance(self, contrast: FloatArray) -> float:
        """The HC3 variance of a contrast, from about how far leaving out each row would move it."""
        whitening, squares = self._sandwich
        return dot(contrast @ whitening @ squares, contrast @ whitening)

    @cached_property
    def _sandwich(self) -> tuple[FloatArray, FloatArray]:
        """In the basis where the Hessian is the identity, a spline's terms don't cancel."""
        try:
            whitening = np.linalg.inv(np.linalg.cholesky(self._hessian)).T
        except np.linalg.LinAlgError:
            raise NotEstimableError(_NOT_CONVERGED) from None
        squares = np.zeros_like(whitening)
        for X, residuals, curvature in self._in_blocks(self.coefficients):
            white = whitening.T @ X.T
            moves = white * (residuals / (1 - curvature * (white**2).sum(axis=0)))
            squares += moves @ moves.T
        return whitening, squares

    def refitted(self, counts: IntArray) -> FloatArray:
        """The coefficients under each row of `counts`; NaN where there is no maximum."""
        k, signs = self.X.shape[1], 2 * self.happened - 1
        X, offset = self.X * signs[:, None], self.log_odds * signs
        products = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
        reach, weights = np.abs(X).max(axis=0), counts * self.weights
        at, found = self.coefficients[None], np.full((len(counts), k), np.nan)
        active = np.arange(len(counts))
        for _ in range(_MOST_STEPS):
            with np.errstate(over="ignore"):
                missed = 1 / (1 + np.exp(at @ X.T + offset))
            weighted = weights * missed
            hessians = ((weighted * (1 - missed)) @ products).reshape(-1, k, k)
            solvable = np.linalg.slogdet(hessians)[0] > 0
            hessians[~solvable] = np.eye(k)
            steps = np.linalg.solve(hessians, (weighted @ X)[:, :, None])[:, :, 0]
            moves = np.maximum(np.abs(steps) @ reach, np.finfo(float).tiny)
            with np.errstate(invalid="ignore"):
                # Cut to the log of the most that it moves a row, a step can't lower the likelihood.
                at = at + steps * (np.log1p(moves) / moves)[:, None]
            done = solvable & (moves < _LAST_STEP)
            found[active[done]] = at[done]
            if not (going := solvable & ~done & np.isfinite(moves)).any():
                break
            if not going.all():
                active, at, weights = active[going], at[going], weights[going]
        return found

    @cached_property
    def contradicted(self) -> list[Self]:
        """The fits with one more row, on which the model is at its surest one way, and wrong."""
        fits = []
        for row, outcome in ((self.log_odds.argmax(), 0), (self.log_odds.argmin(), 1)):
            # In a case-control set, a row's weight goes by its outcome.
            alike = self.weights[self.happened == outcome]
            added = self.log_odds[row], outcome, dot(alike, alike) / alike.sum(), self.X[row]
            own = self.log_odds, self.happened, self.weights, self.X
            columns = [np.concatenate([a, [b]]) for a, b in zip(own, added, strict=True)]
            fits.append(self._of(columns))
        return fits

    def take(self, rows: IntArray) -> Self:
        """The same regression on these rows."""
        columns = (self.log_odds, self.happened, self.weights, self.X)
        return self._of([each.take(rows, axis=0) for each in columns])

    def _of(self, columns: list[FloatArray]) -> Self:
        """A fit to similar rows, which starts from this one's coefficients if they are known."""
        log_odds, happened, weights, X = columns
        found = vars(self).get("coefficients")
        # Rounded, so that the order of the rows leaves no trace in the last digits.
        start = self.start if found is None else found.round(9)
        return type(self)(log_odds, happened, weights, X, start)

    @cached_property
    def _hessian(self) -> FloatArray:
        return self._derivatives(self.coefficients)[1]

    def _derivatives(self, at: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The gradient and the Hessian of the mean negative log likelihood."""
        gradient, hessian = np.zeros(len(at)), np.zeros((len(at), len(at)))
        for X, residuals, curvature in self._in_blocks(at):
            gradient -= residuals @ X
            hessian += np.multiply(X.T, curvature, order="C") @ X
        return gradient, hessian

    def _in_blocks(self, at: FloatArray) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
        """A few rows of X at a time, with their weighted residuals and curvatures."""
        total, columns = self.weights.sum(), (self.log_odds, self.happened, self.weights)
        for X, offset, happened, weights in row_blocks(self.X, *columns):
            fitted, shares = np.dot(X, at) + offset, weights / total
            odds = np.exp(-np.abs(fitted))
            larger = 1 / (1 + odds)
            smaller = odds * larger
            chance = np.where(fitted > 0, larger, smaller)
            yield X, shares * (happened - chance), shares * smaller * larger


@dataclass(frozen=True, eq=False)
class Recalibration(Statistic):
    """A linear combination of a fit's coefficients, plus what it is for a calibrated model."""

    fit: LogisticFit
    contrast: FloatArray
    ideal: float = 0.0
    bounds = (-math.inf, math.inf)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", self.fit.weights)

    @classmethod
    def slope(cls, log_odds: FloatArray, happened: FloatArray, weights: FloatArray) -> Self:
        """The coefficient of the log odds, beside an intercept."""
        yes, no = (log_odds[(happened == outcome) & (weights > 0)] for outcome in (1, 0))
        if np.ptp(log_odds[weights > 0]) == 0:
            raise NotEstimableError("the probabilities don't vary")
        if yes.min(initial=np.inf) >= no.max(initial=-np.inf) or no.min() >= yes.max():
            raise NotEstimableError("the probabilities separate the outcomes perfectly")
        X = np.column_stack([np.ones(len(log_odds)), log_odds])
        return cls(LogisticFit(log_odds, happened, weights, X), np.array([0.0, 1.0]), 1.0)

    @classmethod
    def intercept(cls, log_odds: FloatArray, happened: FloatArray, weights: FloatArray) -> Self:
        """Calibration-in-the-large: the intercept with the slope held at 1."""
        X = np.ones((len(log_odds), 1))
        return cls(LogisticFit(log_odds, happened, weights, X), np.ones(1))

    def value(self) -> float:
        return self.ideal + dot(self.fit.coefficients, self.contrast)

    def values(self, counts: IntArray) -> FloatArray:
        return self.ideal + self.fit.refitted(counts) @ self.contrast

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        fit = self.fit if counts is None else replace(self.fit, weights=self.weights * counts)
        try:
            return fit.influences @ self.contrast
        except NotEstimableError:
            return np.full(self.n, np.nan)

    def known(self) -> Known:
        """A few confident mistakes decide an overconfident model's fit, and may all be unseen."""
        moves = [0.0]
        for fit in self.fit.contradicted:
            with suppress(NotEstimableError):
                moves.append(replace(self, fit=fit).value() - self.value())
        return Known(-min(moves), max(moves), LINEAR_OUTLIER)

    def take(self, rows: IntArray) -> Self:
        return replace(self, fit=self.fit.take(rows))

    def keys(self) -> list[AnyArray]:
        return [self.fit.log_odds, self.fit.happened, self.weights]

    def ends(self, variance: float | None, quantile: float) -> tuple[float, float]:
        """The union of the sandwich intervals with and without one confident mistake more.

        A few such mistakes decide an overconfident model's slope, and a sample may hold none.
        `variance` is this statistic's under the rows' design; None for independent, equal rows.
        """
        own = self.fit.robust_variance(self.contrast)
        if variance is None:
            variance = own
        else:
            influence = self.influence()
            variance *= own / dot(influence, influence)
        fits, dependence = self.fit.contradicted, max(variance - own, 0)
        points = np.array([replace(self, fit=fit).value() for fit in (self.fit, *fits)])
        others = [fit.robust_variance(self.contrast) + dependence for fit in fits]
        reach = quantile * np.sqrt([variance, *others])
        return float((points - reach).min()), float((points + reach).max())


class CalibrationMetric(Metric):
    """How the probabilities of one class agree with how often it occurs."""

    need = PROBABILITIES
    higher_is_better = None

    def averaging(self, data: Observations) -> Average:
        if data.positive is None:
            raise InputError(
                f"{self.name} is about one class. Name one of {listed(present(data.classes))} "
                "with positive= (--positive)."
            )
        return "binary"

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []  # The labels' own share is calibrated by construction.

    def _happened(self, data: Observations) -> FloatArray:
        self.averaging(data)
        return np.equal(present(data.y_true), present(data.positive)).astype(np.float64)


class RecalibrationMetric(CalibrationMetric):
    """A coefficient of the logistic regression of the outcome on the predicted log odds."""

    bounds = UNBOUNDED

    @abstractmethod
    def _fit(self, *columns: FloatArray) -> Recalibration: ...

    def _statistic(self, data: Observations) -> Statistic:
        happened, code = self._happened(data), present(data.positive)
        logs = partial(data.log_probabilities, slice(None))
        others = (other for other in range(len(present(data.classes))) if other != code)
        log_odds = logs(code) - reduce(np.logaddexp, map(logs, others))
        certain, weights = np.isinf(log_odds), weights_of(data)
        if (wrong := certain & ((log_odds > 0) != happened) & (weights > 0)).any():
            raise NotEstimableError(
                RowFault.of(
                    f"{self.name} is undefined: the model was certain and wrong",
                    wrong,
                    ", so its log odds are infinite. Give unrounded probabilities or y_logit=, or "
                    "use observed_over_expected.",
                )
            )
        # Rows that are certain and right add nothing to the likelihood.
        weights = np.where(certain, 0.0, weights)
        try:
            if len(np.unique(happened[weights > 0])) < 2:
                raise NotEstimableError("it needs both outcomes among the uncertain rows")
            log_odds = np.where(weights > 0, log_odds, log_odds[weights > 0].min())
            statistic = self._fit(log_odds, happened, weights)
            statistic.value()
        except NotEstimableError as reason:
            raise NotEstimableError(f"{self.name} is undefined here: {reason}.") from None
        return statistic


class CalibrationSlope(RecalibrationMetric):
    """The calibration slope, which shows whether the probabilities are too extreme or too timid.

    It is b in the logistic regression `logit P(y = 1) = a + b logit(p)`, fitted by maximum
    likelihood. Here y is 1 for a positive row, p is the predicted probability, and
    `logit(p) = log(p / (1 - p))`. With more than two classes, name one with `positive=`.

    It can be any number. The ideal is 1. Below 1 the probabilities are too extreme, and above 1
    they are too close to their average.

    Examples:
        >>> import geinfer as gi
        >>> rows = {"y_true": [1, 0, 0, 0, 1, 1, 1, 0], "y_prob": [0.1] * 4 + [0.9] * 4}
        >>> round(gi.estimate(metric="calibration_slope", **rows).point, 3)
        0.5
    """

    name = "calibration_slope"
    ideal = 1.0

    def _fit(self, *columns: FloatArray) -> Recalibration:
        return Recalibration.slope(*columns)


class CalibrationInTheLarge(RecalibrationMetric):
    """The calibration intercept, which shows whether the probabilities run too high or too low.

    It is a in the logistic regression `logit P(y = 1) = a + logit(p)`, fitted by maximum likelihood
    with the slope held at 1. Here y is 1 for a positive row, p is the predicted probability, and
    `logit(p) = log(p / (1 - p))`. With more than two classes, name one with `positive=`.

    It can be any number. The ideal is 0. Above 0 the probabilities are too low, and below 0 they
    are too high.

    Examples:
        >>> import geinfer as gi
        >>> rows = {"y_true": [1, 1, 0, 0], "y_prob": [0.25] * 4}
        >>> round(gi.estimate(metric="calibration_in_the_large", **rows).point, 3)
        1.099
    """

    name = "calibration_in_the_large"
    ideal = 0.0

    def _fit(self, *columns: FloatArray) -> Recalibration:
        return Recalibration.intercept(*columns)


class ObservedOverExpected(CalibrationMetric):
    """The number of positive rows, divided by the number that the model expected.

    It is `sum(y) / sum(p)`, where y is 1 for a positive row and 0 otherwise, and p is the predicted
    probability of being positive. With more than two classes, name one with `positive=`.

    It ranges from 0 upwards. The ideal is 1. Above 1 the probabilities are too low, and below 1
    they are too high.

    Examples:
        >>> import geinfer as gi
        >>> rows = {"y_true": [1, 1, 0, 0], "y_prob": [0.25] * 4}
        >>> gi.estimate(metric="observed_over_expected", **rows).point
        2.0
    """

    name = "observed_over_expected"
    ideal = 1.0
    outlier = LINEAR_OUTLIER

    def binder(self, first: Observations) -> Binder:
        return self._ratio

    def possible(
        self, bind: Binder, like: Observations, parts: Partitioned[Observations]
    ) -> Possible:
        """One more event, where none was expected, unless the share of events is given."""
        rows = (np.array([1.0, 0.0]),) if like.prevalence is None else ()
        return Possible(rows, outlier=self.outlier)

    def _statistic(self, data: Observations) -> Statistic:
        return self._means(self._ratio, data)

    def _ratio(self, data: Observations) -> FunctionOfMeans:
        happened = self._happened(data)
        expected = present(data.y_prob)[:, present(data.positive)]
        return ratio_of_means(happened, expected, weights_of(data))

    def _why_undefined(self, data: Observations) -> str:
        return "every probability is 0, so no event was expected"
