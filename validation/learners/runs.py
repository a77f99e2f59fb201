"""One run of a study: an estimate, and the truth that it is judged by."""

from functools import cache

import numpy as np
from scipy.special import logit

from geinfer.data.roles import LEARNER_ROLES
from geinfer.learners.learner import Learner
from geinfer.learners.methods.choice import final_estimator, first_estimator
from geinfer.options import given
from validation.learners import models

QUIET = {"check_copies": False, "n_resamples": 0, "progress": False, "n_jobs": 1}
# Searching a learner for fitted state takes longer than these learners' fits, so it is done once.
inspected = cache(Learner)


def prepared(X, y, **keywords):
    """The estimator that `estimate_learner` would use, and the data as it reads them."""
    arguments = {"method": "auto", "max_fits": None, "cv": None} | QUIET | keywords
    first = first_estimator(arguments)
    data = first.read(X, y, given(LEARNER_ROLES, arguments))
    return final_estimator(first, data, arguments)[0], data


def estimate(fit, X, y, *, metric, **keywords):
    """What `estimate_learner` gives. For the error rate, `fit`'s chances are cut at a half."""
    estimator, data = prepared(X, y, metric=metric, **keywords)
    return estimator.resample(inspected(models.deciding(fit) if metric == "error" else fit), data)


def _by_score(y, scores):
    """The positives and negatives at each score, from the highest down."""
    level = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(level, y), np.bincount(level, 1 - y)


def _auc(y, scores):
    positives, negatives = _by_score(y, scores)
    return negatives @ (positives.cumsum() - positives / 2) / (positives.sum() * negatives.sum())


def _average_precision(y, scores):
    positives, negatives = _by_score(y, scores)
    return positives @ (positives.cumsum() / (positives + negatives).cumsum()) / positives.sum()


def _calibration_slope(y, chances):
    at = logit(models.logistic(logit(chances)[:, None], y)(np.array([[0.0], [1.0]])))
    return at[1] - at[0]


TRUTHS = {
    "mse": lambda y, p: np.mean((y - p) ** 2),
    "mae": lambda y, p: np.abs(y - p).mean(),
    "r2": lambda y, p: 1 - np.mean((y - p) ** 2) / y.var(),
    "error": lambda y, p: np.mean((p > 0.5) != y),
    "brier": lambda y, p: np.mean((y - p) ** 2),
    "auc": _auc,
    "average_precision": _average_precision,
    "calibration_slope": _calibration_slope,
    "observed_over_expected": lambda y, p: y.sum() / p.sum(),
}
"""Each metric of labels and predictions, computed without geinfer."""
