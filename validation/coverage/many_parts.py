"""Averages over many classes or strata, each of which is too small to be unbiased."""

import math
from functools import partial

import numpy as np
from scipy import integrate, stats
from scipy.special import expit

from validation.coverage.scenario import Scenario

RIGHT = 0.75
cell = partial(Scenario, target=0.93, may_withhold=True, bootstraps=False)


def _shares(classes, exponent):
    sizes = 1 / np.arange(1.0, classes + 1) ** exponent
    return sizes / sizes.sum()


def classified(shares, n, rng):
    """The model knows the label of three rows in four, and otherwise guesses by the shares."""
    labels, guesses = rng.choice(len(shares), (2, n), p=shares)
    return {"y_true": labels, "y_pred": np.where(rng.random(n) < RIGHT, labels, guesses)}


def scored(classes, n, rng):
    """A row's own class scores N(2, 1) and the others N(0, 1)."""
    labels = rng.integers(classes, size=n)
    scores = rng.normal(size=(n, classes)) + 2 * np.eye(classes)[labels]
    return {"y_true": labels, "y_score": dict(enumerate(scores.T))}


def binormal_precision(prevalence, gap=2):
    def integrand(score):
        odds = stats.norm.logsf(score - gap) - stats.norm.logsf(score)
        return expit(odds + math.log(prevalence / (1 - prevalence))) * stats.norm.pdf(score - gap)

    return integrate.quad(integrand, -10, 12)[0]


def fitted(n, rng):
    fit, noise = rng.normal(size=(2, n))
    return {"y_true": fit + noise, "y_pred": fit}


def ranked(n, rng):
    """Every fifth row is positive, so that each stratum holds both classes."""
    labels = 1 * (np.arange(n) % 5 == 0)
    return {"y_true": labels, "y_score": rng.normal(2 * labels)}


def _in_strata(draw, count, size, rng):
    rows = draw(count * size, rng)
    return rows | {"strata": np.arange(count * size) // size, "average_over": "strata"}


def averages():
    settings = [(77, 0, 770, 200), (77, 1, 770, 200)]
    settings += [(1000, 0, n, 100) for n in (5000, 20_000, 50_000)] + [(1000, 1, 10_000, 100)]
    cells = [
        cell(
            f"macro F1, {classes} {'Zipf' if exponent else 'even'} classes, n = {n}",
            "f1_macro",
            partial(classified, _shares(classes, exponent), n),
            partial(float, RIGHT + (1 - RIGHT) / classes),
            runs=runs,
        )
        for classes, exponent, n, runs in settings
    ]
    precision = partial(binormal_precision, 1 / 77)
    name = "macro average precision, 77 classes, n = 770"
    cells.append(
        cell(name, "average_precision_macro", partial(scored, 77, 770), precision, runs=100)
    )
    return cells + [
        cell(
            f"{metric}, 50 strata of 20", metric, partial(_in_strata, draw, 50, 20), truth, runs=400
        )
        for metric, draw, truth in (
            ("r2", fitted, lambda: 0.5),
            ("rmse", fitted, lambda: 1.0),
            ("average_precision", ranked, partial(binormal_precision, 0.2)),
        )
    ]
