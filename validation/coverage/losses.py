"""Pointwise losses on independent rows."""

import math
from functools import partial

import numpy as np
from scipy import integrate, stats
from scipy.special import entr, expit

from validation.coverage.scenario import Scenario, unbounded_limit, width_limit

SIZES = (20, 50, 200, 1000)
LIGHT = dict.fromkeys(SIZES, 0.945)
HEAVY = dict(zip(SIZES, (0.90, 0.92, 0.935, 0.945), strict=True))
LOGIT_SD = 2.33


def residuals(errors):
    return {"y_true": errors, "y_pred": np.zeros(len(errors))}


def gaussian(n, rng):
    return residuals(rng.normal(size=n))


def student(n, rng):
    return residuals(rng.standard_t(5, n))


def laplace(n, rng):
    return residuals(rng.laplace(size=n))


def lognormal(n, rng):
    return residuals(rng.lognormal(size=n))


def outliers(n, rng):
    return residuals(rng.normal(size=n) * np.where(rng.random(n) < 0.01, 10, 1))


def calibrated(n, rng, shift=0.0):
    chance = expit(rng.normal(shift, LOGIT_SD, n))
    return {"y_true": (rng.random(n) < chance).astype(int), "y_prob": chance}


def calibrated_risk(loss_at, shift=0.0):
    def integrand(z):
        return loss_at(expit(shift + LOGIT_SD * z)) * stats.norm.pdf(z)

    return integrate.quad(integrand, -12, 12)[0]


def entropy(chance):
    return entr(chance) + entr(1 - chance)


FIVE_PERCENT = -4.78
"""The mean logit at which about 5% of the rows are positive."""

# name: metric, draw, truth, targets by n
KINDS = {
    "squared Gaussian": ("mse", gaussian, lambda: 1.0, LIGHT),
    "absolute Gaussian": ("mae", gaussian, lambda: math.sqrt(2 / math.pi), LIGHT),
    "log loss": ("log_loss", calibrated, partial(calibrated_risk, entropy), LIGHT),
    "Brier": ("brier", calibrated, partial(calibrated_risk, lambda p: p * (1 - p)), LIGHT),
    "squared t5": ("mse", student, lambda: 5 / 3, HEAVY),
    "squared Laplace": ("mse", laplace, lambda: 2.0, HEAVY),
    "lognormal": ("mae", lognormal, lambda: math.exp(0.5), HEAVY),
    "squared, 1% tenfold outliers": ("mse", outliers, lambda: 1.99, {50: None, 200: None}),
    "log loss, 5% prevalence": (
        "log_loss",
        partial(calibrated, shift=FIVE_PERCENT),
        partial(calibrated_risk, entropy, FIVE_PERCENT),
        {20: None},
    ),
}


def scenario(kind, n, suffix="", **fields):
    metric, draw, truth, _ = KINDS[kind]
    return Scenario(f"{kind}, n = {n}{suffix}", metric, partial(draw, n), truth, **fields)


def _width_limit(kind, n):
    if kind == "squared Gaussian":
        return unbounded_limit(n, {50: 1.8, 200: 1.3, 1000: 1.12})
    return width_limit(n) if kind == "Brier" else unbounded_limit(n)


def two_sided():
    return [
        scenario(kind, n, target=target, width_limit=target and _width_limit(kind, n))
        for kind, (*_, targets) in KINDS.items()
        for n, target in targets.items()
    ]


def one_sided():
    upper = {"alternative": "less"}
    targets = {
        "Brier": dict.fromkeys((20, 50, 200), 0.95),
        "squared Gaussian": dict.fromkeys((50, 200, 1000), 0.93),
        "squared t5": dict.fromkeys((50, 200)),
    }
    return [
        scenario(kind, n, ", upper bound", target=target, options=upper)
        for kind, by_size in targets.items()
        for n, target in by_size.items()
    ]


def guarantees():
    methods = ("hoeffding", "empirical_bernstein", "betting", "confidence_sequence")
    return [
        scenario(
            "Brier",
            200,
            f", {name}",
            target=0.95,
            options={"interval_method": name},
            bootstraps=False,
        )
        for name in methods
    ]
