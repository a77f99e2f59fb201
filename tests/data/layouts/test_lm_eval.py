import json
import math

import pytest

import geinfer as gi
from geinfer.data.layouts.lm_eval import read_models
from geinfer.errors import InputError
from tests.data.helpers import aligned, notes, refusal


def write_log(folder, task="gsm8k", filters=("none",), date="01", salt="", **metrics):
    metrics = metrics or {"exact_match": [1.0] * 14 + [0.0] * 6}
    samples = [
        {
            "doc_id": i,
            "doc": {"question": f"q{i}", "subject": "ab"[i % 2], "level": i},
            "target": "4",
            "arguments": {"gen_args_0": {"arg_0": f"q{i}", "arg_1": {"temperature": 0.0}}},
            "resps": [["4"]],
            "filtered_resps": ["4"],
            "filter": name,
            "metrics": list(metrics),
            "doc_hash": f"h{salt}{i}",
            **dict(zip(metrics, scores, strict=True)),
        }
        for name in filters
        for i, scores in enumerate(zip(*metrics.values(), strict=True))
    ]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"samples_{task}_2025-01-{date}T10-20-30.123456.jsonl"
    path.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    return path


def test_it_asks_which_filter(tmp_path):
    log = write_log(tmp_path, filters=("strict-match", "flexible-extract"))
    assert "'flexible-extract', 'strict-match'" in str(refusal(log, need="values"))
    rows = aligned(log, need="values", where={"filter": "strict-match"}, group="doc.subject")
    assert (rows.observations.n, rows.observations.value.mean()) == (20, 0.7)
    assert rows.columns == {"id": "doc_id", "group": "doc.subject", "value": "exact_match"}


def test_it_asks_which_metric_and_sets_lists_aside(tmp_path):
    log = write_log(tmp_path, acc=[1, 0], acc_norm=[1, 1], f1=[[0, 1], [1, 1]])
    error = str(refusal(log, need="values"))
    assert "'acc', 'acc_norm'. These are lists or text, which have no mean: 'f1'" in error
    assert "not a number" in str(refusal(log, need="values", value="f1"))
    assert 'metric="mean"' in str(refusal(log, need="classes"))


def test_a_folder_gives_each_model_with_its_tasks_stacked(tmp_path):
    for model in ("org__big", "org__small"):
        write_log(tmp_path / model, "arc_easy", acc=[1, 0])
        write_log(tmp_path / model, "arc_challenge", acc=[0, 0, 1])
    models = read_models(tmp_path)
    assert list(models) == ["org__big", "org__small"]
    rows = aligned(models["org__big"], need="values")
    assert rows.column("task").tolist() == ["arc_challenge"] * 3 + ["arc_easy"] * 2
    assert rows.role_values("id").is_unique
    assert "pooled" in notes(rows)


def test_models_must_have_seen_the_same_documents(tmp_path):
    write_log(tmp_path / "old")
    write_log(tmp_path / "new", salt="x")
    with pytest.raises(InputError, match="doc_hash differs for 20 documents"):
        read_models(tmp_path)


def test_no_run_and_two_runs_are_refused(tmp_path):
    with pytest.raises(InputError, match="--log_samples"):
        read_models(tmp_path)
    write_log(tmp_path / "model")
    write_log(tmp_path / "model", date="02")
    with pytest.raises(InputError, match="2 runs of task 'gsm8k'"):
        read_models(tmp_path)


def test_files_must_hold_the_same_documents_too(tmp_path):
    logs = [write_log(tmp_path / "old"), write_log(tmp_path / "new", salt="x")]
    with pytest.raises(InputError, match="doc_hash differs"):
        gi.compare(logs, metric="mean")


def test_log_likelihoods_are_not_averaged_as_perplexities(tmp_path, command):
    write_log(tmp_path / "logs/good", perplexity=[-1.0, -2.0, -1.5, -0.5])
    worse = write_log(tmp_path / "logs/bad", perplexity=[-3.0, -4.0, -2.5, -2.5])
    for named in ({}, {"value": "perplexity"}):
        with pytest.raises(InputError, match="--value log_perplexity"):
            gi.compare(tmp_path / "logs", metric="mean", higher_is_better=False, **named)
    assert gi.estimate(worse, metric="mean", value="log_perplexity").point == 3
    flags = ("-m", "mean", "--value", "log_perplexity", "--lower-is-better")
    assert "Best on this data: good" in command("compare", "logs", *flags)[1]


def test_long_documents_count_for_more_as_in_the_harness(tmp_path):
    by_word, by_byte = [[-10.0, 5], [-90.0, 15]], [[-10.0, 30], [-90.0, 70]]
    log = write_log(
        tmp_path, word_perplexity=by_word, byte_perplexity=by_byte, bits_per_byte=by_byte
    )
    expected = {
        "log_word_perplexity": 5,
        "log_byte_perplexity": 1,
        "bits_per_byte": math.log2(math.e),
    }
    for value, point in expected.items():
        assert gi.estimate(log, metric="mean", value=value).point == pytest.approx(point)
    with pytest.raises(InputError, match="--value log_word_perplexity"):
        gi.estimate(log, metric="mean", value="word_perplexity")


def test_filters_without_names_are_numbered(tmp_path, command):
    for model in ("a", "b"):
        log = write_log(tmp_path / "logs" / model, filters=("strict", "flexible"))
        samples = [json.loads(line) for line in log.read_text().splitlines()]
        for sample in samples:
            sample["exact_match"] *= sample.pop("filter") == "flexible"
            del sample["metrics"]
        log.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    with pytest.raises(InputError, match="--where filter=1"):
        gi.estimate(log, metric="mean")
    points = [gi.estimate(log, metric="mean", where={"filter": k}).point for k in (1, 2)]
    assert points == pytest.approx([0, 0.7])
    code, out, _ = command("compare", "logs", "-m", "mean", "--where", "filter=2", "--json")
    assert (code, json.loads(out)["estimates"]["a"]["point"]) == (0, pytest.approx(0.7))
