"""Whether a planned test set reaches its power when it is analysed as planned."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.signal import lfilter

import geinfer as gi
from validation.cells import generator_for
from validation.coverage import tables

RUNS, ASSUMED_RUNS, PILOTS = 500, 4000, 300
_PILOT_ROWS = 100_000
_MOST_TRIED = 20_000
_GROUP_SIZE, _ICC = 10, 0.1

# A source gives the keywords of estimate, or the models of compare, for a number of rows.
Source = Callable[[np.random.Generator, int], dict]


def _errors(generator: np.random.Generator, n: int, rate: float) -> dict:
    return {"value": 1.0 * (generator.random(n) < rate), "metric": "mean"}


def _grouped_errors(generator: np.random.Generator, n: int) -> dict:
    group, total = np.arange(n) // _GROUP_SIZE, 1 / _ICC - 1
    rates = generator.beta(0.1 * total, 0.9 * total, group[-1] + 1)
    return {"value": 1.0 * (generator.random(n) < rates[group]), "metric": "mean", "group": group}


def _squared(generator: np.random.Generator, n: int) -> dict:
    return {"y_true": np.zeros(n), "y_pred": generator.normal(size=n), "metric": "mse"}


def _graded(generator: np.random.Generator, n: int) -> dict:
    return {"value": generator.beta(2, 8, n), "metric": "mean", "bounds": (0, 1)}


def _scores(generator: np.random.Generator, n: int) -> dict:
    y = generator.random(n) < 0.3
    return {"y_true": y, "y_score": generator.normal(size=n) + 1.466 * y, "metric": "auc"}


def _disagreeing(generator: np.random.Generator, n: int, first: float, second: float) -> dict:
    draw = generator.random(n)
    models = {"a": 1.0 * (draw < first), "b": 1.0 * (draw > 1 - second)}
    return {"models": models, "metric": "mean"}


def _two_regressions(generator: np.random.Generator, n: int) -> dict:
    shared, a, b = generator.normal(size=(3, n)) * math.sqrt(0.5)
    models = {"a": 1.15 * (shared + a), "b": shared + b}
    return {"models": models, "labels": np.zeros(n), "metric": "mse"}


def _analyse(arguments: dict, **options):
    if "models" in arguments:
        return gi.compare(**arguments, n_resamples=0, **options).pair("a", "b")
    return gi.estimate(**arguments, n_resamples=0, **options)


def reached(name: str, source: Source, goal: dict, pilot: bool) -> dict[str, float]:
    """The plan's rows and power, and the share of simulated test sets that reach the goal."""
    if pilot:
        goal = goal | {"pilot": _analyse(source(generator_for(f"{name} pilot"), _PILOT_ROWS))}
    plan = gi.sample_size(**goal)
    runs = RUNS if pilot or plan.n_groups else ASSUMED_RUNS
    found = (_succeeds(plan, source(generator_for(name, run), plan.n)) for run in range(runs))
    return {"n": plan.n, "planned": plan.power, "reached": sum(found) / runs}


def _succeeds(plan: gi.SampleSize, arguments: dict) -> bool:
    result = _analyse(arguments, alternative=plan.alternative)
    if plan.goal == "below":
        return result.interval.high < plan.threshold
    if plan.goal == "above":
        return result.interval.low > plan.threshold
    return result.significant and result.point > 0


def from_small_pilots(name: str, source: Source, goal: dict, rows: int) -> dict[str, float]:
    """Each pilot's plan is tried once. A pilot on the wrong side of the limit gives no plan."""
    generator, sizes, successes = generator_for(name), [], []
    for _ in range(PILOTS):
        with suppress(gi.InputError):
            plan = gi.sample_size(**goal, pilot=_analyse(source(generator, rows)))
            sizes.append(plan.n)
            tried = source(generator, min(plan.n, _MOST_TRIED))
            successes.append(_succeeds(plan, tried))
    return {"plans": len(sizes), "n": float(np.median(sizes)), "reached": float(np.mean(successes))}


def _gaps(generator: np.random.Generator, n: int, rho: float = 0, squared: bool = False) -> dict:
    """Two models' values, 0.3 apart on average; with `rho`, as series."""
    a, b = lfilter([math.sqrt(1 - rho**2)], [1, -rho], generator.normal(size=(2, n + 50)))[:, 50:]
    models = {"a": 1.3 * a**2, "b": b**2} if squared else {"a": a + 0.3, "b": b}
    return {"models": models, "metric": "mean"} | ({"time": np.arange(n)} if rho else {})


def _real(table: str, metric: str, generator: np.random.Generator, n: int) -> dict:
    population = tables.population(table)
    rows = generator.integers(len(population.labels), size=n)
    return {
        "y_true": population.labels[rows],
        "y_pred": population.predictions[rows],
        "metric": metric,
    }


SMALL_PILOTS: dict[str, tuple[Source, dict, int]] = {
    "normal values 0.3 apart, 10 rows": (_gaps, {"difference": 0.3}, 10),
    "squared values 0.3 apart, 30 rows": (partial(_gaps, squared=True), {"difference": 0.3}, 30),
    "AR(0.8) values 0.3 apart, 100 times": (partial(_gaps, rho=0.8), {"difference": 0.3}, 100),
    "their squares, 100 times": (partial(_gaps, rho=0.8, squared=True), {"difference": 0.3}, 100),
    "errors 0.04 apart, 30 rows": (
        partial(_disagreeing, first=0.08, second=0.04),
        {"difference": 0.04},
        30,
    ),
    "error of 0.05 below 0.1, 50 rows": (partial(_errors, rate=0.05), {"below": 0.1}, 50),
    "MSE of 1 below 1.5, 30 rows": (_squared, {"below": 1.5}, 30),
} | {
    f"{table}, {metric} below {limit:,}, {rows} rows": (
        partial(_real, table, metric),
        {"below": limit},
        rows,
    )
    for table, metric, limit, rows in (
        ("AER/CPS1988", "mae", 300, 100),
        ("causaldata/scorecard", "mae", 6250, 50),
        ("Ecdat/VietNamH", "mse", 0.355, 50),
        ("mosaicData/TenMileRace", "mse", 1_200_000, 50),
        ("dplyr/storms", "mae", 18.8, 50),
    )
}


PLANS: dict[str, tuple[Source, dict, bool]] = {
    "error of 0.005 below 0.01": (
        partial(_errors, rate=0.005),
        {"below": 0.01, "rate": 0.005},
        False,
    ),
    "accuracy of 0.93 above 0.9": (
        partial(_errors, rate=0.93),
        {"above": 0.9, "rate": 0.93},
        False,
    ),
    "error of 0.1 below 0.13, groups of 10, ICC 0.1": (
        _grouped_errors,
        {"below": 0.13, "rate": 0.1, "group_size": _GROUP_SIZE, "icc": _ICC},
        False,
    ),
    "MSE of 1 below 1.3, from a pilot": (_squared, {"below": 1.3}, True),
    "bounded loss of 0.2 below 0.24, from a pilot": (_graded, {"below": 0.24}, True),
    "AUC of 0.85 above 0.8, from a pilot": (_scores, {"above": 0.8}, True),
    "errors 0.02 apart, disagreeing on 0.1": (
        partial(_disagreeing, first=0.06, second=0.04),
        {"difference": 0.02, "disagreement": 0.1},
        False,
    ),
    "errors 0.1 apart, disagreeing on 0.12": (
        partial(_disagreeing, first=0.11, second=0.01),
        {"difference": 0.1, "disagreement": 0.12},
        False,
    ),
    "MSEs of 1.32 and 1, from a pilot": (_two_regressions, {"difference": 0.3225}, True),
}
