"""`geinfer compare` and `geinfer sample-size`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geinfer as gi


@pytest.fixture(autouse=True)
def files(command):
    ids = np.arange(100)
    pd.DataFrame({"id": ids, "y_true": ids % 2}).to_csv("labels.csv", index=False)
    for name, errors in (("old", 30), ("new", 10)):
        predictions = pd.DataFrame({"id": ids, "y_pred": (ids + (ids < errors)) % 2})
        predictions.sample(frac=1, random_state=errors).to_csv(f"{name}.csv", index=False)
    wide = pd.DataFrame({"item": ids, "old": 1 * (ids >= 30), "new": 1 * (ids >= 10)})
    wide.to_csv("scores.csv", index=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ("old.csv", "new.csv", "--labels", "labels.csv", "-m", "accuracy"),
        ("scores.csv", "-m", "mean", "--higher-is-better"),
    ],
    ids=["a file each", "wide"],
)
def test_files_are_compared_under_their_names(command, arguments):
    code, out, _ = command("compare", *arguments, "-o", "saved.json")
    saved = gi.load("saved.json")
    assert (code, saved.best.name) == (0, "new")
    assert saved.pair("new", "old").point == pytest.approx(0.2)
    assert out.strip() == str(saved)


def test_models_scored_on_different_rows_are_bad_input(command):
    pd.read_csv("new.csv").query("id != 57").to_csv("new.csv", index=False)
    arguments = ("compare", "a=old.csv", "b=new.csv", "--labels", "labels.csv", "-m", "error")
    code, _, errors = command(*arguments)
    assert code == 2
    assert "57" in errors
    assert json.loads(command(*arguments, "--missing", "drop", "--json")[1])["pairs"][0]["n"] == 99


def test_a_table_by_task_is_saved_for_a_paper(command):
    pd.read_csv("scores.csv").eval("task = item % 2").to_csv("scores.csv", index=False)
    arguments = ("compare", "scores.csv", "-m", "mean", "--higher-is-better", "--by", "task")
    assert command(*arguments, "--table", "t.tex", "--caption", "Ours", "--percent")[0] == 0
    assert r"\textbf{new} & \textbf{90.0}" in Path("t.tex").read_text()
    assert command(*arguments, "--caption", "Ours")[0] == 2


def test_an_error_below_one_percent_takes_299_rows(command):
    code, out, _ = command("sample-size", "--below", 0.01, "--json")
    assert (code, json.loads(out)["n"]) == (0, 299)


def test_a_saved_comparison_is_a_pilot(command):
    command("compare", "scores.csv", "-m", "mean", "-o", "pilot.json")
    out = command("sample-size", "--difference", 0.05, "--pilot", "pilot.json", "--json")[1]
    planned = gi.sample_size(difference=0.05, pilot=gi.load("pilot.json")).n
    # A pilot's disagreement may be low by luck, and the plan allows for that.
    assert json.loads(out)["n"] == planned > gi.sample_size(difference=0.05, disagreement=0.2).n
