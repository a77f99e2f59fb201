"""Training text in shards, which stays on disk."""

import json
import lzma
import textwrap

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import geinfer as gi
from validation.leakage.contents import made_up_texts

TEXTS = made_up_texts(np.random.default_rng(0), 140, 30)
TEST = pd.DataFrame({"question": [f"Answer this: {TEXTS[57]}", *TEXTS[100:]]})


def write(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{"n": 1, "turns": [{"role": "user", "content": text}]} for text in texts]
    if path.suffix == ".parquet":
        return pd.DataFrame(rows).to_parquet(path)
    content = "\r\n".join(texts if ".txt" in path.name else map(json.dumps, rows))
    with lzma.open(path, "wb") if path.suffix == ".xz" else pa.output_stream(path) as file:
        return file.write(content.encode("utf-8-sig"))


@pytest.fixture
def corpus(tmp_path):
    def make(suffix):
        write(tmp_path / "corpus" / f"part-2.{suffix}", TEXTS[:50])
        write(tmp_path / "corpus" / f"part-10.{suffix}", TEXTS[50:100])
        return tmp_path / "corpus"

    return make


@pytest.mark.parametrize("suffix", ["txt", "txt.xz", "jsonl", "jsonl.gz", "jsonl.zst", "parquet"])
@pytest.mark.parametrize("pattern", ["", "part-*"])
def test_a_finding_names_the_file_and_the_record(corpus, suffix, pattern, tmp_path):
    result = gi.audit(corpus(suffix) / pattern, TEST)
    columns = ["test_row", "train_row", "train_file", "train_record"]
    assert result.flagged[columns].to_numpy().tolist() == [[0, 57, f"part-10.{suffix}", 8]]
    assert result.n_train == {"train": 100}
    assert tmp_path.name not in result.to_json()


def test_shards_clear_the_text_but_not_groups(corpus):
    folder, test = corpus("jsonl"), TEST[1:].assign(who=range(40))
    assert gi.audit(folder, test)
    assert gi.audit(folder, test.assign(y_true=np.arange(40) % 2, y_pred=0))
    assert gi.audit(folder, test, group="who").status == "inconclusive"
    assert gi.audit(folder, TEST, ignore="turns").status == "inconclusive"
    assert gi.audit({"train": folder, "tuning": test[:5]}, test).status == "leak"


def test_a_passage_is_followed_across_lines(tmp_path):
    write(tmp_path / "book.txt", textwrap.wrap(" ".join(TEXTS[:100]), 30))
    assert gi.audit(tmp_path, TEST).flagged["test_row"].tolist() == [0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("z.jsonl", b'{"a": "b"}\n{"a": ', "z.jsonl, line 2: it is not one JSON record"),
        ("z.txt", "caf\xe9 noir".encode("cp1252"), "z.txt: it is not UTF-8"),
        ("z.jsonl.gz", b"\x1f\x8b\x08 cut short", "z.jsonl.gz: it can't be read"),
    ],
)
def test_a_bad_shard_is_named(corpus, name, content, message):
    folder = corpus("jsonl")
    (folder / name).write_bytes(content)
    with pytest.raises(gi.InputError, match=message):
        gi.audit(folder, TEST)


def test_nothing_to_search_is_refused(corpus):
    folder = corpus("txt")
    with pytest.raises(gi.InputError, match="matches no files"):
        gi.audit(folder / "*.jsonl", TEST)
    with pytest.raises(gi.InputError, match="reads as prose"):
        gi.audit(folder, {"x": [1.5, 2.5]})


@pytest.mark.parametrize("pattern", ["", "*.jsonl"])
def test_a_summary_of_shards_verifies_until_one_changes(corpus, tmp_path, pattern):
    folder = corpus("jsonl")
    TEST.assign(y_true=np.arange(41) % 2, y_pred=0).to_csv(tmp_path / "test.csv", index=False)
    with pytest.warns(gi.LeakageWarning):
        summary = gi.summarize(tmp_path / "test.csv", train=folder / pattern, metrics="error")
    summary.save(tmp_path / "summary.json")
    assert tmp_path.name not in summary.to_json()
    assert gi.verify(tmp_path / "summary.json")
    write(folder / "part-2.jsonl", TEXTS[:49])
    assert not gi.verify(tmp_path / "summary.json")
