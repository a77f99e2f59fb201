import functools
import os

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.tree import ExtraTreeRegressor

import geinfer as gi

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(80, 3)), columns=list("abc"))
Y = X["a"] + RNG.normal(size=80)


def cv(learner, X=X, y=Y, metric="mse", **settings):
    return gi.CVEstimator(metric, folds=4, **settings).estimate(learner, X, y)


class Logged(Ridge):
    """Logs the rows of each fit."""

    log = []  # noqa: RUF012

    def fit(self, X, y):
        Logged.log.append(set(X.index))
        return super().fit(X, y)


class Log(list):
    """Interrupts the fit that would take it past its limit."""

    limit = None

    def append(self, rows):
        if len(self) == self.limit:
            raise KeyboardInterrupt
        super().append(rows)


@pytest.fixture
def log(monkeypatch):
    monkeypatch.setattr(Logged, "log", Log())
    return Logged.log


def test_the_callers_learner_is_never_fitted():
    learner = Ridge()
    cv(learner)
    assert not hasattr(learner, "coef_")


def test_frames_keep_their_columns_and_types_and_lose_their_roles():
    frame = X.assign(kind=pd.Categorical(["u", "v"] * 40), count=pd.array(range(80), "Int8"))

    def learner(seen, y):
        pd.testing.assert_series_equal(seen.dtypes, frame.dtypes)
        return lambda new: new["a"]

    data = frame.assign(label=Y, shop=np.arange(80) // 2)
    result = gi.CVEstimator("mse").estimate(learner, data, "label", group="shop")
    assert result.point == pytest.approx(((Y - X["a"]) ** 2).mean())


def test_a_search_is_tuned_inside_each_training_part(log):
    cv(GridSearchCV(Logged(), {"alpha": [0.1, 10]}, cv=2))
    assert len(log) == 4 * 5
    for start in range(0, 20, 5):
        *tuning, refit = log[start : start + 5]
        assert len(refit) == 60
        assert all(rows < refit for rows in tuning)


def test_a_seed_gives_one_result_whatever_n_jobs():
    alone, shared = (cv(ExtraTreeRegressor(), n_jobs=jobs) for jobs in (1, 2))
    assert alone == shared
    assert cv(ExtraTreeRegressor(), seed=1).point != alone.point


def test_probabilities_are_matched_to_classes_by_name():
    names = np.where(Y > 0, "a", "z")
    points = [cv(LogisticRegression(), y=y, metric="log_loss").point for y in (names, Y > 0)]
    assert points[0] == pytest.approx(points[1])
    auc = gi.CVEstimator("auc").estimate(LogisticRegression(), X, names, positive="a")
    assert auc.point > 0.7


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (lambda X, y: 1 / 0, "training on split 1 of 4 .*ZeroDivisionError"),
        (lambda X, y: lambda new: np.full(len(new), np.nan), "20 of its 20 predictions are NaN"),
        (lambda X, y: lambda new: [1.0], "asked for 20 predictions"),
    ],
)
def test_a_failed_fit_names_the_split_and_the_cause(learner, message):
    with pytest.raises(gi.FitError, match=message):
        cv(learner)


def test_an_interrupted_run_resumes_without_refitting(log, tmp_path):
    log.limit = 3
    with pytest.raises(KeyboardInterrupt):
        cv(Logged(), cache=tmp_path)
    log.limit = None
    assert cv(Logged(), cache=tmp_path) == cv(Ridge())
    assert len(log) == 4


@pytest.mark.parametrize(
    "change",
    [{"learner": Ridge(alpha=50)}, {"X": X.assign(b=X["b"][::-1].to_numpy())}, {"y": Y + X["c"]}],
    ids=["learner", "features", "labels"],
)
def test_a_change_never_reuses_stale_fits(change, tmp_path):
    cv(Ridge(), cache=tmp_path)
    changed = {"learner": Ridge()} | change
    assert cv(**changed, cache=tmp_path) == cv(**changed)


@pytest.mark.parametrize("edit", [("SCALE = 1", "SCALE = 2"), ("['a']", "['b']")])
def test_nor_does_an_edit_to_a_function_or_what_it_calls(edit, tmp_path):
    source = (
        "SCALE = 1\n"
        "def helper(new): return SCALE * new['a']\n"
        "def learner(X, y): return lambda new: helper(new)"
    )
    for text in (source, source.replace(*edit)):
        exec(text, namespace := {"__name__": "__main__"})
        assert cv(namespace["learner"], cache=tmp_path) == cv(namespace["learner"])


@pytest.mark.parametrize(
    "source",
    [
        "alpha = {}\ndef learner(X, y):\n m = Ridge(); m.alpha = alpha; return m.fit(X, y)",
        "a = [{}]\ndef learner(X, y):\n a.append(a[0]); return Ridge(a[0]).fit(X, y)",
        "def learner(X, y): return Ridge(learner.alpha).fit(X, y)\nlearner.alpha = {}",
        "c = type(os)('c'); c.a = {}\ndef learner(X, y): return Ridge(vars(c)['a']).fit(X, y)",
        "class L:\n a = {}\n def __call__(self, X, y):\n"
        "  self.a = self.a; return Ridge(self.a).fit(X, y)\nlearner = L()",
        "class L:\n @functools.cached_property\n def a(self): return {}\n"
        " def __call__(self, X, y): return Ridge(self.a).fit(X, y)\nlearner = L()",
    ],
)
def test_nor_does_a_setting_however_it_reaches_the_learner(source, tmp_path):
    for alpha in (0.01, 100):
        names = {"__name__": "__main__", "Ridge": Ridge, "os": os, "functools": functools}
        exec(source.format(alpha), names)
        assert cv(names["learner"], cache=tmp_path).point == cv(Ridge(alpha)).point
    assert len(list(tmp_path.iterdir())) == 2


def test_a_learner_that_reads_a_file_or_the_environment_is_not_cached(tmp_path, monkeypatch):
    file = tmp_path / "alpha"
    for alpha in (0.01, 100):
        file.write_text(str(alpha))
        monkeypatch.setenv("ALPHA", str(alpha))
        for learner in (
            lambda X, y: Ridge(float(file.read_text())).fit(X, y),
            lambda X, y: Ridge(float(os.getenv("ALPHA"))).fit(X, y),
        ):
            result = cv(learner, cache=tmp_path / "cache")
            assert result.point == cv(Ridge(alpha)).point
            assert "cache= was not used" in result.notes[0]


def test_the_multiprocessing_backend_gives_the_same_result():
    with joblib.parallel_config(backend="multiprocessing"):
        assert cv(lambda X, y: Ridge().fit(X, y), n_jobs=2) == cv(Ridge())


def test_a_damaged_file_in_the_cache_is_refitted(tmp_path):
    first = cv(Ridge(), cache=tmp_path)
    next(tmp_path.rglob("*.npz")).write_bytes(b"PK")
    assert cv(Ridge(), cache=tmp_path) == first


@pytest.mark.parametrize(("classes", "none"), [([0, 1], -100), (["a", "b"], "NA")])
def test_a_placeholder_is_not_learnt_as_a_class(classes, none):
    known = np.arange(80) % 4 > 0
    y = np.where(known, np.where(Y > 0, *classes), none)
    with pytest.raises(gi.InputError, match="missing='drop'"):
        cv(LogisticRegression(), y=y, metric="error")
    dropped = cv(LogisticRegression(), y=y, metric="error", missing="drop")
    assert dropped.point == cv(LogisticRegression(), X[known], y[known], "error").point
    assert cv(LogisticRegression(), y=pd.Categorical(y), metric="error").n == 80
