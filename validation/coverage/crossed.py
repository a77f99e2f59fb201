"""Crossed units, drift, and dependence that is not declared."""

import math
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

from validation.coverage.scenario import RUNS, Scenario

ERROR_RATE = 0.1
AREA = 0.8


def series(shape, rho, rng):
    """Standard normal autoregressions along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= math.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], shocks)


def full(first, second, rng):
    return np.divmod(np.arange(first * second), second)


def sparse(first, second, rng):
    """Four rows for each level of the first factor, on average, in cells chosen at random."""
    return rng.integers(first, size=4 * first), rng.integers(second, size=4 * first)


def unbalanced(first, second, rng):
    """2,000 rows, of which some levels get many times the share of others."""
    shares = (rng.lognormal(size=levels) for levels in (first, second))
    return tuple(rng.choice(len(each), 2000, p=each / each.sum()) for each in shares)


def _latent(cells, sds, rho, rng):
    """A standard normal for each row: the two factors' effects, and unit noise."""
    first, second = cells
    effects = sds[0] * rng.normal(size=first.max() + 1)[first]
    effects += sds[1] * series(second.max() + 1, rho or 0, rng)[second]
    return (effects + rng.normal(size=len(first))) / math.hypot(*sds, 1)


def _outcomes(kind, draw):
    latent = draw()
    if kind == "AUC":
        labels = latent > ndtri(0.7)
        return {"y_true": labels * 1, "y_score": draw() + math.sqrt(2) * ndtri(AREA) * labels}
    if kind == "0/1":
        return {"y_true": (latent < ndtri(ERROR_RATE)) * 1, "y_pred": np.zeros(len(latent), int)}
    return {"value": latent} if kind == "Gaussian" else {"y_true": latent, "y_pred": 0 * latent}


_KINDS = {
    "Gaussian": ("mean", 0.0),
    "squared": ("mse", 1.0),
    "0/1": ("error", ERROR_RATE),
    "AUC": ("auc", AREA),
}


def two_way(kind, layout, levels, sds, rho, weighted, rng):
    """The second factor is time, unless `rho` is None."""
    cells = layout(*levels, rng)
    frame = pd.DataFrame(_outcomes(kind, partial(_latent, cells, sds, rho, rng)))
    frame = frame.assign(first=cells[0], second=cells[1])
    roles = {"group": ["first", "second"]} if rho is None else {"group": "first", "time": "second"}
    weights = {"weight": rng.lognormal(0, 0.7, len(frame))} if weighted else {}
    return {"predictions": frame, **roles, **weights}


def _cell(name, kind, draw, target, runs=RUNS):
    metric, truth = _KINDS[kind]
    return Scenario(
        f"{kind}, {name}", metric, draw, partial(float, truth), target, runs=runs, bootstraps=False
    )


def crossed():
    settings = (
        ("Gaussian", full, (100, 60), (0.3, 1), 0.0, False),
        ("Gaussian", full, (100, 60), (1, 0.3), 0.7, False),
        ("0/1", full, (100, 60), (0.3, 1), 0.5, False),
        ("Gaussian", sparse, (200, 100), (1, 0.5), 0.5, False),
        ("Gaussian", full, (400, 5), (1, 0.1), None, False),
        ("0/1", full, (400, 5), (1, 0.1), None, False),
        ("squared", full, (30, 30), (0.5, 0.5), None, False),
        ("AUC", full, (30, 30), (0.5, 0.5), None, False),
        ("Gaussian", sparse, (200, 100), (1, 1), None, False),
        ("0/1", sparse, (200, 100), (1, 1), None, True),
        ("Gaussian", unbalanced, (40, 20), (0.5, 0.5), None, True),
        ("0/1", unbalanced, (40, 20), (0.5, 0.5), None, False),
    )
    return [
        _cell(
            f"{levels[0]} groups by {levels[1]} "
            + ("groups" if rho is None else f"times, rho = {rho}")
            + f", effects of sd {sds[0]} and {sds[1]}, {layout.__name__}"
            + ", weighted" * weighted,
            kind,
            partial(two_way, kind, layout, levels, sds, rho, weighted),
            0.93,
            runs=150,
        )
        for kind, layout, levels, sds, rho, weighted in settings
    ]


def drifting(kind, rng):
    """A tenth of the latent variance moves slowly."""
    latent = math.sqrt(0.1) * series(2000, 0.99, rng) + math.sqrt(0.9) * rng.normal(size=2000)
    return _outcomes(kind, lambda: latent) | {"time": np.arange(2000)}


def drift():
    return [
        _cell("slow drift, n = 2,000", kind, partial(drifting, kind), 0.92)
        for kind in ("0/1", "Gaussian")
    ]


def repeated_questions(rng):
    """100 questions by 10 samples, in the order of the samples."""
    question = np.tile(np.arange(100), 10)
    right = rng.random(1000) < rng.beta(0.7, 0.3, 100)[question]
    return {"predictions": pd.DataFrame({"question_id": question, "value": right * 1})}


def ordered_rows(rng):
    return _outcomes("squared", partial(series, 500, 0.8, rng))


def undeclared():
    name = "0/1, 100 questions by 10 samples, undeclared"
    return [
        Scenario(name, "mean", repeated_questions, partial(float, 0.7), 0.92, bootstraps=False),
        _cell("rho = 0.8 in row order, n = 500, undeclared", "squared", ordered_rows, 0.92),
    ]
