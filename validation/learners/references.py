"""Figures known from theory or from other implementations, and holdout across split ratios."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

import geinfer as gi
from validation.cells import generator_for
from validation.learners import models
from validation.learners.problems import FRIEDMAN, LINEAR, LOGISTIC, Setting
from validation.learners.runs import estimate

RUNS, LOGISTIC_REPEATS = 300, 10
TEST_SHARES = (0.05, 0.1, 0.2, 0.33, 0.5, 0.7, 0.9)


def expected_risk(n: int, features: int = LINEAR.features) -> float:
    """Of least squares with an intercept, on Gaussian features with unit noise."""
    return (1 + 1 / n) * (n - 2) / (n - features - 2)


def linear_risk(predictor: models.Predictor, truth: Callable[[Any], Any], features: int) -> float:
    """The exact risk of a linear predictor, on standard normal features with unit noise."""
    probes = np.vstack([np.zeros(features), np.eye(features)])
    errors = predictor(probes) - truth(probes)
    return float(1 + errors[0] ** 2 + ((errors[1:] - errors[0]) ** 2).sum())


def least_squares(n: int, runs: int = RUNS) -> dict[str, float]:
    """How often each textbook interval covers the fitted model's risk."""
    setting, rows = Setting(LINEAR, "linear model", n), []
    for run in range(runs):
        X, y = setting.sample(run)
        risk = linear_risk(setting.fit(X, y), LINEAR.mean, LINEAR.features)
        by = partial(estimate, setting.fit, X, y, metric="mse", seed=run)
        folds = np.arange(n) % 5
        scores = [
            np.mean((setting.fit(X[folds != k], y[folds != k])(X[folds == k]) - y[folds == k]) ** 2)
            for k in range(5)
        ]
        rows.append(
            {
                "nested_cv": risk in by(method="nested_cv").clt,
                "corrected_t": risk in by(method="corrected_t").clt,
                "cv": risk in by(method="cv", folds=5).clt,
                "fold mean": abs(np.mean(scores) - risk) <= 1.96 * np.std(scores) / math.sqrt(5),
                "risk": risk,
            }
        )
    return _means(rows)


def logistic(runs: int = RUNS) -> dict[str, float]:
    """The misses of 90% arcsine intervals, in the example of Bates, Hastie and Tibshirani."""
    setting, rows = Setting(LOGISTIC, "linear model", 100), []
    reach = ndtri(0.95) / (2 * math.sqrt(setting.n))
    for run in range(runs):
        X, y = setting.sample(run)
        risk = setting.risks(setting.fit(X, y))[0]
        own = {"metric": "error", "folds": 10, "stratify": False, "seed": run}
        plain = estimate(setting.fit, X, y, method="cv", **own)
        nested = estimate(setting.fit, X, y, method="nested_cv", repeats=LOGISTIC_REPEATS, **own)
        inflation = nested.std_error * math.sqrt(setting.n) / nested.losses.sd
        distance = [
            abs(math.asin(math.sqrt(each.point)) - math.asin(math.sqrt(risk)))
            for each in (plain, nested)
        ]
        missed = {"cv": distance[0] > reach, "nested_cv": distance[1] > reach * inflation}
        rows.append(missed | {"width": inflation})
    return _means(rows)


def friedman(runs: int = RUNS) -> dict[str, float]:
    """The learner's error, from a fresh test set for each model."""
    setting, rows = Setting(FRIEDMAN, "linear model", 500), []
    for run in range(runs):
        generator = generator_for("Friedman test set", run)
        X, mean = setting.points(generator, 5000)
        y, predicted = mean + generator.normal(size=5000), setting.fit(*setting.sample(run))(X)
        result = gi.estimate(y_true=y, y_pred=predicted, metric="mse", n_resamples=0)
        rows.append({"mean": result.point, "sd": result.losses.sd})
    return _means(rows)


def holdout(test_size: float, runs: int = RUNS) -> list[list[float]]:
    """Each run's point and interval, and the risk of the model that it fitted."""
    setting, rows, fitted = Setting(FRIEDMAN, "linear model", 500), [], []

    def learner(X: Any, y: Any) -> models.Predictor:
        fitted.append(setting.fit(X, y))
        return fitted[-1]

    for run in range(runs):
        own = {"method": "holdout", "test_size": test_size, "seed": run}
        result = estimate(learner, *setting.sample(run), metric="mse", **own)
        risk = setting.risks(fitted.pop())[0]
        rows.append([result.point, result.interval.low, result.interval.high, risk])
    return rows


def _means(rows: list[dict[str, Any]]) -> dict[str, float]:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def cells() -> dict[str, Callable[[], Any]]:
    """The cells."""
    return (
        {f"reference: least squares, n = {n}": partial(least_squares, n) for n in (100, 500)}
        | {"reference: logistic": logistic, "reference: Friedman 1": friedman}
        | {f"holdout: {share}": partial(holdout, share) for share in TEST_SHARES}
    )
