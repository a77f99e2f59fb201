"""Metrics that are not means: their values without each row, and intervals that allow for bias."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.stats.metrics.means import gradient
from geinfer.stats.metrics.registry import resolve_metric


def bound(name, **rows):
    metric = resolve_metric(name)
    return metric.bind(bind(None, None, rows, metric.need).observations)


def without_each_row(peer, labels, predictions, weights, **options):
    kept = ~np.eye(len(labels), dtype=bool)
    return [peer(labels[k], predictions[k], sample_weight=weights[k], **options) for k in kept]


def classified(classes, n, rng):
    labels, guesses = rng.integers(classes, size=(2, n))
    return {"y_true": labels, "y_pred": np.where(rng.random(n) < 0.75, labels, guesses)}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "peer", "options"),
    [
        ("f1_macro", metrics.f1_score, {"average": "macro"}),
        ("f1_weighted", metrics.f1_score, {"average": "weighted"}),
        ("precision_macro", metrics.precision_score, {"average": "macro"}),
        ("recall_macro", metrics.recall_score, {"average": "macro"}),
        ("balanced_accuracy", metrics.balanced_accuracy_score, {}),
        ("mcc", metrics.matthews_corrcoef, {}),
        ("r2", metrics.r2_score, {}),
    ],
)
def test_values_without_each_row_are_scikit_learns(name, peer, options):
    rng = np.random.default_rng(3)
    rows, weights = classified(12, 20, rng), rng.lognormal(size=20)
    expected = without_each_row(peer, *rows.values(), weights, **options)
    assert bound(name, **rows, weight=weights).left_out() == pytest.approx(expected)


def test_average_precision_without_each_row_is_scikit_learns_with_ties_and_class_weights():
    rng = np.random.default_rng(0)
    labels = 1 * (rng.random(30) < 0.3)
    scores, weights = np.round(rng.normal(labels), 1), np.where(labels, 0.3, 2.0)
    expected = without_each_row(metrics.average_precision_score, labels, scores, weights)
    found = bound("average_precision", y_true=labels, y_score=scores, weight=weights)
    assert found.left_out() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["f1_macro", "precision_weighted", "balanced_accuracy", "mcc"])
def test_influences_found_class_by_class_are_those_of_the_whole_formula(name):
    found = bound(name, **classified(12, 40, np.random.default_rng(3)))
    slopes = gradient(found.formula.function, found.means), found.formula.slopes(found.means)
    whole, classwise = (found.deviations(found.means, each) for each in slopes)
    assert classwise == pytest.approx(whole)


def test_the_bias_is_quenouilles():
    rows = classified(5, 30, np.random.default_rng(0))
    left_out = without_each_row(metrics.f1_score, *rows.values(), np.ones(30), average="macro")
    whole = metrics.f1_score(*rows.values(), average="macro")
    assert bound("f1_macro", **rows).bias.size == pytest.approx(29 * (np.mean(left_out) - whole))


@pytest.mark.parametrize("copies", [1, 4])
def test_macro_f1_over_many_classes_is_covered_where_the_textbook_interval_misses(copies):
    def estimate(seed):
        rows = classified(300, 2100, np.random.default_rng(seed)) | {"group": np.arange(2100)}
        rows = {role: np.tile(column, copies) for role, column in rows.items()}
        rows["group"] = rows["group"] if copies > 1 else None
        return gi.estimate(**rows, metric="f1_macro", n_resamples=0)

    found, truth = [estimate(seed) for seed in range(12)], 0.75 + 0.25 / 300
    assert sum(truth in each.interval for each in found) >= 11
    assert sum(truth in each.clt for each in found) <= 9


def test_r2_over_small_strata_is_covered_where_the_textbook_interval_misses():
    fit, noise = np.random.default_rng(0).normal(size=(2, 2000))
    strata = {"strata": np.arange(2000) // 10, "average_over": "strata", "n_resamples": 0}
    found = gi.estimate(y_true=fit + noise, y_pred=fit, metric="r2", **strata)
    assert 0.5 in found.interval
    assert 0.5 not in found.clt


def test_an_average_over_classes_of_one_row_gets_no_interval_and_says_what_would_help():
    rows = classified(200, 300, np.random.default_rng(0))
    found = gi.estimate(**rows, metric="f1_macro", n_resamples=0)
    assert found.interval is None
    assert any("Label more rows of the rare ones" in note for note in found.notes)
    assert gi.estimate(**rows, metric="accuracy", n_resamples=0).interval is not None


@pytest.mark.parametrize(("metric", "odds"), [("precision", 1 / 99), ("npv", 99)])
def test_a_case_control_predictive_value_has_clopper_and_pearsons_ends_at_its_odds(metric, odds):
    labels = np.repeat([1, 0], 200)
    predictions = np.where(np.arange(400) % 10, labels, 1 - labels)
    weights = np.where(labels, 0.01, 0.99)
    found = gi.estimate(y_true=labels, y_pred=predictions, weight=weights, metric=metric)
    plain = np.array([0.9, *stats.binomtest(180, 200).proportion_ci()])
    expected = odds * plain / (odds * plain + 1 - plain)
    assert [found.point, found.interval.low, found.interval.high] == pytest.approx(expected)
