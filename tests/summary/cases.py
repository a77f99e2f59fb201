"""Simulated evaluations that the summary's tests share."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import geinfer as gi
from tests.records.samples import HOSTILE


def patients(n=600, seed=0, sharpness=1.0):
    """Outcomes with probabilities whose true calibration slope is 1 / sharpness."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(n, 4)), columns=["a", "b", "c", "d"])
    log_odds = features["a"] + features["b"] - 1
    return features.assign(
        site=rng.choice(["north", "south", "west"], n),
        y_true=(rng.random(n) < expit(log_odds)).astype(int),
        y_prob=expit(sharpness * log_odds),
    )


def prices(n=300, seed=0):
    rng = np.random.default_rng(seed)
    fit = rng.normal(20, 3, n)
    return pd.DataFrame({"y_true": fit + rng.normal(size=n), "y_pred": fit})


def errors(wrong, n):
    return pd.DataFrame(
        {"y_true": np.arange(n) % 2, "y_pred": (np.arange(n) + (np.arange(n) < wrong)) % 2}
    )


def training(test=None, copied=0):
    """Other patients, and copies of the first few of `test`."""
    train = pd.concat([patients(seed=1), *([test.head(copied)] if copied else [])])
    return train.drop(columns="y_prob").reset_index(drop=True)


def summarize_quietly(*args, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gi.LeakageWarning)
        return gi.summarize(*args, **keywords)


@cache
def clean():
    require = ["auc >= 0.7", "error < 40% for every slice", "no leakage"]
    return gi.summarize(patients(), train=training(), by="site", require=require)


@cache
def leaky():
    test = patients()
    return summarize_quietly(test, train=training(test, 60), require="error < 0.4")


@cache
def hostile():
    """Dangerous text as the model's name, the classes, a column's name and the slices."""
    data = patients()
    data["y_true"] = data["y_true"].map({0: "[red]", 1: "<script>$x"})
    data["<b>|$by"] = np.resize([*HOSTILE, "w" * 150], len(data))
    return gi.summarize(
        data,
        positive="<script>$x",
        by="<b>|$by",
        require="error < 0.3 for every slice",
        name="<script>console.error(1)</script>\x1b[2J",
    )
