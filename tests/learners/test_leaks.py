"""A learner that can see its test labels is never cleared."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier as Tree

import geinfer as gi

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 4)), columns=list("abcd"))
Y = pd.Series(np.repeat([0, 1], 60), name="target")
FITTED, SELECTOR = Tree().fit(X, Y), SelectKBest(k=2).fit(X, Y)
WARM = SGDClassifier(warm_start=True)


def run(learner=None, X=X, y=Y, cv=4, **keywords):
    learner = Tree() if learner is None else learner
    return gi.estimate_learner(learner, X, y, metric="error", cv=cv, **keywords)


@pytest.mark.parametrize(
    ("column", "remedy"), [({"target": Y}, {"y": "target"}), ({"id": range(120)}, {"id": "id"})]
)
def test_a_role_among_the_features_is_refused(column, remedy):
    ((role, name),) = remedy.items()
    with pytest.raises(gi.InputError, match=f"{role}='{name}'"):
        run(X=X.assign(**column))
    mended = run(X=X.assign(**column), **remedy)
    assert (mended.point, mended.independence.status) == (run().point, "none_found")


def test_sampling_weights_are_not_taken_for_a_feature():
    with pytest.raises(gi.InputError, match="sample_weight"):
        run(X=X.assign(sample_weight=1 + X["a"].abs()))


@pytest.mark.parametrize(
    "features", [np.column_stack([X, Y]), X.assign(e=7 * Y), X.assign(row=range(120))]
)
def test_a_feature_that_gives_the_label_away_is_reported(features):
    result = run(X=features)
    assert result.independence.status == "suspect"
    assert "No leakage" not in str(result)


def test_a_frozen_model_is_refused_at_any_depth():
    with pytest.raises(gi.InputError, match="FrozenEstimator"):
        run(make_pipeline(CalibratedClassifierCV(FrozenEstimator(FITTED))))
    assert run(CalibratedClassifierCV(FITTED, cv=2)).independence.status == "none_found"


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(FrozenEstimator(SELECTOR), Tree()),
        make_pipeline(FunctionTransformer(SELECTOR.transform), Tree()),
        lambda X, y: FITTED,
        lambda X, y: Tree().fit(X, y) and FITTED.predict,
        lambda X, y, model=FITTED: model,
        lambda X, y: WARM.fit(X, y),
    ],
)
def test_other_fitted_state_is_reported(learner):
    findings = run(learner).independence.findings
    assert [f.check for f in findings if f.status == "suspect"] == ["fitted_state"]


def test_fitted_state_can_be_accepted():
    audit = run(lambda X, y: FITTED, accept="fitted_state").independence
    assert (audit.status, audit.accepted) == ("none_found", ("fitted_state",))


def test_a_model_that_is_fitted_again_carries_nothing():
    model = Tree().fit(X, Y)
    for learner in (model, lambda X, y: model.fit(X, y)):
        assert run(learner).independence.status == "none_found"


@pytest.mark.parametrize(
    "keywords",
    [
        {"check_copies": False, "group": np.arange(120) // 2},
        {"X": X[50:70], "y": Y[50:70]},
        {"X": X.assign(e=[object() if i else {1} for i in range(120)])},
    ],
)
def test_what_was_not_looked_at_is_not_cleared(keywords):
    result = run(lambda X, y: lambda new: np.zeros(len(new)), **keywords)
    assert result.independence.status == "inconclusive"


def test_folds_that_test_unseen_classes_say_so():
    iris = load_iris(return_X_y=True)
    assert "training never saw" in run(None, *iris, cv=KFold(3)).notes[1]
    assert "never saw" not in str(run(None, *iris, cv=StratifiedKFold(3)))
