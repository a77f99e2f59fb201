"""A learner's default interval on samples of real tables, whose other rows give the truth."""

from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score

import geinfer as gi
from validation.cells import generator_for
from validation.coverage import tables
from validation.learners.grid import QUIET

ROWS, RUNS, NAMED_RUNS = 200, 40, 120
NAMED = ("AER/CPS1988", "wooldridge/k401ksubs", "openintro/nycflights")
OTHERS = 5
RANKED = {"DAAG/nassCDS": 1500, "modeldata/lending_club": 1000}


def ridge(X, y):
    """Ridge regression on standardised features, with a penalty of 1."""
    centre, scale, mean = X.mean(axis=0), X.std(axis=0), y.mean()
    scale = np.where(scale > 1e-9, scale, np.inf)
    Z = (X - centre) / scale
    slopes = np.linalg.solve(Z.T @ Z + np.eye(Z.shape[1]), Z.T @ (y - mean)) / scale
    return lambda new: (new - centre) @ slopes + mean


def _mse(labels, predictions):
    return np.mean((labels - predictions) ** 2)


def covered(table, metric, n):
    """Coverage of the final model's metric, the mean estimate and truth, and the CLT's coverage."""
    (X, y), found = tables.rows(table), []
    peer = _mse if metric == "mse" else average_precision_score
    runs = NAMED_RUNS if table in NAMED else RUNS
    for run, rows in enumerate(generator_for(table).integers(len(y), size=(runs, n))):
        truth = peer(y, ridge(X[rows], y[rows])(X))
        result = gi.estimate_learner(ridge, X[rows], y[rows], metric=metric, seed=run, **QUIET)
        ends = [result.interval, result.clt]
        width = np.diff(list(ends[0]))[0] / np.diff(list(ends[1]))[0]
        found.append([truth in ends[0], truth in ends[1], result.point, truth, width])
    return [*np.mean(found, axis=0)[:-1].tolist(), float(np.median(np.array(found)[:, -1]))]


def cells():
    """The named tables, the first few that nothing was tuned on, and two with a rare class."""
    fresh = [table for table, metric in tables.losses("fresh") if metric == "mse"][:OTHERS]
    settings = [(table, "mse", ROWS) for table in (*NAMED, *fresh)]
    settings += [(table, "average_precision", n) for table, n in RANKED.items()]
    return {f"real: {t}, {m}, n = {n:,}": partial(covered, t, m, n) for t, m, n in settings}
