"""What programs and saved files rely on. Add to the pinned files here; never take from them."""

import dataclasses
import json
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import geinfer as gi
from geinfer.records.loading import KINDS
from tests.promises.interface import promises

HERE = Path(__file__).parent
PINNED = set((HERE / "interface.txt").read_text().splitlines())
SAVED = sorted(HERE.glob("format_*/*.json"))


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_nothing_public_is_lost():
    assert PINNED - set(promises()) == set()


def test_everything_public_is_pinned():
    assert set(promises()) - PINNED == set()


@pytest.mark.parametrize("file", SAVED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_record_opens_whole(file):
    record, saved = gi.load(file), json.loads(file.read_text())
    del saved["format_version"]
    assert holds(json.loads(record.to_json()), saved)
    assert str(record)


@pytest.mark.parametrize("file", SAVED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_no_kind_of_record_is_saved_over_data_that_was_read(file, tmp_path):
    data = tmp_path / "in.csv"
    data.write_text("y_true,y_pred\n1,2\n")
    gi.read(data)
    with pytest.raises(gi.InputError, match="would overwrite the input"):
        gi.load(file).save(data)
    assert data.read_text() == "y_true,y_pred\n1,2\n"


def fields_of(part, saved):
    """One place in the JSON for each field of each class of part."""
    if dataclasses.is_dataclass(part):
        for name in saved.keys() - {"kind", "format_version"}:
            yield (type(part), name), saved
            yield from fields_of(getattr(part, name), saved[name])
    elif isinstance(saved, dict | list):
        for step in saved if isinstance(saved, dict) else range(len(saved)):
            yield from fields_of(part[step], saved[step])


@pytest.mark.parametrize("file", SAVED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_record_that_lost_any_field_is_refused(file, tmp_path):
    saved = json.loads(file.read_text())
    for (_, name), holder in dict(fields_of(gi.load(file), saved)).items():
        value = holder.pop(name)
        (tmp_path / "damaged.json").write_text(json.dumps(saved))
        holder[name] = value
        with pytest.raises(gi.InputError, match=f"{name} is missing"):
            gi.load(tmp_path / "damaged.json")


@pytest.mark.parametrize("folder", sorted(HERE.glob("format_*")), ids=lambda folder: folder.name)
def test_every_kind_of_record_is_pinned(folder):
    saved = [json.loads(file.read_text()) for file in folder.glob("*.json")]
    assert {each["kind"] for each in saved} == set(KINDS)
    assert {f"format_{each['format_version']}" for each in saved} == {folder.name}


def test_the_reference_names_everything_public():
    page = (HERE.parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(gi.__all__) - set(re.findall(r"`(?:geinfer\.)?(\w+)", page)) == set()


def test_a_script_that_calls_the_whole_api_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        runpy.run_path(str(HERE.parents[1] / "docs/examples/whole_api.py"))["summary"].verdict
        == "met"
    )
    plt.close("all")


def test_the_notes_of_format_1_are_sorted_by_the_interval_that_they_are_about(tmp_path):
    secondary = ["No bootstrap interval: too few rows.", "No CLT interval: no variation."]
    saved = json.loads((HERE / "format_1" / "summary.json").read_text())
    name, estimate = next(iter(saved["estimates"].items()))
    estimate["notes"] = [*secondary, "No bootstrap or recommended interval: one row."]
    (tmp_path / "summary.json").write_text(json.dumps(saved))
    summary = gi.load(tmp_path / "summary.json")
    assert list(summary.estimates[name].notes) == estimate["notes"]
    assert list(summary.estimates[name].secondary_notes) == secondary
    assert [note in summary.to_markdown() for note in estimate["notes"]] == [False, False, True]
