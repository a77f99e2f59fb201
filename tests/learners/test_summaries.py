"""Reports without a test set: of a learner, and of a table of out-of-fold predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import KFold, cross_val_predict

import geinfer as gi


def least_squares(X, y):
    X = np.asarray(X)
    slopes = np.linalg.lstsq(X, y)[0]
    return lambda new: np.asarray(new) @ slopes


def reloaded(summary, folder):
    """Loading checks that the record agrees with itself."""
    summary.save(folder / "summary.json")
    return gi.load(folder / "summary.json")


@pytest.mark.parametrize(
    "method",
    [
        {"method": "holdout"},
        {"method": "cv", "time": np.arange(120)},
        {"method": "cv", "group": np.arange(120) // 3},
        {"method": "corrected_t"},
        {"method": "conservative_z", "repeats": 3, "pairs": 2},
        {"method": "nested_cv", "repeats": 2},
        {"method": "optimism", "repeats": 20},
    ],
    ids=lambda method: "-".join([method["method"], *list(method)[1:]]),
)
def test_one_set_of_fits_gives_the_learners_own_intervals(regression, method, tmp_path):
    calls, settings = [], {**method, "check_copies": False}

    def learner(X, y):
        calls.append(len(y))
        return least_squares(X, y)

    summary = gi.summarize_learner(learner, *regression, by=np.arange(120) % 2, **settings)
    assert len(calls) == summary.estimates["mae"].n_fits
    for metric in ("rmse", "r2"):
        alone = gi.estimate_learner(least_squares, *regression, metric=metric, **settings)
        assert summary.estimates[metric].interval == alone.interval
    assert all(each.interval for each in reloaded(summary, tmp_path).slices)


def test_a_slice_has_the_mean_and_error_of_its_own_rows():
    values, half = np.random.default_rng(0).random(400), np.arange(400) < 100
    table = pd.DataFrame({"split": np.arange(400) % 5, "value": values, "first": half})
    asked = {"metric": "mean", "method": "cv", "bounds": (0, 1)}
    part = gi.summarize(table, by="first", **asked).slices[1]
    alone = gi.estimate_resampled(table[half], confidence_level=0.975, **asked)
    assert part.point == pytest.approx(values[half].mean())
    assert list(part.interval) == pytest.approx(list(alone.interval))


def test_threshold_cuts_the_probabilities(classification, tmp_path):
    X, y = classification
    asked = {"threshold": 0.2, "positive": "no", "cv": KFold(3), "check_copies": False}
    chance = cross_val_predict(LogisticRegression(), X, y, cv=KFold(3), method="predict_proba")
    alone = gi.estimate_learner(LogisticRegression(), X, y, metric="recall", **asked)
    assert alone.point == pytest.approx(recall_score(y == "no", chance[:, 0] >= 0.2))
    summary = gi.summarize_learner(LogisticRegression(), X, y, require="recall > 0.7", **asked)
    assert (summary.estimates["recall"].point, alone.threshold) == (alone.point, 0.2)
    assert reloaded(summary, tmp_path).cut_off.value == 0.2
    slope = gi.estimate_learner(LogisticRegression(), X, y, metric="calibration_slope", **asked)
    assert summary.calibration.slope.interval == slope.interval
    benefit = next(each for each in summary.net_benefit if each.threshold == 0.2)
    gains = np.where(y == "no", 1, -0.25) * (chance[:, 0] >= 0.2)
    assert benefit.model.point == pytest.approx(gains.mean())


@pytest.mark.parametrize(
    ("predictor", "headline", "calibrated"),
    [
        (lambda new: 1 / (1 + np.exp(-new.sum(axis=1))), "auc", True),
        (lambda new: new.sum(axis=1), "auc", False),
        (lambda new: (new.sum(axis=1) > 0).astype(int), "error", False),
    ],
)
def test_a_function_is_read_for_what_it_gives(regression, predictor, headline, calibrated):
    X, y = regression
    summary = gi.summarize_learner(lambda X, y: predictor, X, 1 * (y > 0), cv=3, check_copies=False)
    assert (next(iter(summary.estimates)), bool(summary.calibration)) == (headline, calibrated)


def test_a_model_without_probabilities_is_summarized_from_the_cache_too(regression, tmp_path):
    X, classes = regression[0], np.digitize(regression[1], [-1, 1])
    asked = {"cv": KFold(3), "cache": tmp_path, "check_copies": False}
    wrong = cross_val_predict(RidgeClassifier(), X, classes, cv=KFold(3)) != classes
    for _ in range(2):
        summary = gi.summarize_learner(RidgeClassifier(), X, classes, **asked)
        assert summary.estimates["error"].point == pytest.approx(wrong.mean())
        assert "auc" in summary.unavailable


def test_copies_across_the_splits_make_the_verdict_invalid(regression, tmp_path):
    X, y = (np.concatenate([each, each[:10]]) for each in regression)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=np.where(np.arange(130) == 50, np.nan, y))
    asked = {"cv": KFold(5), "require": "mae < 5", "missing": "drop"}
    with pytest.warns(gi.LeakageWarning):
        summary = gi.summarize_learner(LinearRegression(), frame, "y", **asked)
    assert (reloaded(summary, tmp_path).verdict, summary.n_flagged) == ("invalid", 20)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"method": ".632"}, "biased"),
        ({"require": "mae - baseline < 0"}, "compare_learners"),
        ({"require": "mae < 1 for every slice"}, "needs by="),
        ({"by": "nothing"}, "nothing"),
        ({"threshold": 0.3}, "two classes"),
    ],
)
def test_a_bad_request_is_refused_before_any_fit(regression, asked, message):
    with pytest.raises(gi.InputError, match=message):
        gi.summarize_learner(lambda X, y: 1 / 0, *regression, check_copies=False, **asked)


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_tidymodels_file_names_its_remedy_and_verifies(repeats, tmp_path, command):
    rng, file, saved = np.random.default_rng(0), tmp_path / "folds.csv", tmp_path / "s.json"
    chance = rng.uniform(0.1, 0.9, 100)
    labels = np.where(rng.random(100) < chance, "yes", "no")
    rounds = []
    for repeat in range(repeats):
        fold, yes = [f"Fold{k}" for k in rng.permutation(100) % 5 + 1], chance + repeat / 100
        names = {"id": f"Repeat{repeat + 1}", "id2": fold} if repeats > 1 else {"id": fold}
        columns = {".pred_no": 1 - yes, ".pred_yes": yes, **names, "cls": labels}
        rounds.append(pd.DataFrame(columns | {".row": range(1, 101), ".config": "pre0_mod0"}))
    pd.concat(rounds).to_csv(file, index=False)
    roles = {"y_true": "cls", "positive": "yes"}
    with pytest.raises(gi.InputError, match=r"method='cv' \(--method cv\)"):
        gi.summarize(file, **roles)
    flags = ("--y-true", "cls", "--positive", "yes", "--method", "cv", "--require", "auc > 0.55")
    command("summary", file, *flags, "-o", saved)
    summary, alone = gi.load(saved), gi.estimate_resampled(file, metric="auc", method="cv", **roles)
    assert (summary.verdict, summary.rows.scored) == ("met", 100)
    assert summary.estimates["auc"].interval == alone.interval
    assert summary.requirements[0].bound == pytest.approx(alone.interval.low)
    assert gi.verify(saved)
