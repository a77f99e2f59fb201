"""Small, fast learners, as plain functions from training data to a predictor."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.compiled import kernel

Predictor = Callable[[FloatArray], FloatArray]
Fit = Callable[[FloatArray, FloatArray], Predictor]

BINS = 16
SMALLEST_LEAF = 5
# Just enough of a penalty to keep a fit finite when the classes can be separated.
_SLIGHT = 1e-4


@kernel
def _with_intercept(X: FloatArray) -> FloatArray:
    design = np.ones((X.shape[0], X.shape[1] + 1))
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            design[row, column + 1] = X[row, column]
    return design


@kernel
def _least_squares(X: FloatArray, y: FloatArray) -> FloatArray:
    design = _with_intercept(X)
    return np.linalg.solve(design.T @ design, design.T @ y)


@kernel
def _newton(X: FloatArray, y: FloatArray, on_slopes: float) -> FloatArray:
    design = _with_intercept(X)
    beta, penalty = np.zeros(design.shape[1]), np.full(design.shape[1], on_slopes)
    penalty[0] = _SLIGHT
    for _ in range(25):
        chance = 1 / (1 + np.exp(-(design @ beta)))
        weighted = design * (chance * (1 - chance)).reshape(-1, 1)
        curvature = weighted.T @ design + np.diag(penalty)
        step = np.linalg.solve(curvature, design.T @ (y - chance) - penalty * beta)
        beta += step
        if np.abs(step).max() < 1e-2:
            break
    return beta


@kernel
def _linear(beta: FloatArray, X: FloatArray) -> FloatArray:
    return X @ beta[1:] + beta[0]


@kernel
def _chance(beta: FloatArray, X: FloatArray) -> FloatArray:
    return 1 / (1 + np.exp(-_linear(beta, X)))


@kernel
def _best_cut(X: IntArray, y: FloatArray, rows: IntArray, tallies: FloatArray) -> tuple[int, int]:
    tallies[:] = 0
    total = 0.0
    for row in rows:
        total += y[row]
        for column in range(X.shape[1]):
            tallies[column, X[row, column], 0] += 1
            tallies[column, X[row, column], 1] += y[row]
    best, cut = total**2 / len(rows) + 1e-9, (-1, 0)
    for column in range(X.shape[1]):
        count = below = 0.0
        for level in range(BINS - 1):
            count += tallies[column, level, 0]
            below += tallies[column, level, 1]
            rest = len(rows) - count
            if count >= SMALLEST_LEAF and rest >= SMALLEST_LEAF:
                gain = below**2 * rest + (total - below) ** 2 * count
                if gain > best * count * rest:
                    best, cut = gain / (count * rest), (column, level)
    return cut


@kernel
def _grow(X: IntArray, y: FloatArray) -> tuple[IntArray, FloatArray]:
    """Each node's column, level, first child and span of rows; and its mean."""
    nodes = np.full((2 * len(y) // SMALLEST_LEAF + 1, 5), -1)
    means, rows = np.zeros(len(nodes)), np.arange(len(y))
    tallies = np.empty((X.shape[1], BINS, 2))
    nodes[0, 3], nodes[0, 4], node, made = 0, len(y), 0, 1
    while node < made:
        start, end = nodes[node, 3], nodes[node, 4]
        for row in rows[start:end]:
            means[node] += y[row] / (end - start)
        column, level = -1, 0
        if end - start >= 2 * SMALLEST_LEAF:
            column, level = _best_cut(X, y, rows[start:end], tallies)
        if column >= 0:
            middle = start
            for place in range(start, end):
                if X[rows[place], column] <= level:
                    rows[place], rows[middle] = rows[middle], rows[place]
                    middle += 1
            nodes[node, 0], nodes[node, 1], nodes[node, 2] = column, level, made
            nodes[made, 3], nodes[made, 4] = start, middle
            nodes[made + 1, 3], nodes[made + 1, 4] = middle, end
            made += 2
        node += 1
    return nodes, means


@kernel
def _leaf_means(nodes: IntArray, means: FloatArray, X: IntArray) -> FloatArray:
    answers = np.empty(len(X))
    for row in range(len(X)):
        node = 0
        while nodes[node, 0] >= 0:
            node = nodes[node, 2] + (X[row, nodes[node, 0]] > nodes[node, 1])
        answers[row] = means[node]
    return answers


def least_squares(X: FloatArray, y: FloatArray) -> Predictor:
    """Ordinary least squares with an intercept."""
    return partial(_linear, _least_squares(X, y))


def logistic(X: FloatArray, y: FloatArray) -> Predictor:
    """Logistic regression. It predicts the chance of a 1."""
    return partial(_chance, _newton(X, y, _SLIGHT))


def _standardised(X: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    centre, scale = X.mean(axis=0), X.std(axis=0)
    scale = np.where(scale > 1e-9, scale, np.inf)
    return (X - centre) / scale, centre, scale


def ridge(X: FloatArray, y: FloatArray) -> Predictor:
    """Ridge regression on standardised features, with a penalty of 1."""
    Z, centre, scale = _standardised(X)
    slopes = np.linalg.solve(Z.T @ Z + np.eye(Z.shape[1]), Z.T @ y) / scale
    return partial(_linear, np.append(y.mean() - centre @ slopes, slopes))


def ridge_logistic(X: FloatArray, y: FloatArray) -> Predictor:
    """Logistic regression on standardised features, with a penalty of 1."""
    Z, centre, scale = _standardised(X)
    beta = _newton(Z, y, 1.0)
    slopes = beta[1:] / scale
    return partial(_chance, np.append(beta[0] - centre @ slopes, slopes))


def tree(X: FloatArray, y: FloatArray) -> Predictor:
    """An unpruned regression tree on binned features. For 0/1 labels it splits by Gini."""
    return partial(_leaf_means, *_grow(X, y))


def binned(X: FloatArray) -> IntArray:
    """Features as `tree` reads them: each cut at its quantiles."""
    cuts = np.quantile(X, np.arange(1, BINS) / BINS, axis=0)
    levels = [
        np.searchsorted(np.unique(at), column) for at, column in zip(cuts.T, X.T, strict=True)
    ]
    return np.column_stack(levels).astype(np.uint8)


@cache
def deciding(fit: Fit) -> Fit:
    """A learner of chances as one of classes."""

    def learner(X: FloatArray, y: FloatArray) -> Predictor:
        chance = fit(X, y)
        return lambda new: (chance(new) > 0.5).astype(np.float64)

    return learner
