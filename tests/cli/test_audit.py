"""`geinfer audit` and `geinfer split`."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import geinfer as gi
from geinfer.cli.app import app
from geinfer.data.roles import ROLES
from validation.leakage.contents import made_up_texts
from validation.leakage.planted import mixed_rows


@pytest.fixture(autouse=True)
def files(command):
    rows = mixed_rows(np.random.default_rng(0), 400)
    rows.insert(0, "code", [f"{number:05}" for number in range(400)])
    rows[:300].to_csv("train.csv", index=False)
    rows[290:].to_csv("leaky.csv", index=False)
    rows[300:].to_parquet("clean.parquet")
    pd.concat([rows, rows[:100]]).to_csv("all.csv", index=False)


def test_a_leak_exits_3_and_saves_the_flagged_rows(command):
    code, out, _ = command("audit", "train.csv", "leaky.csv", "--json", "--flagged", "rows.csv")
    assert (code, json.loads(out)["status"]) == (3, "leak")
    assert pd.read_csv("rows.csv")["train_row"].tolist() == list(range(290, 300))


def test_a_tuning_set_can_leak_too(command):
    assert command("audit", "train.csv", "clean.parquet")[0] == 0
    code, out, _ = command("audit", "train.csv", "clean.parquet", "--tuning", "dev=leaky.csv")
    assert code == 3
    assert "exact_copies (dev)" in out


def test_an_inconclusive_audit_does_not_exit_0(command):
    arguments = ("audit", "train.csv", "clean.parquet", "--features", "plan")
    assert (command(*arguments)[0], command(*arguments, "--strict")[0]) == (5, 5)


def test_a_suspect_audit_exits_0_only_once_accepted(command):
    for name, rows in (("a.csv", gi.read("train.csv")), ("b.csv", gi.read("clean.parquet"))):
        y = np.arange(len(rows)) % 2
        rows.assign(y_true=y, paid=7 * y).to_csv(name, index=False)
    flags = [(), ("--strict",), ("--accept", "target"), ("--accept", "target", "--strict")]
    assert [command("audit", "a.csv", "b.csv", *each)[0] for each in flags] == [5, 3, 0, 0]


def test_a_flagged_id_is_no_formula(command):
    for name in ("train.csv", "leaky.csv"):
        rows = gi.read(name)
        rows.assign(id="=1+" + rows["code"].astype(str)).to_csv(name, index=False)
    assert command("audit", "train.csv", "leaky.csv", "--flagged", "rows.csv")[0] == 3
    assert pd.read_csv("rows.csv")["test_id"][0] == "'=1+00290"


def test_an_absent_column_is_bad_input(command):
    code, _, errors = command("audit", "train.csv", "clean.parquet", "--group", "citty")
    assert code == 2
    assert "'city'" in errors


def test_split_writes_the_lines_as_they_were_and_passes_the_audit(command):
    assert command("split", "all.csv")[0] == 0
    whole, train, test = (
        Path(f"all{part}.csv").read_text().splitlines() for part in ("", "_train", "_test")
    )
    assert sorted(train[1:] + test[1:]) == sorted(whole[1:])
    assert command("audit", "all_train.csv", "all_test.csv")[0] == 0


def test_split_replaces_neither_its_input_nor_a_file_that_was_not_named(command):
    before = Path("all.csv").read_bytes()
    Path("all_test.csv").write_text("mine")
    assert command("split", "all.csv")[0] == 2
    assert command("split", "all.csv", "--train", "all.csv", "--test", "t.csv")[0] == 2
    assert (Path("all.csv").read_bytes(), Path("all_test.csv").read_text()) == (before, "mine")


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["a;b", "0,5;1", *(f"{row}.250;{row}" for row in range(1, 40))],
        ["a;b", "0.5;1", *(f"{row}.125;{row}" for row in range(1, 40))],
        ["a,b", "13/01/2024,0", *(f"0{row % 9 + 1}/02/2024,{row}" for row in range(1, 40))],
        ["a b", *(f"{row}.5 {row}" for row in range(40))],
        [f"{row}.5,{row}" for row in range(40)],
    ],
)
def test_each_part_of_a_split_reads_as_it_did_in_the_whole(command, lines, suffix):
    Path("data.csv").write_text("\n".join(lines))
    paths = [f"first.{suffix}", f"second.{suffix}"]
    assert command("split", "data.csv", "--train", paths[0], "--test", paths[1])[0] == 0
    parts, whole = pd.concat(map(gi.read, paths)), gi.read("data.csv")
    assert list(parts.columns) == list(whole.columns)
    assert sorted(parts.to_numpy().tolist()) == sorted(whole.to_numpy().tolist())


def test_split_gives_an_array_no_header(command):
    data = np.random.default_rng(0).random((40, 3))
    np.save("data.npy", data)
    assert command("split", "data.npy", "--train", "a.csv", "--test", "b.csv")[0] == 0
    parts = np.vstack([np.loadtxt(path, delimiter=",") for path in ("a.csv", "b.csv")])
    assert sorted(parts.tolist()) == sorted(data.tolist())


def test_split_keeps_semicolons_between_decimal_commas(command):
    lines = ["a;b", *(f"{row},125;{2 * row},500" for row in range(1, 40))]
    Path("german.csv").write_text("\n".join(lines))
    assert command("split", "german.csv", "--decimal", ",")[0] == 0
    parts = [Path(f"german_{part}.csv").read_text().splitlines() for part in ("train", "test")]
    assert {*parts[0], *parts[1]} == set(lines)


def test_shards_are_searched_from_the_command_line(command):
    texts = made_up_texts(np.random.default_rng(0), 70, 25)
    Path("corpus").mkdir()
    Path("corpus/a.txt").write_text("\n".join(texts[:50]))
    pd.DataFrame({"question": texts[49:]}).to_csv("questions.csv", index=False)
    for train in ("corpus", "corpus/*.txt"):
        assert command("audit", train, "questions.csv", "--flagged", "rows.csv")[0] == 3
        named = pd.read_csv("rows.csv")[["train_file", "train_record"]]
        assert named.to_numpy().tolist() == [["a.txt", 50]]


def test_a_folder_of_images_is_split_into_tables_of_paths(command):
    image = pytest.importorskip("PIL.Image")
    pytest.importorskip("imagehash")
    Path("photos/cat").mkdir(parents=True)
    for number in range(20):
        pixels = np.random.default_rng(number % 10).integers(255, size=(32, 32), dtype=np.uint8)
        image.fromarray(pixels).save(f"photos/cat/{number}.png")
    assert command("split", "photos", "--train", "a.csv", "--test", "b.csv")[0] == 0
    assert command("audit", "a.csv", "b.csv")[0] == 0
    assert command("audit", "photos", "b.csv")[0] == 3


@pytest.mark.parametrize("name", ["audit", "split"])
def test_every_flag_of_a_column_is_a_keyword_in_python(name):
    flags = {each.name for each in typer.main.get_command(app).commands[name].params}
    assert flags & ROLES.keys() <= inspect.signature(getattr(gi, name)).parameters.keys()
