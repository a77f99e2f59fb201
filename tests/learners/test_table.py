"""Tables of out-of-fold results that were made elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.conftest import ORACLE

EXPECTED = pd.read_csv(ORACLE / "resampling_expected.csv").to_dict("records")


def folds(values, k=5):
    n = len(values)
    return pd.DataFrame({"split": np.arange(n) % k, "id": range(n), "value": values})


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_clt_equals_mlr3inferr_in_any_row_order(row):
    table = pd.read_csv(ORACLE / row["file"]).sample(frac=1, random_state=0)
    settings = {name: row[name] for name in ("method", "n", "confidence_level")}
    result = gi.estimate_resampled(table, metric="mean", **settings)
    expected = [row["point"], row["low"], row["high"]]
    assert [result.point, result.clt.low, result.clt.high] == pytest.approx(expected, abs=1e-9)


def test_the_command_reads_the_same_table(command, oracle):
    arguments = ("estimate", oracle / "nested_cv_a.csv", "-m", "mean", "--method", "nested_cv")
    code, out, _ = command(*arguments, "--json")
    (row,) = (row for row in EXPECTED if row["file"] == "nested_cv_a.csv")
    assert (code, json.loads(out)["point"]) == (0, pytest.approx(row["point"]))


@pytest.mark.parametrize("method", ["cv", "corrected_t"])
def test_folds_with_equal_errors_still_give_an_interval(method):
    result = gi.estimate_resampled(folds(np.arange(100) < 20), metric="mean", method=method, n=100)
    assert result.point == pytest.approx(0.2)
    assert result.interval.low < 0.14
    assert result.interval.high > 0.28


def test_predictions_give_what_their_losses_give(regression):
    X, y = regression
    table = folds((y - X[:, 0]) ** 2)
    of_losses = gi.estimate_resampled(table, metric="mean", method="cv")
    table = table.drop(columns="value").assign(y_true=y, y_pred=X[:, 0])
    assert gi.estimate_resampled(table, metric="mse", method="cv").clt == of_losses.clt


@pytest.mark.parametrize(
    ("file", "method", "damage", "message"),
    [
        ("cv_a", "holdout", None, "one split"),
        ("corrected_t_a", "cv", None, "equally often"),
        ("nested_cv_a", "cv", None, "those of nested_cv"),
        ("cv_a", "nested_cv", None, "outer_fold"),
        ("nested_cv_a", "nested_cv", lambda table: table[:-1], "inner folds"),
        ("conservative_z_a", "conservative_z", lambda table: table[:-6], "two halves"),
        ("cv_a", "cv", lambda table: pd.concat([table, table[:1]]), "repeated within its split"),
        ("cv_a", "cv", lambda table: table.assign(value=table["value"].shift()), "missing"),
        ("cv_a", "cv", lambda table: table.assign(n_train=0.5), "not a count"),
    ],
)
def test_a_table_must_fit_its_method(oracle, file, method, damage, message):
    table = pd.read_csv(oracle / f"{file}.csv")
    with pytest.raises(gi.InputError, match=message):
        gi.estimate_resampled(damage(table) if damage else table, metric="mean", method=method)


def test_groups_that_straddle_the_folds_are_a_leak():
    table = folds(np.arange(100.0)).assign(patient=np.arange(100) // 2)
    with pytest.warns(gi.LeakageWarning, match="same group"):
        gi.estimate_resampled(table, metric="mean", method="cv", group="patient")


def test_repeats_of_a_row_are_not_new_rows():
    table = pd.DataFrame(
        {
            "row_ids": np.tile(range(100), 10),
            "iteration": np.arange(1000) // 20,
            "truth": np.tile(np.linspace(0, 1, 100), 10),
            "response": 0.5,
        }
    )
    result = gi.estimate_resampled(table, metric="mse", method="cv", split="iteration")
    losses = (np.linspace(0, 1, 100) - 0.5) ** 2
    assert (result.n, result.std_error) == (100, pytest.approx(losses.std() / 10))
    unnamed = table.drop(columns="row_ids").assign(repeat=np.arange(1000) // 100)
    with pytest.raises(gi.InputError, match="needs a column id"):
        gi.estimate_resampled(unnamed, metric="mse", method="cv", split="iteration")


@pytest.mark.parametrize("method", ["cv", "corrected_t"])
def test_a_score_for_each_split_is_not_taken_for_a_row(method):
    table = pd.DataFrame({"split": range(25), "value": np.linspace(0.8, 0.9, 25)})
    with pytest.raises(gi.InputError, match="one row for each split"):
        gi.estimate_resampled(table, metric="mean", method=method, n=100)
