"""Predictions that are too good to be true."""

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.vectors import as_numbers
from geinfer.leakage.checks.base import Check, skipped
from geinfer.leakage.datasets import Predictions
from geinfer.leakage.features import IncomparableError, encode_feature
from geinfer.leakage.labels import baseline_errors, holds_classes, unexplained
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import Finding

NAME = "predictions"

_FEWEST_ROWS = 100
_FEWEST_MINORITY = 30
_ERRORS_LEFT = 0.005
_VARIANCE_LEFT = 1e-4


def _run(pair: SetPair, copied: IntArray) -> Finding:
    predictions = pair.test.predictions
    if predictions is None:
        return skipped(NAME, "No predictions were given with labels.")
    try:
        measured = (
            _left_by_scores(predictions) if predictions.y_pred is None else _left(predictions)
        )
    except IncomparableError as error:
        return skipped(NAME, f"The predictions can't be compared with the labels: {error}.")
    if measured is None:
        return skipped(NAME, "There are too few rows, or rows of the rarer classes, to judge.")
    left, limit = measured
    evidence = {"unexplained": min(left, 1.0)}
    if left <= limit:
        return Finding(
            check=NAME,
            status="suspect",
            count=len(predictions.y_true),
            message=f"The predictions are almost perfect: their loss is {left:.2%} of the loss "
            "from always predicting one value.",
            remedy="Unless the task is this easy, look for the label among the model's inputs, "
            "and check that the prediction column is not a copy of the label.",
            evidence=evidence,
        )
    # Imperfect predictions say nothing of independence, so they must not pass for a clean audit.
    if not pair.table.features:
        return skipped(NAME, pair.no_features)
    message = "The predictions are not implausibly good."
    return Finding(check=NAME, status="none_found", count=0, message=message, evidence=evidence)


def _left(predictions: Predictions) -> tuple[float, float] | None:
    assert predictions.y_pred is not None
    both = encode_feature("", [predictions.y_true, predictions.y_pred], as_text=False)
    truth, predicted = _known(*np.split(both.values, 2))
    if _too_few(truth):
        return None
    classes = holds_classes(both)
    return unexplained(
        truth, predicted, classes=classes
    ), _ERRORS_LEFT if classes else _VARIANCE_LEFT


def _left_by_scores(predictions: Predictions) -> tuple[float, float] | None:
    """The errors of the best threshold, in either direction."""
    assert predictions.score is not None
    label = encode_feature("", [predictions.y_true], as_text=False)
    truth, score = _known(label.values, as_numbers(predictions.score))
    if _too_few(truth) or len(np.unique(truth)) != 2:
        return None
    ranks = np.unique(score, return_inverse=True)[1]
    positive = truth == truth[0]
    errors = np.count_nonzero(~positive) + np.cumsum(np.bincount(ranks, np.where(positive, 1, -1)))
    return float(min(errors.min(), len(truth) - errors.max())) / baseline_errors(
        truth
    ), _ERRORS_LEFT


def _known(truth: FloatArray, predicted: FloatArray) -> tuple[FloatArray, FloatArray]:
    known = np.isfinite(truth) & np.isfinite(predicted)
    return truth[known], predicted[known]


def _too_few(truth: FloatArray) -> bool:
    return len(truth) < _FEWEST_ROWS or baseline_errors(truth) < _FEWEST_MINORITY


CHECK = Check(
    NAME,
    _run,
    "test_set",
    applies=lambda pair: pair.test.predictions is not None,
    reads_training=False,
)
