"""The estimator classes: their keywords, and fitting apart from scoring."""

import inspect

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import geinfer as gi
from geinfer.learners.learner import Learner

X = np.random.default_rng(0).normal(size=(90, 2))
Y = np.where(X[:, 0] + np.random.default_rng(1).normal(size=90) > 0, 1, 0)
SETTINGS = {
    gi.HoldoutEstimator: {"stratify": True},
    gi.CVEstimator: {"folds": 3},
    gi.CorrectedTEstimator: {"repeats": 3, "test_size": 0.3, "stratify": True},
    gi.ConservativeZEstimator: {"repeats": 1, "pairs": 2, "test_size": 0.2, "stratify": True},
    gi.NestedCVEstimator: {"folds": 3, "repeats": 1, "stratify": True},
    gi.BootstrapEstimator: {"repeats": 4},
}


@pytest.mark.parametrize("kind", SETTINGS)
def test_every_keyword_is_shown_and_is_one_of_estimate_learner(kind):
    shown = inspect.signature(kind).parameters
    assert {"metric", "seed", "cache", *SETTINGS[kind]} <= set(shown)
    assert set(shown) <= set(inspect.signature(gi.estimate_learner).parameters)
    with pytest.raises(gi.InputError, match="Did you mean 'seed'"):
        kind("error", sead=1)


def test_a_keyword_of_another_method_is_refused():
    with pytest.raises(gi.InputError, match=r"cv takes no pairs=.*folds, repeats"):
        gi.estimate_learner(LogisticRegression(), X, Y, metric="error", method="cv", pairs=3)


def test_an_estimator_shows_what_differs_from_the_defaults():
    assert repr(gi.CVEstimator("mae", folds=3, seed=0)) == "CVEstimator('mae', folds=3)"


def test_splits_from_a_generator_serve_again():
    estimator = gi.CVEstimator("error", cv=KFold(3).split(X))
    first, second = (estimator.estimate(LogisticRegression(), X, Y) for _ in range(2))
    assert (first, first.n_fits) == (second, 3)


@pytest.mark.parametrize("kind", SETTINGS)
def test_one_set_of_fits_serves_metrics_of_every_kind(kind, tmp_path):
    fitted = []

    def learner(X, y):
        fitted.append(1)
        return LogisticRegression().fit(X, y)

    metrics = ["error", "brier"] + ["auc"] * (kind is not gi.BootstrapEstimator)
    each = [kind(metric, n_resamples=0, cache=tmp_path, **SETTINGS[kind]) for metric in metrics]
    first, model = each[0], Learner(learner)
    readings = [estimator.read(X, Y, {}) for estimator in each]
    fits = first.fit_plan(model, first.audited_plan([model], readings[0]), *readings)
    together = [first.score(f, e.resolved_metric) for f, e in zip(fits, each, strict=True)]
    assert together == [estimator.estimate(learner, X, Y) for estimator in each]
    assert len(fitted) == together[0].n_fits
    alone = kind("brier", n_resamples=0, **SETTINGS[kind]).estimate(LogisticRegression(), X, Y)
    assert together[1] == alone


def test_metrics_that_keep_different_rows_cannot_share_fits():
    y = np.where(np.arange(90) < 5, -100, Y)
    dropping, model = gi.CVEstimator("error", missing="drop"), Learner(LogisticRegression())
    readings = [dropping.read(X, y, {}), gi.CVEstimator("mse").read(X, y, {})]
    with pytest.raises(gi.InputError, match="can't share fits"):
        dropping.fit_plan(model, dropping.audited_plan([model], readings[0]), *readings)
