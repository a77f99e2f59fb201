"""What commands write loses nothing, and runs nothing."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SPLIT = ("split", "all.csv", "--train", "train.csv", "--test", "test.csv")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_split_replaces_a_different_file_only_by_force(command, mode):
    pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"]).to_csv("all.csv")
    assert command(*SPLIT)[0] == 0
    Path("test.csv").chmod(mode)
    before = contents()
    assert command(*SPLIT)[0] == 0
    code, _, error = command(*SPLIT, "--seed", 1)
    assert (code, "--force" in error, contents()) == (2, True, before)
    assert command(*SPLIT, "--seed", 1, "--force")[0] == 0
    assert contents()["test.csv"] != before["test.csv"]


def test_split_writes_long_lists_whole_and_text_unchanged(command):
    vectors = np.random.default_rng(0).normal(size=(20, 1536))
    ids = [f"={row}" for row in range(20)]
    pd.DataFrame({"id": ids, "x": vectors[:, 0], "v": list(vectors)}).to_parquet("all.parquet")
    assert command("split", "all.parquet", *SPLIT[2:])[0] == 0
    parts = pd.concat(map(pd.read_csv, ("train.csv", "test.csv"))).set_index("id").loc[ids]
    assert np.array_equal([json.loads(cell) for cell in parts["v"]], vectors)


@pytest.mark.parametrize("name", ["rows.csv", "rows.tsv"])
def test_flagged_rows_hold_no_formula(command, name):
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=list("abc"))
    frame.insert(0, "id", [f"=1+{row}" for row in range(60)])
    frame[:40].to_csv("train.csv", index=False)
    frame[35:].to_csv("test.csv", index=False)
    assert command("audit", "train.csv", "test.csv", "--flagged", name)[0] == 3
    written = Path(name).read_text()
    assert written.count("=1+") == written.count("'=1+") > 0
