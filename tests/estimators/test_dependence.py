"""Dependence that is found in the data, and what must not be taken for it."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import geinfer as gi

RNG = np.random.default_rng(0)
QUESTION = np.tile(np.arange(100), 10)
RIGHT = (RNG.random(1000) < RNG.beta(0.7, 0.3, 100)[QUESTION]) * 1
UNEVEN = RNG.choice(1000, 600, replace=False)
SERIES = lfilter([1], [1, -0.8], RNG.normal(size=500))


def mean(columns=None, **keywords):
    frame = None if columns is None else pd.DataFrame(columns)
    return gi.estimate(frame, **{"metric": "mean", "n_resamples": 0} | keywords)


def test_a_repeating_column_widens_the_recommended_interval_alone():
    rows = {"anything": QUESTION, "value": RIGHT}
    found, vouched = mean(rows), mean(rows, independent=True)
    assert found.interval == mean(rows, group="anything").interval
    assert (found.clt, found.design, found.n_units) == (vouched.clt, "iid", 1000)
    assert (found.undeclared, vouched.undeclared) == (("column 'anything'",), ())
    assert "100 values of column 'anything'" in " ".join(found.notes)
    assert vouched.interval == mean(value=RIGHT).interval


@pytest.mark.parametrize(
    ("name", "is_found"),
    [("question_id", True), ("userId", True), ("subject#", True), ("age", False), ("paid", False)],
)
def test_a_column_with_uneven_counts_needs_the_name_of_an_id(name, is_found):
    rows = np.concatenate([UNEVEN, np.flatnonzero(QUESTION < 5)])
    result = mean({name: QUESTION[rows], "value": RIGHT[rows]}, value="value")
    assert bool(result.undeclared) == is_found


def test_gaps_and_lists_in_other_columns_are_no_obstacle():
    names = pd.Series(QUESTION).astype(str).mask(QUESTION > 90)
    columns = {"doc_id": names, "choices": [[1, 2]] * 1000, "empty": None, "value": RIGHT}
    assert mean(columns).undeclared == ("column 'doc_id'",)
    assert mean(pd.DataFrame(columns)[:500].assign(value=SERIES)).undeclared == ("row order",)


def test_balanced_classes_are_not_groups():
    rows = {"y_true": QUESTION, "y_pred": np.where(RIGHT, QUESTION, 0), "name": 3 * QUESTION}
    assert mean(rows, metric="error").undeclared == ()


def test_found_groups_may_span_the_strata():
    result = mean({"q": QUESTION, "value": RIGHT}, strata=np.arange(1000) // 500)
    assert result.interval == mean(value=RIGHT, group=QUESTION).interval


def test_two_columns_are_crossed():
    rater = np.arange(1000) // 100
    rows = pd.DataFrame({"q": QUESTION, "r": rater, "value": RIGHT + rater % 2}).iloc[
        np.random.default_rng(1).permutation(1000)
    ]
    assert mean(rows).interval.high == pytest.approx(mean(rows, group=["q", "r"]).interval.high)


@pytest.mark.parametrize(
    "beside",
    [
        {},
        {"n": np.arange(500)},
        {"day": pd.date_range("2020-01-01", periods=500), "price": np.linspace(1, 2, 500)},
    ],
    ids=["alone", "a counter", "a date and a rising feature"],
)
def test_a_series_in_row_order_gets_the_interval_of_one(beside):
    found = mean({"value": SERIES, **beside})
    assert found.undeclared == ("row order",)
    assert found.interval == mean(value=SERIES, time=np.arange(500)).interval


def test_days_of_several_rows_are_a_series_of_days():
    day = np.repeat(np.arange(500), 4)
    rows = {"date": day, "value": SERIES[day] + np.random.default_rng(2).normal(size=2000)}
    assert mean(rows).interval == mean(rows, time="date").interval


@pytest.mark.parametrize("by", ["size", "y_true", "y_pred", "kind"])
def test_sorted_rows_are_not_a_series(by):
    rng = np.random.default_rng(3)
    size = rng.lognormal(size=2000)
    rows = pd.DataFrame({"size": size, "y_pred": size + rng.normal(0, 0.01, 2000)})
    rows = rows.assign(y_true=size * rng.lognormal(size=2000), kind=np.where(size > 1, "a", "b"))
    assert mean(rows.sort_values(by), metric="mae").undeclared == ()


def test_rows_written_out_from_a_table_of_counts_are_not_a_series():
    y_true, y_pred = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [40, 25, 30, 90], axis=1)
    assert mean(y_true=y_true, y_pred=y_pred, metric="error").undeclared == ()
    assert mean(value=([0] * 5 + [1] * 5) * 50).undeclared == ()


def test_independent_rows_are_seldom_widened():
    rng, ids = np.random.default_rng(4), np.arange(200) % 20
    draws = [*rng.lognormal(0, 2, size=(60, 200)), *(rng.random((60, 200)) < 0.03)]
    assert sum(bool(mean({"user": ids, "value": each}).undeclared) for each in draws) <= 2


def test_a_guarantee_is_said_to_be_void():
    result = mean({"q": QUESTION, "value": RIGHT}, interval_method="hoeffding")
    assert (result.interval.method, result.undeclared) == ("Hoeffding", ())
    assert "is void" in " ".join(result.notes)


def test_real_files(real_data):
    by_age = real_data / "gusto_us_predictions.csv"
    roles = {"y_true": "day30", "y_prob": "risk"}
    assert gi.estimate(by_age, metric="brier", n_resamples=0, **roles).undeclared == ()
    samples = pd.read_csv(real_data / "cruxeval_samples.csv")
    assert mean(samples, value="passed").undeclared == ("column 'task_id'",)
