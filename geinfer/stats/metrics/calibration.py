"""Logistic recalibration: a regression of the outcomes on a model's log odds, as a statistic."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.errors import NotEstimableError
from geinfer.stats.metrics.statistic import Statistic

_NOT_CONVERGED = "the logistic regression did not converge"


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
        """Rows by coefficients: about how far each would move were the row left out (HC3)."""
        at = self.coefficients
        pulls = self.X @ np.linalg.inv(self._hessian(at))
        leverage = self._curvature(at) * (pulls * self.X).sum(axis=1)
        residuals = (self.happened - expit(self.X @ at + self.log_odds)) / self.weights.sum()
        return np.asarray(pulls * (self.weights * residuals / (1 - leverage))[:, None])

    @cached_property
    def contradicted(self) -> list[Self]:
        """The fits with one more row, on which the model is at its surest one way, and wrong."""
        fits, n = [], len(self.weights)
        for row, outcome in ((self.log_odds.argmax(), 0), (self.log_odds.argmin(), 1)):
            fit = self.take(np.append(np.arange(n), row))
            fit.happened[-1] = outcome
            fit.weights[-1] = dot(self.weights, self.weights) / self.weights.sum()
            fits.append(fit)
        return fits

    def take(self, rows: IntArray) -> Self:
        """The same regression on these rows."""
        return type(self)(
            self.log_odds[rows], self.happened[rows], self.weights[rows], self.X[rows]
        )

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
        yes, no = log_odds[happened == 1], log_odds[happened == 0]
        if np.ptp(log_odds) == 0:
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
        values = np.full(len(counts), np.nan)
        for replicate, drawn in enumerate(counts):
            with suppress(NotEstimableError):
                values[replicate] = self._counted(drawn).value()
        return values

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        return (self if counts is None else self._counted(counts)).fit.influences @ self.contrast

    def take(self, rows: IntArray) -> Self:
        return replace(self, fit=self.fit.take(rows))

    def keys(self) -> list[AnyArray]:
        return [self.fit.log_odds, self.fit.happened, self.weights]

    def ends(self, variance: float, quantile: float) -> tuple[float, float]:
        """The union of the sandwich intervals with and without one confident mistake more.

        A few such mistakes decide an overconfident model's slope, and a sample may hold none.
        `variance` is this statistic's under the rows' design.
        """
        dependence = max(variance - self._squares(), 0)
        others = [replace(self, fit=fit) for fit in self.fit.contradicted]
        points = np.array([each.value() for each in (self, *others)])
        reach = quantile * np.sqrt([variance, *(each._squares() + dependence for each in others)])
        return float((points - reach).min()), float((points + reach).max())

    def _squares(self) -> float:
        influence = self.influence()
        return dot(influence, influence)

    def _counted(self, counts: IntArray) -> Self:
        return replace(self, fit=replace(self.fit, weights=self.weights * counts))
