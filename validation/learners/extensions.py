"""Groups, time and the learning curve, on a linear problem whose risks are known exactly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import lfilter

import geinfer as gi
from geinfer.arrays import FloatArray
from validation.cells import generator_for
from validation.learners.models import least_squares
from validation.learners.problems import LINEAR, Setting
from validation.learners.references import expected_risk, linear_risk
from validation.learners.runs import QUIET, estimate

RUNS = 300
FEATURES = 5
CURVE_ROWS = 200
_Draw = Callable[[np.random.Generator], tuple[FloatArray, dict[str, Any]]]


def _clustered(groups: int, generator: np.random.Generator) -> tuple[FloatArray, dict[str, Any]]:
    group = np.repeat(np.arange(groups), generator.integers(2, 12, groups))
    shared = generator.normal(size=(groups, FEATURES + 1))[group]
    return (shared + generator.normal(size=shared.shape)) / np.sqrt(2), {"group": group}


def _serial(n: int, generator: np.random.Generator) -> tuple[FloatArray, dict[str, Any]]:
    shocks = generator.normal(size=(n + 100, FEATURES + 1))
    return lfilter([0.6], [1, -0.8], shocks, axis=0)[100:], {"time": np.arange(n)}


DEPENDENT: dict[str, tuple[_Draw, tuple[str, ...]]] = {
    **{f"{count} groups": (partial(_clustered, count), ("auto", "cv")) for count in (10, 30, 100)},
    "200 times": (partial(_serial, 200), ("auto",)),
    "1,000 times": (partial(_serial, 1000), ("auto",)),
}


def dependent(name: str) -> dict[str, float]:
    """Coverage of the final model's risk, and that of cv when the dependence is ignored."""
    draw, methods = DEPENDENT[name]
    covered: dict[str, list[bool]] = {}
    for run in range(RUNS):
        columns, role = draw(generator_for(name, run))
        X = np.ascontiguousarray(columns[:, 1:])
        y = X.sum(axis=1) + columns[:, 0]
        risk = linear_risk(least_squares(X, y), lambda new: new.sum(axis=1), FEATURES)
        by = partial(estimate, least_squares, X, y, metric="mse", seed=run)
        results = {method: by(method=method, **role) for method in methods}
        for method, result in (results | {"ignored": by(method="cv")}).items():
            covered.setdefault(method, []).append(risk in result.interval)
    return {method: float(np.mean(each)) for method, each in covered.items()}


def curve() -> list[list[float]]:
    """For each size: the truth, mean estimate and coverage, of the error and then of the bias."""
    setting, runs = Setting(LINEAR, "linear model", CURVE_ROWS), []
    for run in range(RUNS):
        result = gi.learning_curve(
            setting.fit, *setting.sample(run), metric="mse", seed=run, **QUIET
        )
        frame = result.to_frame()
        truth = frame["n_train"].map(expected_risk)
        bias = truth - expected_risk(CURVE_ROWS)
        error_columns = [truth, frame["point"], truth.between(frame["low"], frame["high"])]
        bias_columns = [bias, frame["bias"], bias.between(frame["bias_low"], frame["bias_high"])]
        runs.append(np.array([frame["n_train"], *error_columns, *bias_columns], dtype=float).T)
    return np.nan_to_num(np.mean(runs, axis=0)).tolist()


def cells() -> dict[str, Callable[[], Any]]:
    """The cells."""
    return {f"dependent: {name}": partial(dependent, name) for name in DEPENDENT} | {"curve": curve}
