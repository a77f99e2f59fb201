"""Metrics of calibration, and the regression of outcomes on a model's log odds behind them."""

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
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


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """A weighted logistic regression. Reading a fit with no maximum raises `NotEstimableError`."""

    log_odds: FloatArray
    """The model's own. They are the offset, so every coefficient is 0 if it is calibrated."""
    happened: FloatArray
    weights: FloatArray
    X: FloatArray

    @cached_property
    def coefficients(self) -> FloatArray:
        """Where the likelihood is greatest."""
        from scipy.optimize import minimize

        X, shares, signs = self.X, self.weights / self.weights.sum(), 2 * self.happened - 1

        def loss(at: FloatArray) -> tuple[float, FloatArray]:
            fitted = X @ at + self.log_odds
            gradient = X.T @ (shares * (expit(fitted) - self.happened))
            return -dot(shares, log_expit(signs * fitted)), gradient

        # Plain Newton steps run away from extreme log odds; a trust region holds them.
        start = np.zeros(X.shape[1])
        found = minimize(loss, start, jac=True, hess=self._hessian, method="trust-exact", tol=1e-11)
        with suppress(np.linalg.LinAlgError):
            # The optimiser's own word isn't taken: at a maximum, one more step moves no row.
            step = np.linalg.solve(self._hessian(found.x), loss(found.x)[1])
            if np.abs(X @ step).max() < 1e-3:
                return np.asarray(found.x - step)
        raise NotEstimableError(_NOT_CONVERGED)

    @cached_property
    def influences(self) -> FloatArray:
        """Rows by coefficients: the row's weight times the derivative in that weight."""
        at = self.coefficients
        residuals = (self.happened - expit(self.X @ at + self.log_odds)) / self.weights.sum()
        return np.asarray(self._pulls * (self.weights * residuals)[:, None])

    @cached_property
    def leverage(self) -> FloatArray:
        """The diagonal of the hat matrix."""
        return np.asarray(self._curvature(self.coefficients) * (self._pulls * self.X).sum(axis=1))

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
        fits, n = [], len(self.weights)
        for row, outcome in ((self.log_odds.argmax(), 0), (self.log_odds.argmin(), 1)):
            fit = self.take(np.append(np.arange(n), row))
            fit.happened[-1] = outcome
            # In a case-control set, a row's weight goes by its outcome.
            alike = self.weights[self.happened == outcome]
            fit.weights[-1] = dot(alike, alike) / alike.sum()
            fits.append(fit)
        return fits

    def take(self, rows: IntArray) -> Self:
        """The same regression on these rows."""
        return type(self)(
            self.log_odds[rows], self.happened[rows], self.weights[rows], self.X[rows]
        )

    @cached_property
    def _pulls(self) -> FloatArray:
        return np.asarray(self.X @ np.linalg.inv(self._hessian(self.coefficients)))

    def _curvature(self, at: FloatArray) -> FloatArray:
        fitted = self.X @ at + self.log_odds
        return np.asarray(self.weights / self.weights.sum() * expit(fitted) * expit(-fitted))

    def _hessian(self, at: FloatArray) -> FloatArray:
        return (self.X.T * self._curvature(at)) @ self.X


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

    def ends(self, variance: float, quantile: float) -> tuple[float, float]:
        """The union of the sandwich intervals with and without one confident mistake more.

        A few such mistakes decide an overconfident model's slope, and a sample may hold none.
        `variance` is this statistic's under the rows' design.
        """
        influence = self.influence()
        variance *= self._squares() / dot(influence, influence)
        dependence = max(variance - self._squares(), 0)
        others = [replace(self, fit=fit) for fit in self.fit.contradicted]
        points = np.array([each.value() for each in (self, *others)])
        reach = quantile * np.sqrt([variance, *(each._squares() + dependence for each in others)])
        return float((points - reach).min()), float((points + reach).max())

    def _squares(self) -> float:
        """The HC3 variance, from about how far leaving out each row would move it."""
        moves = self.influence() / (1 - self.fit.leverage)
        return dot(moves, moves)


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
    """The b in logit P(y = 1) = a + b logit(p), fitted by maximum likelihood.

    Any number. The ideal is 1. Below it the probabilities are too extreme, and above it too timid.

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
    """The a in logit P(y = 1) = a + logit(p), fitted by maximum likelihood.

    Any number. The ideal is 0. Above it the probabilities are too low, and below it too high.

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
    """The number of positive rows over the sum of their class's probabilities on all rows.

    From 0 up. The ideal is 1. Above it the probabilities are too low, and below it too high.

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
