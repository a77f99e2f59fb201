"""Harrell's bootstrap correction for optimism."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor
from statsmodels.discrete.discrete_model import Logit

import geinfer as gi

QUICK = {"method": "optimism", "repeats": 20, "check_copies": False}


def slope(y, chance):
    terms = np.column_stack([np.ones(len(y)), np.log(chance / (1 - chance))])
    return Logit(np.asarray(y, dtype=float), terms).fit(disp=False).params[1]


@pytest.mark.parametrize(
    ("metric", "peer"), [("r2", r2_score), ("auc", roc_auc_score), ("calibration_slope", slope)]
)
def test_the_point_is_the_apparent_value_less_the_mean_optimism(regression, metric, peer):
    X, y = regression
    y, fits = y if metric == "r2" else (y > 0).astype(int), []

    def learner(seen, labels):
        if metric == "r2":
            predict = LinearRegression().fit(seen, labels).predict
        else:
            model = LogisticRegression().fit(seen, labels)

            def predict(new):
                return model.predict_proba(new)[:, 1]

        fits.append((peer(labels, predict(seen)), peer(y, predict(X))))
        return predict

    result = gi.estimate_learner(learner, X, y, metric=metric, **QUICK)
    own, on_all = np.transpose(fits)
    assert result.point == pytest.approx(own[-1] - np.mean((own - on_all)[:-1]), abs=1e-4)
    assert (result.n_fits, result.n_train, result.method) == (21, 120, "optimism")


@pytest.mark.parametrize("metric", ["error", "auc", "brier", "r2"])
def test_a_learner_that_interpolates_is_refused(regression, metric):
    X, y = regression
    learner = DecisionTreeRegressor() if metric == "r2" else KNeighborsClassifier(1)
    with pytest.raises(gi.InputError, match="memorises"):
        gi.estimate_learner(learner, X, y if metric == "r2" else y > 0, metric=metric, **QUICK)
