"""Work of the shapes that users bring, each beside a peer.

Each function takes a size and returns geinfer's call and the peer's, on the same data.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import geinfer as gi
from validation.cells import generator_for
from validation.timing import in_own_process, medians, peak_gb, seconds

CLASSES, MODELS, STRATUM = 1000, 100, 20
_SECONDS_OF_REPEATS = 6


def _many_classes(n):
    """Made in place, so that the process's peak memory is geinfer's and not the data's."""
    generator = generator_for("classes")
    y = generator.permutation(n) % CLASSES
    p = generator.normal(size=(n, CLASSES))
    p[np.arange(n), y] += 3
    np.exp(p, out=p)
    p /= p.sum(axis=1, keepdims=True)
    return {"y_true": y, "y_prob": p}


def _risks(n):
    generator = generator_for("risks")
    chance = expit(generator.normal(-1, 1.5, n))
    return {"y_true": 1 * (generator.random(n) < chance), "y_prob": chance}


def _macro_auc_of(data):
    return gi.estimate(**data, metric="auc", average="macro", n_resamples=0)


def macro_auc(n):
    from sklearn.metrics import roc_auc_score

    data = _many_classes(n)
    return partial(_macro_auc_of, data), partial(roc_auc_score, *data.values(), multi_class="ovr")


def summary_of_classes(n):
    data = _many_classes(n)

    def parts():
        return _macro_auc_of(data), gi.summarize(**data, metrics="error")

    return partial(gi.summarize, **data), parts


def summary_of_risks(n):
    data = _risks(n)
    return partial(gi.summarize, **data), partial(gi.estimate, **data, metric="auc")


def _scores(n):
    scores = generator_for("models").random((n, MODELS)) + np.linspace(0, 0.05, MODELS)
    return pd.DataFrame(scores).add_prefix("m")


def compare_means(n):
    scores, options = _scores(n), {"metric": "mean", "higher_is_better": True}
    return partial(gi.compare, scores, **options), partial(gi.estimate, value=scores.m0, **options)


def compare_aucs(n):
    y = _risks(n)["y_true"]
    models = {name: score.to_numpy() + 0.4 * y for name, score in _scores(n).items()}
    one = partial(gi.estimate, y_true=y, y_score=models["m0"], metric="auc")
    return partial(gi.compare, models, y_true=y, metric="auc"), one


def averaged_strata(n):
    from sklearn.metrics import roc_auc_score

    generator = generator_for("strata")
    y = generator.permuted(np.tile(np.arange(STRATUM) % 2, (n, 1)), axis=1)
    score = generator.normal(size=y.shape) + y
    data = {"y_true": y.ravel(), "y_score": score.ravel(), "strata": np.arange(y.size) // STRATUM}
    ours = partial(gi.estimate, **data, metric="auc", average_over="strata")
    return ours, lambda: np.mean(list(map(roc_auc_score, y, score)))


def forest(n):
    from sklearn.datasets import make_friedman1
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import cross_val_score

    data = RandomForestRegressor(10, random_state=0), *make_friedman1(n, noise=1, random_state=0)
    ours = partial(gi.estimate_learner, *data, metric="mse")
    return ours, partial(cross_val_score, *data, cv=10)


class Shape(NamedTuple):
    calls: Callable
    work: str
    peer: str
    size: int
    """The smaller of the two that are timed."""
    unit: str = "rows"


SHAPES = {
    shape.calls.__name__: shape
    for shape in (
        Shape(
            macro_auc,
            f"Macro AUC of {CLASSES:,} classes, no bootstrap",
            "scikit-learn's `roc_auc_score`, with no interval",
            5000,
        ),
        Shape(
            summary_of_classes,
            f"The default summary of {CLASSES:,} classes",
            "That AUC, and a summary of `error` alone",
            5000,
        ),
        Shape(summary_of_risks, "The default summary of risks", "One `estimate` of AUC", 100_000),
        Shape(compare_means, f"`compare`, {MODELS} models' mean scores", "One `estimate`", 1000),
        Shape(compare_aucs, f"`compare`, {MODELS} models' AUCs", "One `estimate`", 1000),
        Shape(
            averaged_strata,
            f"AUC averaged over strata of {STRATUM} rows",
            "`roc_auc_score` on each, with no interval",
            1000,
            "strata",
        ),
        Shape(
            forest,
            "`estimate_learner`, a forest of 10 trees",
            "10-fold `cross_val_score`, with no interval",
            500,
        ),
    )
}


def race(name, size):
    """Both times, and the peak memory before the peer has run."""
    shape = SHAPES[name]
    shape.calls(max(shape.size // 2, 1))[0]()
    ours, theirs = shape.calls(size)
    first, own_peak = seconds(ours), peak_gb()
    times = [first, seconds(theirs)]
    if (rounds := min(int(_SECONDS_OF_REPEATS / sum(times)), 7)) > 0:
        times = medians([ours, theirs], rounds)
    return {"seconds": times, "own_peak_gb": own_peak}


CELLS = {
    f"{name} {size}": partial(in_own_process, race, name, size)
    for name, shape in SHAPES.items()
    for size in (shape.size, 10 * shape.size)
}
