"""What reaches the inside of a composite scikit-learn estimator."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import ExtraTreeRegressor

import geinfer as gi

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] + np.random.default_rng(1).normal(size=60)
GROUP = np.arange(60) // 5


def test_estimators_in_a_grid_are_seeded_but_not_changed():
    tree = ExtraTreeRegressor()
    search = GridSearchCV(Pipeline([("model", Ridge())]), {"model": [tree]}, cv=2)
    first, second = (gi.estimate_learner(search, X, Y, metric="mse", cv=2) for _ in range(2))
    assert (first.point, tree.random_state) == (second.point, None)


@pytest.mark.parametrize(
    ("learner", "keyword"),
    [
        (make_pipeline(RFECV(Ridge(), cv=GroupKFold(3)), Ridge()), "rfecv__groups"),
        (
            TransformedTargetRegressor(GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=GroupKFold(3))),
            "groups",
        ),
    ],
)
def test_groups_reach_an_inner_splitter(learner, keyword):
    folds = list(GroupKFold(3).split(X, Y, GROUP))
    predicted = cross_val_predict(learner, X, Y, cv=folds, params={keyword: GROUP})
    found = gi.estimate_learner(learner, X, Y, metric="mse", group=GROUP, cv=folds)
    assert found.point == pytest.approx(np.mean((Y - predicted) ** 2))


def test_routed_groups_reach_a_splitter_in_any_meta_estimator():
    learner = VotingRegressor([("a", GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=GroupKFold(3)))])
    with config_context(enable_metadata_routing=True):
        predicted = cross_val_predict(learner, X, Y, cv=GroupKFold(3), params={"groups": GROUP})
        found = gi.estimate_learner(learner, X, Y, metric="mse", group=GROUP, cv=GroupKFold(3))
    assert found.point == pytest.approx(np.mean((Y - predicted) ** 2))
