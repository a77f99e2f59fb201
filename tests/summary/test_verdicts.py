"""A summary is green only where that is earned."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import geinfer as gi
from geinfer.cli.app import app
from tests.summary import cases


def exit_code(*arguments):
    return CliRunner().invoke(app, ["summary", "--metrics", "error", *arguments]).exit_code


def echoing(seed):
    """A perfect model, with a feature that is 7 times the label."""
    data = cases.patients(seed=seed).drop(columns="y_prob")
    return data.assign(echo=7 * data["y_true"], y_pred=data["y_true"])


@pytest.fixture
def suspect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    echoing(0).to_csv("test.csv", index=False)
    echoing(1).drop(columns="y_pred").to_csv("train.csv", index=False)
    return {"predictions": "test.csv", "train": "train.csv", "metrics": ["error"]}


def test_a_suspicion_holds_back_a_requirement_until_it_is_accepted(suspect):
    held = gi.summarize(**suspect, require="error < 1%")
    assert (held.verdict, bool(held), held.requirements[0].rows_needed) == (
        "inconclusive",
        False,
        None,
    )
    assert "--accept target" in held.requirements[0].deciding.reason
    assert gi.summarize(**suspect, require="error > 50%").verdict == "not_met"

    accepted = gi.summarize(**suspect, require="error < 1%", accept=["target"])
    assert (accepted.verdict, bool(accepted)) == ("met", True)
    assert "accepted as harmless (target)" in accepted.methods
    accepted.save("s.json")
    assert gi.verify("s.json")
    content = json.loads(accepted.to_json())
    del content["provenance"]["options"]["accept"]
    Path("s.json").write_text(json.dumps(content))
    assert not gi.verify("s.json")


def test_accept_is_a_flag_and_a_key_of_the_spec(suspect):
    command = ["test.csv", "--train", "train.csv", "--require", "error < 1%"]
    assert (exit_code(*command), exit_code(*command, "--accept", "target")) == (5, 0)
    Path("spec.toml").write_text('accept = ["target"]')
    assert exit_code(*command, "--spec", "spec.toml") == 0


def test_without_requirements_a_summary_follows_its_audit(suspect):
    assert (bool(gi.summarize(**suspect)), exit_code("test.csv", "--train", "train.csv")) == (
        False,
        5,
    )
    assert (bool(gi.summarize("test.csv")), exit_code("test.csv")) == (True, 0)


def test_an_allowed_leak_does_not_hide_a_suspicion():
    test = echoing(0)
    train = pd.concat([echoing(1), test.head(6)], ignore_index=True).drop(columns="y_pred")
    request = {"train": train, "require": "error < 1%", "allow_leak": 0.02, "metrics": ["error"]}
    held = cases.summarize_quietly(test, **request)
    assert [each.status for each in held.requirements] == ["inconclusive"] * 2
    assert cases.summarize_quietly(test, **request, accept="target").verdict == "met"


def test_no_leakage_is_not_met_by_checks_that_did_not_look():
    request = {"train": cases.training(), "require": "no leakage", "metrics": ["error"]}
    assert (
        gi.summarize(cases.patients(), **request, checks="exact_copies").verdict == "inconclusive"
    )
    assert gi.summarize(cases.patients(), **request).verdict == "met"


@pytest.mark.parametrize("audit", [{}, {"train": cases.training(), "checks": "exact_copies"}])
def test_repeated_rows_are_no_new_evidence_whatever_the_audit_ran(audit):
    def perfect(n):
        data = cases.patients(n).drop(columns="y_prob")
        return data.assign(y_pred=data["y_true"])

    request = {"require": "error < 1%", "metrics": ["error"], **audit}
    repeated = gi.summarize(pd.concat([perfect(40)] * 10, ignore_index=True), **request)
    assert repeated.verdict == "inconclusive"
    assert "copy one another" in repeated.requirements[0].deciding.reason
    assert gi.summarize(perfect(400), **request).verdict == "met"


def test_a_failing_assert_shows_why():
    summary = gi.summarize(cases.errors(50, 100), require="error < 4%")
    with pytest.raises(AssertionError, match="Not met: error < 4%"):
        assert summary
    with pytest.raises(AssertionError, match="Say where to find predictions"):
        assert gi.verify(summary)


def test_a_named_column_is_the_only_model_in_the_report():
    data = cases.patients().rename(columns={"y_prob": "p_new"})
    stale = data.assign(y_pred=data["y_true"], y_score=data["y_true"] * 2.0)
    mixed, alone = (
        gi.summarize(each, y_prob="p_new", require="error < 4%") for each in (stale, data)
    )
    assert mixed.verdict == "not_met"
    assert mixed.estimates["error"].point == np.mean((data["p_new"] > 0.5) != data["y_true"])
    assert mixed.to_frame()["point"].equals(alone.to_frame()["point"])

    classes = gi.summarize(cases.patients().assign(new=1), y_pred="new")
    assert classes.calibration is None
    assert "auc" not in classes.estimates


@pytest.mark.parametrize("column", ["fold", "split"])
def test_cross_validated_predictions_are_no_fixed_model(column):
    data = cases.errors(10, 100).assign(**{column: np.arange(100) // 20})
    with pytest.raises(gi.InputError, match="method='cv'"):
        gi.summarize(data)
    assert gi.estimate_resampled(data, metric="error", method="cv").point == pytest.approx(0.1)
    assert gi.summarize(data.drop(columns=column)).estimates["error"].point == 0.1


@pytest.mark.parametrize(
    ("values", "count"),
    [(["south", "South", " south", "north"], 2), (["a", "A", "b", "B"], 4), ([1, "1", 1.0, 2], 2)],
)
def test_slices_are_told_apart_as_strata_are(values, count):
    data = cases.errors(10, 200).assign(site=pd.Series(values * 50, dtype=object))
    assert len(gi.summarize(data, by="site", metrics=["error"]).slices) == count
    assert gi.estimate(data, metric="error", strata="site").n_strata == count


def test_a_slice_that_lost_one_of_its_spellings_is_not_emptied():
    data = cases.errors(0, 400).assign(site=["South", "south", "north", "north"] * 100)
    data["y_pred"] = data["y_pred"].where(data["site"] != "South")
    summary = gi.summarize(data, by="site", missing="drop", require="error < 5% for every slice")
    assert summary.verdict == "met"


def test_answers_in_free_text_stay_out_of_the_record():
    answers = [f"secret answer {row}" for row in range(50)]
    summary = gi.summarize(y_true=answers, y_pred=["other"] * 5 + answers[5:], metrics=["error"])
    assert summary.estimates["error"].point == 0.1
    assert "secret" not in summary.to_json()


def test_perfect_predictions_give_no_note_about_correlated_losses():
    summary = gi.summarize(cases.errors(0, 200), metrics=["mcc"])
    assert not any("correlated" in note for note in summary.estimates["mcc"].notes)
