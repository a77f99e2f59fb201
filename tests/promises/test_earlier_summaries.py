"""`verify` on summaries that the last release saved."""

import json
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import geinfer as gi
from tests.promises.earlier_summary import REQUESTS, write_inputs

SAVED = Path(__file__).parent / "format_1" / "verifiable"
BOUND = ("requirements", 0, "checks", 0, "bound")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(SAVED, tmp_path, dirs_exist_ok=True)
    write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)


def edit(name, place, change):
    content = json.loads(Path(name).read_text())
    holder = reduce(getitem, place[:-1], content)
    holder[place[-1]] = change(holder[place[-1]])
    Path(name).write_text(json.dumps(content))


def test_it_is_verified_as_saved_as_loaded_and_as_saved_again():
    gi.load("met.json").save("again.json")
    for summary in ("met.json", gi.load("met.json"), "again.json"):
        result = gi.verify(summary)
        assert result
        assert result.n_numbers > 50


def test_a_bound_that_has_since_changed_is_listed():
    edit("met.json", BOUND, lambda bound: bound - 0.01)
    result = gi.verify("met.json")
    assert result
    (change,) = [c for c in result.changes if c.field == "requirements[0].checks[0].bound"]
    assert (
        float(change.recomputed)
        == gi.summarize("test.csv", **REQUESTS["met"]).requirements[0].bound
    )
    assert change.field in str(result)
    assert [c for c in result.changes if c.saved == "null" or c.field.endswith("method")] == []


@pytest.mark.parametrize(
    "place",
    [
        ("slices", 1, "estimates", "auc", "point"),
        ("calibration", "slope", "point"),
        ("baselines", "error"),
        ("class_counts", "1"),
    ],
)
def test_its_points_and_counts_must_agree(place):
    edit("met.json", place, lambda old: old + (1 if isinstance(old, int) else 0.001))
    result = gi.verify("met.json")
    assert not result
    assert [each.field.rpartition(".")[2] for each in result.differences] == [place[-1]]


def test_a_verdict_that_no_longer_stands_fails_and_says_why():
    assert gi.load("suspect.json").verdict == "met"
    result = gi.verify("suspect.json")
    assert not result
    assert not result.differences
    (problem,) = result.problems
    assert "was met, and under today's methods it is inconclusive" in problem
    assert "--accept target" in problem


def test_its_absolute_paths_still_lead_to_its_files(tmp_path, tmp_path_factory, monkeypatch):
    edit("met.json", ("provenance", "inputs", 0, "location"), lambda _: str(tmp_path / "test.csv"))
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert gi.verify(shutil.move(tmp_path / "met.json", "met.json"))


def test_a_current_summary_gets_no_such_allowance():
    gi.summarize("test.csv", **REQUESTS["met"]).save("now.json")
    edit("now.json", BOUND, lambda bound: bound - 0.01)
    assert [d.field for d in gi.verify("now.json").differences] == [
        "requirements[0].checks[0].bound"
    ]
    edit("now.json", ("format_version",), lambda _: 1)
    with pytest.raises(gi.InputError, match="is unknown"):
        gi.verify("now.json")
