"""Features that give the label away, predictions that are too good, and shift."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import train_test_split

import geinfer as gi
from tests.leakage.helpers import finding


def audit_with(label, train, test):
    return gi.audit(train.assign(y_true=label), test.assign(y_true=label))


@pytest.mark.parametrize(
    ("label", "columns"),
    [
        (lambda rows: 3 * rows["price"] + 1, "price"),
        (lambda rows: rows["normal"] > 0.2, "normal"),
        (lambda rows: rows["city"].str[-1], "city"),
        (lambda rows: rows["age"] + 10 * rows["visits"], "age, visits"),
    ],
    ids=["line", "threshold", "recoding", "sum"],
)
def test_a_feature_that_gives_the_label_away_is_suspect(train, fresh, label, columns):
    result = audit_with(label, train, fresh)
    assert result.status == "suspect"
    assert set(finding(result, "target").evidence["columns"].split(", ")) == {*columns.split(", ")}


def test_a_strong_honest_feature_is_not(rng, train, fresh):
    result = audit_with(lambda rows: rows["normal"] + rng.normal(0, 0.3, len(rows)), train, fresh)
    assert result.status == "none_found"


@pytest.mark.parametrize(("n_wrong", "status"), [(0, "suspect"), (10, "none_found")])
def test_perfect_predictions_are_suspect(rng, train, fresh, n_wrong, status):
    y = rng.integers(2, size=200)
    fresh = fresh.assign(y_true=y, y_pred=np.where(np.arange(200) < n_wrong, 1 - y, y))
    assert finding(gi.audit(train, fresh), "predictions").status == status


def test_a_shift_is_reported_and_is_no_leak(train, fresh):
    result = gi.audit(train, fresh.assign(normal=fresh["normal"] + 1))
    assert result.status == "none_found"
    assert finding(result, "shift").evidence["columns"] == "normal"
    assert not finding(gi.audit(train, fresh), "shift").caution


def halves(frame, seed=0):
    return train_test_split(frame, test_size=0.2, random_state=seed)


def target_of(frame, seed=0):
    return finding(gi.audit(*halves(frame, seed), checks="target"), "target")


@pytest.fixture
def rare(rng):
    """Noise, with a label that is 1 in a tenth of the rows."""
    return pd.DataFrame({"noise": rng.normal(size=1500), "y_true": (rng.random(1500) < 0.1) * 1})


CARRIERS = {
    "flipped": lambda y, rng: y ^ (rng.random(len(y)) < 0.05),
    "gaps": lambda y, rng: np.where(y * rng.random(len(y)) > 0.2, np.nan, rng.normal(size=len(y))),
    "encoding": lambda y, rng: y.groupby(rng.integers(500, size=len(y))).transform("mean"),
    "prefix": lambda y, rng: [f"{'AB'[v]}{i:05}" for i, v in enumerate(y)],
    "suffix": lambda y, rng: [f"{i:05}_{'AB'[v]}.png" for i, v in enumerate(y)],
    "numbered by class": lambda y, rng: y.rank(method="first"),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_column_that_carries_a_rare_label_is_suspect(rng, rare, carrier):
    found = target_of(rare.assign(added=CARRIERS[carrier](rare["y_true"], rng)))
    assert (found.status, found.evidence["columns"]) == ("suspect", "added")


def test_an_id_that_gives_the_class_is_suspect_unless_declared(rng, rare):
    parts = halves(rare.assign(id=CARRIERS["prefix"](rare["y_true"], rng)))
    assert finding(gi.audit(*parts, checks="target"), "target").status == "suspect"
    assert finding(gi.audit(*parts, checks="target", id="id"), "target").status == "none_found"


def test_gaps_that_mark_one_of_many_classes_are_suspect(rng, rare):
    y = rng.integers(8, size=len(rare))
    assert target_of(rare.assign(y_true=y, x=CARRIERS["gaps"](y == 5, rng))).status == "suspect"


@pytest.mark.parametrize("smoothing", [0, 10])
@pytest.mark.parametrize(("n_seen", "status"), [(1500, "suspect"), (1200, "none_found")])
def test_an_encoding_is_suspect_only_if_it_saw_the_test_rows(rng, rare, smoothing, n_seen, status):
    level = pd.Series(rng.integers(200, size=1500))
    y = pd.Series(rng.normal(size=200)[level] + rng.normal(size=1500))
    seen = y[:n_seen].groupby(level[:n_seen])
    frame = rare.assign(y_true=y, encoded=level.map(seen.sum() / (seen.size() + smoothing)))
    assert finding(gi.audit(frame[:1200], frame[1200:], checks="target"), "target").status == status


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_measurements_that_predict_well_are_not_suspect(load):
    frame = load(as_frame=True).frame.rename(columns={"target": "y_true"})
    assert {target_of(frame, seed).status for seed in range(10)} == {"none_found"}


def test_the_score_of_a_flag_is_youdens_index(rng):
    y = np.arange(20_000) % 4 == 0
    found = target_of(pd.DataFrame({"y_true": y, "flag": rng.random(len(y)) < 0.2 + 0.5 * y}))
    assert (found.status, found.evidence["score"]) == ("none_found", pytest.approx(0.5, abs=0.04))


def windows_of(series, step=1):
    cells = np.lib.stride_tricks.sliding_window_view(series, 21)[::step]
    return pd.DataFrame(cells, columns=[*(f"lag{20 - j}" for j in range(20)), "y_true"])


SERIES = {
    "noise": lambda rng: rng.normal(size=800),
    "walk": lambda rng: rng.normal(0.3, 1, size=800).cumsum(),
    "counts": lambda rng: rng.poisson(30 + 20 * np.sin(np.arange(800) / 20)),
}


@pytest.mark.parametrize("series", SERIES)
def test_windows_are_suspect_if_split_at_random_and_not_if_split_by_time(rng, series):
    frame = windows_of(SERIES[series](rng))
    assert finding(gi.audit(*halves(frame), checks="windows"), "windows").status == "suspect"
    assert gi.audit(frame[:600], frame[600:]).status == "none_found"


def test_windows_that_overlap_by_half_are_found_among_other_columns(rng):
    frame = windows_of(rng.normal(size=3000), step=10).assign(other=lambda f: f.index % 7)
    train, test = halves(frame)
    between = np.isin(test.index - 1, train.index) & np.isin(test.index + 1, train.index)
    assert finding(gi.audit(train, test, checks="windows"), "windows").count == between.sum()


def test_the_label_among_the_lags_is_suspect(rng):
    frame = windows_of(SERIES["walk"](rng)).assign(lag0=lambda f: f["y_true"])
    found = finding(gi.audit(frame[:600], frame[600:], checks="target"), "target")
    assert found.evidence["columns"] == "lag0"


def test_the_luckiest_of_many_gappy_columns_is_not_suspect(rng):
    cells = np.where(rng.random((50, 1500)) < 0.5, np.nan, rng.normal(size=(50, 1500)))
    frame = pd.DataFrame(cells).add_prefix("x").assign(y_true=np.arange(50) % 2)
    result = gi.audit(frame[:30], frame[30:], checks="target")
    assert finding(result, "target").status == "none_found"


def test_each_crossed_unit_is_sought_in_training(rng, train, fresh):
    def with_units(rows, raters):
        items, y = rng.integers(40, size=len(rows)), rng.normal(size=len(rows))
        return rows.assign(item=items, rater=rng.choice(raters, len(rows)), y_true=y)

    train = with_units(train, range(20)).assign(item=lambda rows: rows["item"] + 100)
    scored = with_units(fresh, range(15, 35)).assign(y_pred=0.0)
    with pytest.warns(gi.LeakageWarning):
        result = gi.estimate(scored, metric="mae", group=["item", "rater"], train=train)
    assert finding(result.independence, "groups").count == (scored["rater"] < 20).sum()


@pytest.mark.parametrize("weight", [lambda n: n / (n + 10), lambda n: 1 / (1 + np.exp(2 - n / 10))])
@pytest.mark.parametrize(("n_seen", "status"), [(1500, "suspect"), (1200, "none_found")])
def test_a_smoothed_encoding_of_small_levels_is_suspect(rng, rare, weight, n_seen, status):
    level, y = pd.Series(rng.integers(500, size=1500)), rare["y_true"][:n_seen]
    seen = y.groupby(level[:n_seen])
    smoothed = y.mean() + weight(seen.size()) * (seen.mean() - y.mean())
    frame = rare.assign(encoded=level.map(smoothed).fillna(y.mean()))
    assert finding(gi.audit(frame[:1200], frame[1200:], checks="target"), "target").status == status


def test_more_groups_than_can_be_searched_are_refused(train, fresh):
    with pytest.raises(gi.InputError, match="group lists more than"):
        gi.audit(train, fresh, group=list(train.columns[:6]))
