import json
import sys

import pytest

import geinfer as gi
from geinfer.cli.app import main
from tests.summary import cases

FILES = ["predictions.csv", "labels.csv", "--metrics", "error"]
SPEC = """
predictions = "../predictions.csv"
labels = "../labels.csv"
require = ["error < 0.5"]
metrics = ["error"]
by = "site"
confidence-level = 0.9
seed = 4

[train]
fitting = "../train.csv"
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command among a vendor's files; returns the exit code and what was printed."""
    monkeypatch.chdir(tmp_path)
    test = cases.patients(200).assign(id=[f"t{i}" for i in range(200)])
    test[["id", "y_prob"]][::-1].to_csv("predictions.csv", index=False)
    test.drop(columns="y_prob").to_csv("labels.csv", index=False)
    cases.training().to_csv("train.csv", index=False)
    cases.training(test.drop(columns="id"), 40).to_csv("leaky.csv", index=False)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["geinfer", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return command


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ([], 0, "No verdict"),
        (
            ["--require", "error < 50%", "--require", "no leakage", "--train", "train.csv"],
            0,
            ": met",
        ),
        (["--require", "error < 0.01"], 4, "Verdict: not met"),
        (["--require", "no leakage"], 5, "Verdict: inconclusive"),
        (["--require", "error < 0.5", "--strict"], 5, "Verdict: met"),
        (["--train", "leaky.csv"], 3, "Verdict: invalid"),
        (["--train", "leaky.csv", "--allow-leak", "0.25"], 0, "A leak was allowed"),
        (["--require", "error = 0"], 2, "Can't read the requirement"),
        (["-o", "report.pdf"], 2, ".html"),
    ],
)
def test_the_exit_code_carries_the_verdict(run, flags, code, words):
    found, printed = run("summary", *FILES, *flags)
    assert found == code
    assert words in printed


def test_json_is_all_that_is_printed_and_what_is_saved(run, tmp_path):
    _, printed = run("summary", *FILES, "--by", "site", "--json", "-o", "s.json", "-o", "s.md")
    assert json.loads(printed) == json.loads((tmp_path / "s.json").read_text())
    expected = gi.summarize("predictions.csv", "labels.csv", metrics=["error"], by="site")
    assert gi.load("s.json") == expected
    assert (tmp_path / "s.md").read_text() == expected.to_markdown()


def test_no_output_replaces_an_input(run, tmp_path):
    before = (tmp_path / "train.csv").read_bytes()
    code, printed = run("summary", *FILES, "--train", "train.csv", "-o", "./train.csv")
    assert (code, (tmp_path / "train.csv").read_bytes()) == (2, before)
    assert "would overwrite the input" in printed


def test_a_spec_gives_the_options_and_flags_adjust_them(run, tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs" / "a.toml").write_text(SPEC)
    flags = ["--seed", "0", "--require", "no leakage", "--ignore", "d", "-o", "s.json"]
    assert run("summary", "specs/a.toml", *flags)[0] == 0
    summary = gi.load("s.json")
    assert [each.text for each in summary.requirements] == ["error < 0.5", "no leakage"]
    assert (summary.confidence_level, summary.provenance.seed, len(summary.slices)) == (0.9, 0, 3)
    assert dict(summary.independence.n_train) == {"fitting": 600}
    assert gi.summarize(spec="specs/a.toml").provenance.seed == 4
    assert run("verify", "s.json")[0] == 0


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ('requires = ["error < 1"]', "Did you mean 'require'"),
        ("require = [", "not valid TOML"),
        ("predictions = 3", "must be a file's name"),
        ('require = "error < 1"', "Give PREDICTIONS"),
    ],
)
def test_a_bad_spec_is_explained(run, tmp_path, spec, words):
    (tmp_path / "a.toml").write_text(spec)
    code, printed = run("summary", "--spec", "a.toml")
    assert code == 2
    assert words in printed


def test_verify_names_a_changed_file_and_follows_a_moved_one(run, tmp_path):
    run("summary", *FILES, "--train", "leaky.csv", "-o", "s.json")
    code, printed = run("verify", "s.json")
    assert code == 0
    assert "Its verdict is: invalid" in printed
    (tmp_path / "leaky.csv").rename("kept.csv")
    (tmp_path / "train.csv").rename("leaky.csv")
    code, printed = run("verify", "s.json")
    assert code == 4
    assert ["train", "changed", "leaky.csv"] in map(str.split, printed.splitlines())
    assert run("verify", "s.json", "--input", "train=kept.csv")[0] == 0
