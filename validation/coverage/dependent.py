"""Clusters, time, weights and strata."""

import math
from functools import partial

import numpy as np
from scipy.special import expit, logit, ndtri

from validation.coverage.crossed import ERROR_RATE, series
from validation.coverage.losses import residuals
from validation.coverage.scenario import Scenario, WidthLimit

INTRA_CLASS = 0.3
KORN_GRAUBARD_OR_HALL = {"Gaussian": 0.58, "0/1": 0.2, "squared": 0.803}
"""The median widths for 30 clusters of intervals that allow for no unseen group."""


def _groups(count, rng):
    sizes = rng.lognormal(math.log(20) - 0.8**2 / 2, 0.8, count)
    return np.repeat(np.arange(count), np.maximum(2, np.round(sizes)).astype(int))


def _correlated(group, correlation, rng):
    shared = rng.normal(size=group.max() + 1)[group]
    return math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * rng.normal(
        size=len(group)
    )


def errors(wrong):
    return {"y_true": wrong.astype(int), "y_pred": np.zeros(len(wrong), int)}


def clustered_gaussian(count, rng):
    group = _groups(count, rng)
    return {"value": _correlated(group, INTRA_CLASS, rng), "group": group}


def clustered_squared(count, rng):
    group = _groups(count, rng)
    # Squaring two Gaussians squares their correlation.
    return residuals(_correlated(group, math.sqrt(INTRA_CLASS), rng)) | {"group": group}


def clustered_errors(count, rng):
    group, size = _groups(count, rng), 1 / INTRA_CLASS - 1
    rates = rng.beta(ERROR_RATE * size, (1 - ERROR_RATE) * size, count)
    return errors(rng.random(len(group)) < rates[group]) | {"group": group}


def clustered_scores(count, rng, area):
    group = _groups(count, rng)
    labels = _correlated(group, INTRA_CLASS, rng) > ndtri(0.7)
    scores = _correlated(group, INTRA_CLASS, rng) + math.sqrt(2) * ndtri(area) * labels
    return {"y_true": labels.astype(int), "y_score": scores, "group": group}


def weighted_groups(count, rng):
    rows = clustered_errors(count, rng)
    return rows | {"weight": rng.lognormal(0, 0.5, len(rows["group"]))}


def failing_whole(rng):
    wrong = (rng.random((50, 20)) < 0.02) | (rng.random((50, 1)) < 0.03)
    return errors(wrong.ravel()) | {"group": np.repeat(np.arange(50), 20)}


def _within_half_again(width):
    return WidthLimit(1.5, str(width), lambda _: width)


def clusters():
    kinds = (
        ("Gaussian", "mean", clustered_gaussian, 0.0, 0.935),
        ("0/1", "error", clustered_errors, ERROR_RATE, 0.92),
        ("squared", "mse", clustered_squared, 1.0, 0.88),
    )
    cells = [
        Scenario(
            f"{name}, {count} clusters",
            metric,
            partial(draw, count),
            partial(float, truth),
            target,
            width_limit=_within_half_again(KORN_GRAUBARD_OR_HALL[name]) if count == 30 else None,
        )
        for name, metric, draw, truth, target in kinds
        for count in (10, 30)
    ]
    cells += [
        Scenario(
            f"AUC {area}, 30 clusters",
            "auc",
            partial(clustered_scores, 30, area=area),
            partial(float, area),
            0.92,
        )
        for area in (0.75, 0.95)
    ]
    weighted = partial(weighted_groups, 30)
    return [
        *cells,
        Scenario("0/1, 30 clusters, weighted", "error", weighted, lambda: ERROR_RATE),
        Scenario(
            "50 groups of 20, of which 3% fail whole, upper bound",
            "error",
            failing_whole,
            lambda: 1 - 0.98 * 0.97,
            0.95,
            {"alternative": "less"},
            bootstraps=False,
        ),
    ]


def serial_gaussian(n, rho, rng):
    return {"value": series(n, rho, rng), "time": np.arange(n)}


def serial_squared(n, rho, rng):
    return residuals(series(n, math.sqrt(rho), rng)) | {"time": np.arange(n)}


def serial_errors(n, rho, rng):
    """A Markov chain that keeps its state with chance rho, and is otherwise drawn afresh."""
    last_fresh = np.maximum.accumulate(np.where(rng.random(n) < rho, 0, np.arange(n)))
    return errors((rng.random(n) < ERROR_RATE)[last_fresh]) | {"time": np.arange(n)}


def serial():
    kinds = (
        ("Gaussian", "mean", serial_gaussian, 0.0),
        ("squared", "mse", serial_squared, 1.0),
        ("0/1", "error", serial_errors, ERROR_RATE),
    )
    settings = ((0.5, 200, 0.92), (0.8, 200, 0.92), (0.8, 1000, 0.94), (0.95, 200, None))
    return [
        Scenario(
            f"{name}, rho = {rho}, n = {n}",
            metric,
            partial(draw, n, rho),
            partial(float, truth),
            target,
        )
        for name, metric, draw, truth in kinds
        for rho, n, target in settings
    ]


def _weighted(draw, rng):
    return draw(rng) | {"weight": rng.lognormal(size=500)}


def informative_weights(rng):
    """Rows with larger errors weigh more, which tilts the population's errors to N(0.5, 1)."""
    noise = rng.normal(size=500)
    return residuals(noise) | {"weight": np.exp(0.5 * noise + 0.5 * rng.normal(size=500))}


def tasks(sizes, rates, rng):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    return errors(rng.random(len(strata)) < np.array(rates)[strata]) | {"strata": strata}


def case_control(rng):
    labels = np.repeat([1, 0], 200)
    predictions = np.where(rng.random(400) < 0.9, labels, 1 - labels)
    return {"y_true": labels, "y_pred": predictions, "weight": np.where(labels, 0.01, 0.99)}


def mercaldo_width(called, rows):
    """Of the logit interval for the predictive value of a call, at a known prevalence."""
    own, made = rows["y_true"] == called, rows["y_pred"] == called
    right, wrong = made[own].mean(), made[~own].mean()
    centre = logit(np.average(own, weights=rows["weight"])) + math.log(right / wrong)
    variance = (1 - right) / right / own.sum() + (1 - wrong) / wrong / (~own).sum()
    reach = ndtri(0.975) * math.sqrt(variance)
    return float(expit(centre + reach) - expit(centre - reach))


def rare_class(rng):
    labels = rng.random(100) < 0.1
    predictions = labels ^ (rng.random(100) < 0.1)
    return {"y_true": 1 * labels, "y_pred": 1 * predictions, "weight": rng.lognormal(size=100)}


def weighted_rates():
    cell = partial(Scenario, target=0.94, bootstraps=False)
    controlled = [
        cell(
            f"{metric}, 200 cases and 200 controls",
            metric,
            case_control,
            partial(float, truth),
            width_limit=WidthLimit(1.3, "Mercaldo's", partial(mercaldo_width, called)),
        )
        for metric, called, truth in (("precision", 1, 9 / 108), ("npv", 0, 891 / 892))
    ]
    return controlled + [
        cell(f"{metric}, lognormal weights, n = 100", metric, rare_class, partial(float, truth))
        for metric, truth in (("precision", 0.5), ("npv", 81 / 82), ("f1", 18 / 28))
    ]


def weights_and_strata():
    kinds = (
        ("Gaussian", "mean", lambda rng: {"value": rng.normal(size=500)}, 0.0),
        ("squared", "mse", lambda rng: residuals(rng.normal(size=500)), 1.0),
        ("0/1", "error", lambda rng: errors(rng.random(500) < ERROR_RATE), ERROR_RATE),
    )
    cells = [
        Scenario(
            f"{name}, lognormal weights, n = 500",
            metric,
            partial(_weighted, draw),
            partial(float, truth),
            0.935,
        )
        for name, metric, draw, truth in kinds
    ]
    sizes, rates = (10, 30, 200), (0.1, 0.4, 0.05)
    draw = partial(tasks, sizes, rates)
    return [
        *cells,
        Scenario(
            "squared, weights that rise with the error, n = 500",
            "mse",
            informative_weights,
            lambda: 1.25,
            0.935,
        ),
        Scenario(
            "0/1, strata of 10, 30 and 200, pooled",
            "error",
            draw,
            lambda: np.average(rates, weights=sizes),
        ),
        Scenario(
            "0/1, strata of 10, 30 and 200, macro",
            "error",
            draw,
            lambda: np.mean(rates),
            options={"average_over": "strata"},
        ),
        *weighted_rates(),
    ]
