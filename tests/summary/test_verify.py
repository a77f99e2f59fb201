import hashlib
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import geinfer as gi
from geinfer.summary.provenance import frame_digest
from tests.summary import cases


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A summary beside its inputs, with the working folder somewhere else."""
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    cases.prices(80).assign(shop=[1, 2] * 40).to_csv("test.csv", sep=";", decimal=",", index=False)
    options = {"by": "shop", "metric": gi.Huber(delta=2), "seed": 3, "read_options": {"sep": ";"}}
    gi.summarize("test.csv", require="mae < 2", **options).save("summary.json")
    monkeypatch.chdir(tmp_path)
    return work


def test_an_untouched_summary_is_verified(folder):
    result = gi.verify(folder / "summary.json")
    assert (result.verified, result.verdict) == (True, "met")
    assert result.n_numbers > 100
    (recorded,) = gi.load(folder / "summary.json").provenance.inputs
    assert recorded.sha256 == hashlib.sha256((folder / "test.csv").read_bytes()).hexdigest()


def test_the_copy_beside_a_copied_summary_is_what_is_checked(folder):
    copy = shutil.copytree(folder, folder.with_name("copy"))
    lines = (copy / "test.csv").read_text().splitlines()
    (copy / "test.csv").write_text("\n".join([*lines[:-1], "20;10;2"]))
    result = gi.verify(copy / "summary.json")
    assert not result
    assert result.inputs[0].status == "changed"
    assert "estimates.mae.point" in set(result.to_frame()["field"])


def test_a_changed_file_fails_even_if_no_number_moves(folder):
    with (folder / "test.csv").open("a") as file:
        file.write("\n")
    result = gi.verify(folder / "summary.json")
    assert (result.verified, result.inputs[0].status) == (False, "changed")


@pytest.mark.parametrize("factor", [1.000001, 9])
def test_an_edited_number_is_named(folder, factor):
    content = json.loads((folder / "summary.json").read_text())
    content["estimates"]["rmse"]["point"] *= factor
    (folder / "summary.json").write_text(json.dumps(content))
    result = gi.verify(folder / "summary.json")
    assert not result
    assert [each.field for each in result.differences] == ["estimates.rmse.point"]


def test_a_moved_file_can_be_pointed_to(folder):
    moved = (folder / "test.csv").rename(folder / "archived.csv")
    assert gi.verify(folder / "summary.json").inputs[0].status == "missing"
    assert gi.verify(folder / "summary.json", inputs={"predictions": moved})


def test_data_in_memory_must_be_given_again():
    data = cases.patients(80)
    arrays = {"y_true": data["y_true"].to_numpy(), "y_prob": data["y_prob"].to_numpy()}
    summary = gi.summarize(**arrays, by=data["site"])
    assert "Say where to find" in gi.verify(summary).problems[0]
    assert gi.verify(summary, inputs=arrays | {"by:site": data["site"]})
    assert not gi.verify(summary, inputs=arrays | {"by:site": data["site"].str.upper()})


def test_a_summary_never_replaces_its_input(folder):
    before = (folder / "test.csv").read_bytes()
    with pytest.raises(gi.InputError, match="would overwrite the input"):
        gi.load(folder / "summary.json").save(folder / "test.csv")
    assert (folder / "test.csv").read_bytes() == before


def test_a_frames_digest_follows_its_values_and_not_its_dtypes():
    frame = pd.DataFrame({"a": [1, 2, None], "b": ["x", "yz", None], "c": [2**53 + 1] * 3})
    assert frame_digest(frame) == frame_digest(frame.astype({"a": "Int8", "b": "category"}))
    others = [
        frame.assign(a=[1, None, 2]),
        frame.assign(b=["xy", "z", None]),
        frame.assign(c=2**53 + 2),
        frame.rename(columns={"a": "d"}),
    ]
    assert len({frame_digest(each) for each in [frame, *others]}) == 5


def test_a_project_that_moved_as_a_whole_is_verified(tmp_path, monkeypatch):
    for folder in ("data", "out"):
        (tmp_path / "old" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "old")
    cases.prices(50).to_csv("data/test.csv", index=False)
    gi.summarize("data/test.csv").save("out/summary.json")
    monkeypatch.chdir(tmp_path)
    shutil.move("old", "new")
    assert gi.verify("new/out/summary.json").verified


@pytest.mark.parametrize("absolute", [False, True])
def test_a_report_names_no_group_or_folder_and_still_finds_its_files(
    tmp_path, monkeypatch, absolute
):
    project = tmp_path / "private" / "project"
    for folder in (project / "data" / "raw", project / "out", tmp_path / "far" / "away"):
        folder.mkdir(parents=True)
    people = ["ZED PERSON", "Zed Person", *(f"someone {n}" for n in range(28))]
    data = cases.patients(120).assign(who=people * 4)
    data.to_csv(project / "data/raw/test.csv", sep=";", decimal=",")
    data.head(60).drop(columns=["y_prob", "d"]).to_csv(project / "data/raw/train.csv", index=False)
    monkeypatch.chdir(tmp_path / "far" if absolute else project)
    raw = (project if absolute else Path()) / "data/raw"
    summary = cases.summarize_quietly(
        raw / "test.csv", train=raw / "train.csv", group="who", metrics=["error"]
    )
    for text in (summary.to_json(), str(summary)):
        assert not re.search("zed person|someone|private|project", text, re.IGNORECASE)
    summary.save(project / "out/summary.json")
    summary.save(tmp_path / "far/away/summary.json")

    monkeypatch.chdir(tmp_path / "far/away")
    assert gi.verify("summary.json")
    shutil.move(project, tmp_path / "moved")
    assert gi.verify(tmp_path / "moved/out/summary.json")


def test_a_namesake_in_the_working_folder_is_not_taken_for_the_input(folder, monkeypatch):
    for name in ("reports", "other"):
        folder.with_name(name).mkdir()
    monkeypatch.chdir(folder.with_name("other"))
    Path("test.csv").write_text("something else")
    assert gi.verify(shutil.move(folder / "summary.json", folder.with_name("reports")))


def test_a_frame_that_was_read_earlier_does_not_give_its_folder_away(tmp_path):
    data = cases.prices(50)
    data[["y_true"]].assign(id=range(50)).to_csv(tmp_path / "labels.csv", index=False)
    labels = gi.read(tmp_path / "labels.csv")
    summary = gi.summarize(data[["y_pred"]], labels, metrics=["mae"])
    assert "labels.csv" in summary.to_json()
    assert tmp_path.name not in summary.to_json()
