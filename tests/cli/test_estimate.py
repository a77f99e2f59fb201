import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

FILES = ("estimate", "predictions.csv", "labels.parquet")


@pytest.fixture
def files(command):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 4))).add_prefix("x")
    rows = rows.assign(id=[f"r{i}" for i in range(300)], y_true=rng.choice(["no", "yes"], 300))
    test = rows[200:].assign(site=np.arange(100) % 20, size=rng.gamma(2, size=100))
    chance = np.clip((test.y_true == "yes") * 0.3 + rng.random(100) * 0.7, 0.01, 0.99)
    predictions = pd.DataFrame({"id": test.id, "y_prob": chance})
    predictions.assign(y_pred=np.where(chance > 0.5, "yes", "no"))[::-1].to_csv(
        "predictions.csv", index=False
    )
    test.to_parquet("labels.parquet", index=False)
    rows[:200].to_csv("train.csv", index=False)
    rows[150:210].to_csv("tuning.csv", index=False)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "error"},
        {"metric": "auc", "group": "site", "average_over": "groups", "seed": 3},
        {"metric": "f1", "positive": "no", "weight": "size", "bootstrap_method": "basic"},
        {
            "metric": "brier",
            "alternative": "less",
            "confidence_level": 0.9,
            "interval_method": "betting",
        },
        {"metric": "recall", "average": "macro", "time": "size", "n_resamples": 500},
        {"metric": "log_loss(clip=0.1)", "strata": "site"},
    ],
)
def test_json_is_the_record_that_the_same_keywords_give(files, command, options):
    flags = [
        word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)
    ]
    code, out, err = command(*FILES, "--json", *flags)
    assert (code, err) == (0, "")
    assert json.loads(out) == json.loads(gi.estimate(*FILES[1:], **options).to_json())


def test_a_leak_in_a_tuning_set_exits_3_and_says_so(files, command):
    assert command(*FILES, "-m", "error", "--train", "train.csv")[0] == 0
    code, out, _ = command(
        *FILES, "-m", "error", "--train", "train.csv", "--train", "hp=tuning.csv", "-o", "r.json"
    )
    assert code == 3
    assert "not a valid estimate" in " ".join(out.split())
    assert set(gi.load("r.json").independence.flagged.source) == {"hp"}


def test_strict_fails_an_unchecked_estimate(files, command):
    assert command(*FILES, "-m", "error", "--strict")[0] == 5
    assert command(*FILES, "-m", "error", "--strict", "--train", "train.csv")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("estimate", "absent.csv", "-m", "error"), "absent.csv"),
        ((*FILES, "-m", "eror"), "Did you mean 'error'"),
        ((*FILES, "-m", "mse"), "y_true"),
        ((*FILES, "-m", "error", "--group", "sight"), "site"),
        ((*FILES, "-m", "error", "--where", "site"), "COLUMN=VALUE"),
        ((*FILES, "-m", "error", "--n", "5"), "--method"),
        ((*FILES, "-m", "error", "-o", "r.docx"), ".json"),
        ((*FILES, "-m", "error", "-o", "absent/r.json"), "absent"),
        ((*FILES, "-m", "error", "-o", "predictions.csv"), "input"),
        (FILES, "--metric"),
    ],
)
def test_bad_input_exits_2_with_a_message(files, command, arguments, message):
    before = Path("predictions.csv").read_bytes()
    code, out, err = command(*arguments)
    assert (code, out) == (2, "")
    assert message in err
    assert "Traceback" not in err
    assert Path("predictions.csv").read_bytes() == before


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "geinfer", "estimate", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--y-true" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "pandas", "geinfer.records"))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--metric", "pass@1", "--metric", "pass@2"], "--metric takes one value"),
        (["-m", "mean", "--strata", "task", "--strata=try"], "--strata takes one value"),
        (["-m", "pass@2", "--value", "passed", "--id", "task,try"], "repeat the flag"),
        (["-m", "acc"], "Did you mean 'accuracy'?"),
        (["-m", "accuracy", "--value", "passed"], "already scored"),
        (["-m", "mean", "--value", "passed", "--proxy", "human"], "may be swapped"),
    ],
)
def test_a_common_slip_is_named(command, tmp_path, arguments, advice):
    (tmp_path / "runs.csv").write_text("task,try,passed,human\na,1,1,1\na,2,0,\nb,1,1,0\nb,2,1,\n")
    code, out, err = command("estimate", "runs.csv", *arguments)
    assert (code, out) == (2, "")
    assert advice in err


def test_outputs_without_references_are_not_asked_for_a_column(command, tmp_path):
    (tmp_path / "outputs.txt").write_text("one line\nand another\n")
    code, _, err = command("estimate", "outputs.txt", "-m", "exact_match")
    assert code == 2
    assert "needs the references" in err


def test_no_output_is_saved_if_one_can_not_be(command, tmp_path):
    (tmp_path / "scores.csv").write_text("value\n1\n0\n1\n")
    code, _, err = command("estimate", "scores.csv", "-m", "mean", "-o", "a.json", "-o", "b.pdf")
    assert code == 2
    assert "b.pdf" in err
    assert not (tmp_path / "a.json").exists()


def test_help_lists_each_flag_under_its_subject(command):
    out = command("estimate", "--help")[1]
    order = ["Options:", "--metric NAME", "Columns and rows:", "--group COLUMN", "Reading files:"]
    places = [out.index(text) for text in (*order, "--sep CHAR")]
    assert places == sorted(places)
