"""Averages over many classes: their values, and the memory that they take."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.data.outcomes import PROBABILITIES
from geinfer.stats.metrics.registry import resolve_metric

RANKINGS = ["auc", "gini", "average_precision", "ks", "recall_at_specificity"]


def classes(n, k):
    rng = np.random.default_rng(0)
    labels = rng.permutation(n) % k
    return labels, softmax(rng.normal(size=(n, k)) + 2 * np.eye(k)[labels], axis=1)


def bound(name, **roles):
    metric = resolve_metric(name)
    return metric.bind(bind(None, None, roles, metric.need).observations)


@pytest.mark.parametrize("name", RANKINGS)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_replicate_is_the_mean_of_the_classes_points_on_repeated_rows(name, weighted):
    rng = np.random.default_rng(1)
    labels, chances = classes(90, 3)
    scores, weights = chances.round(1), rng.gamma(2, size=90) if weighted else np.ones(90)
    counts = rng.multinomial(90, np.full(90, 1 / 90), size=3)
    expected = [
        np.mean(
            [
                bound(name, y_true=labels == c, y_score=scores[:, c], weight=weights * row).value()
                for c in range(3)
            ]
        )
        for row in counts
    ]
    average = bound(f"{name}_macro", y_true=labels, y_score=scores, weight=weights)
    assert average.values(counts) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("rows", [np.arange(60)[::-1], np.arange(40), np.arange(60) // 2])
def test_taking_rows_is_the_same_as_binding_them(rows):
    labels, chances = classes(60, 3)
    taken = bound("auc_weighted", y_true=labels, y_prob=chances).take(rows)
    fresh = bound("auc_weighted", y_true=labels[rows], y_prob=chances[rows])
    assert taken.value() == pytest.approx(fresh.value())
    assert taken.influence() == pytest.approx(fresh.influence())


@pytest.mark.parametrize(
    "metric",
    ["auc_macro", "average_precision_weighted", "brier", "log_loss", "f1_macro", "top_k_accuracy"],
)
def test_the_matrix_is_never_copied(metric):
    labels, chances = classes(4000, 250)
    gi.estimate(y_true=range(250), y_prob=chances[:250], metric=metric, n_resamples=0)  # Imports.
    tracemalloc.start()
    gi.estimate(y_true=labels, y_prob=chances, metric=metric, n_resamples=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < chances.nbytes / 2


def unevenly_spaced(chances):
    wider = np.insert(chances, 1, 0, axis=1)
    return {code: wider[:, column] for code, column in enumerate((0, 2, 3, 4))}


@pytest.mark.parametrize(
    "laid_out",
    [
        np.asfortranarray,
        pd.DataFrame,
        lambda p: np.repeat(p, 2, axis=1)[:, ::2],
        lambda p: dict(reversed(list(enumerate(p.T)))),
        lambda p: {code: p[:, code] for code in (2, 0, 3, 1)},
        unevenly_spaced,
    ],
)
def test_every_layout_gives_the_same_matrix(laid_out):
    labels, chances = classes(40, 4)
    rows = bind(None, None, {"y_true": labels, "y_prob": laid_out(chances)}, PROBABILITIES)
    assert np.array_equal(rows.observations.y_prob, chances)
