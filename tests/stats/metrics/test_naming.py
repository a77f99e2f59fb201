import numpy as np
import pytest
from sklearn import metrics as sk

import geinfer as gi
from geinfer.stats.metrics.registry import resolve_metric

CLASSES = {"y_true": list("aabbcc"), "y_pred": list("abbbca")}


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("neg_mean_squared_error", "mse"),
        ("neg_root_mean_squared_error", "rmse"),
        ("zero_one_loss", "error"),
        ("roc_auc", "auc"),
        ("roc_auc_ovr_weighted", "auc"),
        ("neg_brier_score", "brier"),
        ("brier_score_loss", "brier"),
        ("neg_log_loss", "log_loss"),
        ("mean_pinball_loss", "pinball"),
        (" F1 ", "f1"),
        (sk.matthews_corrcoef, "mcc"),
        (sk.roc_auc_score, "auc"),
    ],
)
def test_other_spellings(spelling, name):
    assert resolve_metric(spelling).name == name


def test_parameters_read_back_from_the_label():
    costs = gi.Cost({"a": {"b": 2}, "b": {"a": 1}})
    assert resolve_metric(costs.label).label == costs.label
    for metric in (gi.Huber(2.5), gi.Pinball(0.1), gi.LogLoss(1e-15)):
        assert resolve_metric(metric.label) == metric


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "huber(delta=len('a'))"}, "Can't read the metric"),
        ({"metric": "huber(delta=-1)"}, "above 0"),
        ({"metric": "error(clip=1)"}, "does not take"),
        ({"metric": "cost"}, "needs its costs"),
        ({"metric": gi.Cost({"a": {"b": 1}})}, "lacks 5"),
        ({"metric": "f1"}, "positive=.*average="),
        ({"metric": "f1", "average": "micro"}, "Unknown average"),
        ({"metric": "f1_macro", "average": "weighted"}, "contradicts"),
        ({"metric": "error", "average": "macro"}, "average_over="),
        ({"metric": "error", "bounds": (0, 5)}, "has its own"),
        ({"metric": "error", "confidence_level": 95}, "between 0 and 1"),
        ({"metric": "error", "n_resample": 5}, "Did you mean 'n_resamples'"),
        ({"metric": "error", "average_over": "groups"}, "needs group="),
    ],
)
def test_bad_options_are_explained(keywords, message):
    with pytest.raises(gi.InputError, match=message):
        gi.estimate(**CLASSES, **keywords)


def test_a_cost_matrix_is_read_label_first():
    matrix = {(y, p): 10 * "abc".index(y) + "abc".index(p) for y in "abc" for p in "abc" if y != p}
    result = gi.estimate(**CLASSES, metric=gi.Cost(matrix))
    assert result.point == pytest.approx((1 + 20) / 6)
    assert result.bounds == (0, 21)


def test_one_class_of_many_is_scored_against_the_rest():
    result = gi.estimate(**CLASSES, metric="precision", positive="b")
    assert (result.point, result.positive, result.average) == (pytest.approx(2 / 3), "b", "binary")


def test_a_class_never_predicted_counts_as_zero_with_a_note():
    result = gi.estimate(y_true=list("aabbcc"), y_pred=list("aabbbb"), metric="precision_macro")
    assert result.point == pytest.approx(0.5)
    assert any("'c'" in note and "counts as 0" in note for note in result.notes)


@pytest.mark.parametrize(
    ("metric", "rows", "reason"),
    [
        ("precision", {"y_true": [0, 1], "y_pred": [0, 0]}, "no row is predicted positive"),
        ("auc", {"y_true": [1, 1], "y_score": [0.2, 0.4]}, "both classes"),
        ("mcc", {"y_true": [0, 1], "y_pred": [1, 1]}, "only one class"),
        ("balanced_accuracy", {"y_true": [1, 1], "y_pred": [0, 1]}, "only one class"),
        ("r2", {"y_true": np.full(3, 0.1), "y_pred": [0.0, 1, 2]}, "don't vary"),
        ("mape", {"y_true": [0.0, 1], "y_pred": [1.0, 1]}, "1 row .at 0"),
        ("poisson_deviance", {"y_true": [1.0, 1], "y_pred": [1.0, 0]}, "1 row .at 1"),
        ("mse", {"y_true": [1e200, 1], "y_pred": [0.0, 0]}, "infinite"),
    ],
)
def test_an_undefined_point_raises(metric, rows, reason):
    with pytest.raises(gi.NotEstimableError, match=reason):
        gi.estimate(metric=metric, **rows)


def test_the_auc_of_two_classes_needs_no_positive_class_given_both_probabilities():
    chances = np.array([0.9, 0.4, 0.6, 0.1])
    rows = {"y_true": ["cat", "cat", "dog", "dog"], "y_prob": {"cat": chances, "dog": 1 - chances}}
    assert gi.estimate(metric="auc", **rows).point == 0.75
