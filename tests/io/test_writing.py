import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from geinfer.errors import InputError
from geinfer.io.writing import atomic_path, refuse_overwriting, write_text


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text("earlier")
    return path


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(earlier):
    def fail_midway():
        with atomic_path(earlier) as temporary:
            temporary.write_text("half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        fail_midway()
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_process_that_dies_while_writing_leaves_the_earlier_file(earlier):
    script = (
        "import os, sys; from geinfer.io.writing import atomic_path\n"
        "with atomic_path(sys.argv[1]) as path: path.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, earlier]).returncode == 9
    assert earlier.read_text() == "earlier"


def test_a_replaced_file_keeps_its_permissions_and_links(earlier):
    earlier.chmod(0o600)
    link = earlier.with_name("link.csv")
    link.symlink_to(earlier)
    write_text(link, "later")
    assert link.is_symlink()
    assert earlier.read_text() == "later"
    assert earlier.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_protected_under_any_name(earlier, link):
    alias = earlier.with_name("alias.csv")
    getattr(alias, link)(earlier)
    with pytest.raises(InputError, match="would overwrite the input"):
        refuse_overwriting([alias], [earlier])


def test_a_file_in_an_input_folder_is_protected(earlier):
    with pytest.raises(InputError, match="would overwrite the input"):
        refuse_overwriting([earlier], [earlier.parent])


def test_impossible_outputs_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        write_text(tmp_path / "absent" / "r.txt", "")
    with pytest.raises(InputError, match="is a folder"):
        write_text(tmp_path, "")
    with pytest.raises(InputError, match="twice"):
        refuse_overwriting([tmp_path / "a.csv", tmp_path / "a.csv"], [])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_terminated_write_leaves_no_hidden_copy(earlier):
    script = (
        "import signal, sys; from geinfer.io.writing import atomic_path\n"
        "with atomic_path(sys.argv[1]) as a, atomic_path(sys.argv[1] + '2') as b:\n"
        "    a.write_text('half'); b.write_text('half'); signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", script, earlier]).returncode == -signal.SIGTERM
    assert list(earlier.parent.iterdir()) == [earlier]
    assert earlier.read_text() == "earlier"


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    labels = rng.normal(size=40)
    for name in ("a.csv", "b.csv"):
        frame = pd.DataFrame({"id": range(40), "y_true": labels, "y_pred": rng.normal(size=40)})
        frame.to_csv(name, index=False)
    frame[["id", "y_true"]].to_csv("labels.csv", index=False)
    frame[["id", "y_pred"]].to_csv("predictions.csv", index=False)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: gi.estimate("a.csv", metric="mae"), "a.csv"),
        (lambda: gi.estimate("predictions.csv", "labels.csv", metric="mae"), "labels.csv"),
        (lambda: gi.estimate(gi.read("a.csv").to_dict("list"), metric="mae"), "a.csv"),
        (lambda: gi.audit("a.csv", "b.csv"), "a.csv"),
        (lambda: gi.compare({"a": "a.csv", "b": "b.csv"}, metric="mae"), "b.csv"),
    ],
)
def test_no_record_is_saved_over_what_was_read(inputs, tmp_path, monkeypatch, make, name):
    record, path = make(), tmp_path / name
    before = path.read_bytes()
    (tmp_path / "sub").mkdir()
    monkeypatch.chdir("sub")
    Path("soft.json").symlink_to(path)
    Path("hard.md").hardlink_to(path)
    for spelling in (path, f"../{name}", "soft.json", "hard.md"):
        with pytest.raises(InputError, match="would overwrite the input"):
            record.save(spelling)
    assert path.read_bytes() == before


def test_an_earlier_output_is_replaced_unless_it_is_read_only(inputs):
    record = gi.estimate("a.csv", metric="mae")
    record.save("out.csv")
    first = gi.read("out.csv")
    gi.estimate("b.csv", metric="mae").save("out.csv")
    assert not gi.read("out.csv").equals(first)
    Path("out.csv").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        record.save("out.csv")
