"""The simulated problems, and the true risk of a model on each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr

from geinfer.arrays import FloatArray
from validation.cells import generator_for
from validation.learners import models

TRUTH_POINTS = 40_000


@dataclass(frozen=True)
class Problem:
    """Independent features, and the mean of the label given them."""

    name: str
    features: int
    mean: Callable[[FloatArray], FloatArray]
    uniform: bool = False
    binary: bool = False

    @property
    def metrics(self) -> tuple[str, str]:
        """A per-row metric and a set metric."""
        return ("error", "auc") if self.binary else ("mse", "r2")


def _friedman(X: FloatArray) -> FloatArray:
    curved = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return curved + 10 * X[:, 3] + 5 * X[:, 4]


LINEAR = Problem("linear", 20, lambda X: X[:, :5].sum(axis=1))
LOGISTIC = Problem("logistic", 10, lambda X: expit(X[:, 0]), binary=True)
FRIEDMAN = Problem("Friedman 1", 10, _friedman, uniform=True)


@dataclass(frozen=True)
class Setting:
    """A learner on a problem at one size."""

    problem: Problem
    model: str
    n: int

    @property
    def name(self) -> str:
        return f"{self.problem.name}, {self.model}, n = {self.n:,}"

    @property
    def fit(self) -> models.Fit:
        if self.model == "tree":
            return models.tree
        return models.logistic if self.problem.binary else models.least_squares

    def sample(self, replication: int) -> tuple[FloatArray, FloatArray]:
        """The same data for every method."""
        generator = generator_for(self.name, replication)
        X, mean = self.points(generator, self.n)
        if self.problem.binary:
            return X, (generator.random(self.n) < mean).astype(np.float64)
        return X, mean + generator.normal(size=self.n)

    def points(self, generator: np.random.Generator, n: int) -> tuple[FloatArray, FloatArray]:
        """Features as the learner reads them, and the mean label of each row."""
        shape = (n, self.problem.features)
        X = generator.random(shape) if self.problem.uniform else generator.normal(size=shape)
        mean = self.problem.mean(X)
        if self.model == "tree":
            X = ((X if self.problem.uniform else ndtr(X)) * models.BINS).astype(np.uint8)
        return X, mean

    @cached_property
    def _population(self) -> tuple[FloatArray, FloatArray]:
        size = max(TRUTH_POINTS, 80 * self.n)
        return self.points(generator_for(f"{self.problem.name} population"), size)

    def risks(self, predictor: models.Predictor) -> list[float]:
        """The two metrics on fresh points, with the label's noise integrated out."""
        X, mean = self._population
        predicted = predictor(X)
        if not self.problem.binary:
            mse = float(np.mean((predicted - mean) ** 2)) + 1
            return [mse, 1 - mse / (float(mean.var()) + 1)]
        level = (predicted * 4096).astype(np.intp)
        positives, negatives = np.bincount(level, mean), np.bincount(level, 1 - mean)
        beaten = np.cumsum(negatives) - negatives / 2
        auc = positives @ beaten / (positives.sum() * negatives.sum())
        return [float(np.where(predicted > 0.5, 1 - mean, mean).mean()), float(auc)]


SETTINGS = [
    Setting(problem, model, n)
    for problem in (LINEAR, LOGISTIC, FRIEDMAN)
    for model in ("linear model", "tree")
    for n in (100, 500)
]
LARGE = [Setting(FRIEDMAN, "tree", n) for n in (2000, 8000)]
"""A learner that is unstable, and still improves quickly with more rows."""
