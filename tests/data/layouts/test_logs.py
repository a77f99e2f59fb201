"""Inspect's logs and whole lm-evaluation-harness suites, built here in the tools' formats."""

import json
import zipfile
import zlib

import numpy as np
import pyarrow as pa
import pytest

import geinfer as gi

GRADES = {1: "CCI", 2: "PII", 3: "CCC", 4: ["N", float("nan"), "C"], 5: [None] * 3, 6: "III"}
MEANS = np.array([2 / 3, 1 / 6, 1, 1 / 2, 0])


def inspect_log(*, cluster=None, **changes):
    samples = [
        {
            "id": name,
            "epoch": epoch,
            "input": [{"id": f"m{epoch}", "role": "user", "content": f"question {name}"}],
            "metadata": {"topic": name % 2},
            "scores": grade and {"match": {"value": grade}, "style": {"value": {"short": "yes"}}},
        }
        for name, grades in GRADES.items()
        for epoch, grade in enumerate(grades, 1)
    ]
    metrics = {
        "accuracy": {"name": "accuracy", "value": MEANS.mean()},
        "stderr": {"name": "stderr", "value": 0, "params": {"cluster": cluster}},
    }
    scores = [{"name": "match", "scorer": "match", "metrics": metrics}]
    log = {"status": "success", "eval": {"task": "quiz", "model": "mock"}, "samples": samples}
    return log | {"results": {"total_samples": 18, "scores": scores}} | changes


def saved(path, log):
    if path.suffix == ".json":
        path.write_text(json.dumps(log))
        return path
    members = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in log["samples"]}
    members["header.json"] = {key: value for key, value in log.items() if key != "samples"}
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in members.items():
            content = json.dumps(value).encode()
            archive.writestr(name, pa.compress(content, "zstd", asbytes=True))
            # The directory, written last, then declares Zstandard, as Inspect's does.
            entry = archive.getinfo(name)
            entry.compress_type, entry.CRC = 93, zlib.crc32(content)
            entry.file_size = len(content)
    return path


def estimate(path, **keywords):
    return gi.estimate(path, metric="mean", n_resamples=0, **keywords)


@pytest.mark.parametrize("name", ["run.eval", "run.json"])
def test_each_scored_sample_counts_once(tmp_path, name):
    path = saved(tmp_path / name, inspect_log())
    result = estimate(path)
    assert result.point == pytest.approx(MEANS.mean())
    assert result.std_error == pytest.approx(MEANS.std(ddof=1) / np.sqrt(5))
    assert (result.rows.dropped, result.bounds, result.higher_is_better) == (1, (0, 1), True)
    assert estimate(path, missing="worst").point == pytest.approx(MEANS.sum() / 6)
    assert estimate(path, value="style.short").point == 1
    epochs = estimate(path, group="sample_id", average_over="groups")
    assert (epochs.n, epochs.n_units, epochs.point) == (14, 5, pytest.approx(MEANS.mean()))


def test_the_error_is_clustered_as_the_log_says(tmp_path):
    totals = np.bincount([1, 0, 1, 0, 0], MEANS - MEANS.mean())
    result = estimate(saved(tmp_path / "run.json", inspect_log(cluster="topic")))
    assert result.std_error == pytest.approx(np.sqrt(2 * (totals**2).sum()) / 5)


def test_another_reducer_than_the_mean_is_followed(tmp_path):
    best = [{"sample_id": name, "value": "I" if name == 6 else "C"} for name in GRADES]
    log = inspect_log(reductions=[{"scorer": "match", "reducer": "max", "samples": best}])
    log["results"]["scores"][0]["reducer"] = "max"
    assert estimate(saved(tmp_path / "run.json", log)).point == pytest.approx(5 / 6)


def test_a_failed_or_truncated_log_is_refused(tmp_path):
    with pytest.raises(gi.InputError, match="status is 'cancelled'"):
        estimate(saved(tmp_path / "run.eval", inspect_log(status="cancelled")))
    with pytest.raises(gi.InputError, match="17 of the run's 18"):
        estimate(saved(tmp_path / "run.eval", inspect_log(samples=inspect_log()["samples"][1:])))
    for name in ("run.eval", "run.json"):
        path = saved(tmp_path / name, inspect_log())
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(gi.InputError, match="truncated"):
            estimate(path)


def test_a_grade_that_is_no_number_is_not_counted_as_wrong(tmp_path):
    log = inspect_log()
    log["samples"][0]["scores"]["match"]["value"] = "excellent"
    with pytest.raises(gi.InputError, match="'excellent'"):
        estimate(saved(tmp_path / "run.json", log))


def test_logs_are_compared_by_sample_and_summarized(tmp_path):
    once = inspect_log(samples=inspect_log()["samples"][::3], results=None)
    paths = {"a": saved(tmp_path / "a.eval", inspect_log()), "b": saved(tmp_path / "b.json", once)}
    found = gi.compare(paths, metric="mean", n_resamples=0)
    assert found.pair("a", "b").point == pytest.approx(MEANS.mean() - 0.5)
    assert gi.verify(gi.summarize(paths["a"], require="mean > 0.01"))
    once["samples"][0]["input"] = "another question"
    saved(paths["b"], once)
    with pytest.raises(gi.InputError, match="different inputs for 1 sample id"):
        gi.compare(paths, metric="mean")


def graded(model, task, grades, *, scorer="match", metric="accuracy"):
    samples = [
        {"id": name, "epoch": epoch, "input": f"{task} {name}", "scores": {scorer: {"value": g}}}
        for name, own in enumerate(grades.split())
        for epoch, g in enumerate(own, 1)
    ]
    score = {"name": scorer, "scorer": scorer, "metrics": {metric: {"name": metric, "value": None}}}
    return inspect_log(
        eval={"task": task, "model": model}, samples=samples, results={"scores": [score]}
    )


def test_epochs_are_the_samples_of_pass_at_k(tmp_path):
    one = saved(tmp_path / "1.eval", graded("org/one", "quiz", "CII III CCI"))
    two = saved(tmp_path / "2.eval", graded("org/two", "quiz", "II II CI"))
    assert gi.estimate(one, metric="pass@2").point == pytest.approx(5 / 9)
    found = gi.compare([one, two], metric="pass@2", n_resamples=0)
    assert found.pair("org/one", "org/two").point == pytest.approx(5 / 9 - 1 / 3)


def test_a_folder_of_logs_gives_models_by_tasks(tmp_path):
    for model, quiz, sums in (("one", "CI CC II", "C C I C"), ("two", "II CI II", "I C I C")):
        saved(tmp_path / f"{model}1.eval", graded(model, "quiz", quiz))
        saved(tmp_path / f"{model}2.json", graded(model, "sums", sums, scorer="exact"))
        saved(tmp_path / f"{model}3.eval", graded(model, "harm", "C I C", metric="mean"))
    found = gi.compare(tmp_path, metric="mean", by="task", n_resamples=0)
    assert found.averaged == ("quiz", "sums")
    assert found.estimates["one"].point == pytest.approx((1 / 2 + 3 / 4) / 2)
    assert (found.best.name, found.tasks["sums"]["two"].metric) == ("one", "exact")
    named = gi.compare(
        {"first": sorted(tmp_path.glob("one[12].*"))}, metric="pass@1", by="task", n_resamples=0
    )
    assert named.estimates["first"].point == pytest.approx(found.estimates["one"].point)


@pytest.mark.parametrize(("name", "accuracy"), [("arc_qwen", 1 / 3), ("pubmedqa_gpt4o_mini", 1)])
def test_real_logs_give_their_accuracy(real_data, name, accuracy):
    assert estimate(real_data / f"inspect/{name}.json").point == pytest.approx(accuracy)


DATE = "2025-01-02T03-04-05.678"


def write_task(folder, task, filters):
    folder.mkdir(exist_ok=True)
    rows = [
        {"doc_id": doc, "filter": name, "doc_hash": f"h{doc}", "metrics": list(scores)}
        | {metric: values[doc] for metric, values in scores.items()}
        for name, scores in filters.items()
        for doc in range(4)
    ]
    (folder / f"samples_{task}_{DATE}.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def suite(tmp_path):
    for model, hit in (("small", 0), ("large", 1)):
        choices = {"acc": [1, 1, hit, 0], "acc_norm": [0, 0, 0, 0]}
        write_task(tmp_path / model, "arc", {"none": choices})
        strict, flexible = ({"exact_match": s} for s in ([hit, 0, 0, 0], [1, 1, 1, 1]))
        write_task(tmp_path / model, "gsm8k", {"strict-match": strict, "flexible": flexible})
        write_task(tmp_path / model, "cloze", {"none": {"perplexity": [-2] * 4, "acc": [1] * 4}})
    return tmp_path


def test_each_task_of_a_suite_has_its_first_metric_and_filter(suite):
    assert estimate(suite / "small").point == pytest.approx(6 / 12)
    assert estimate(suite, where={"model": "large", "task": "gsm8k"}).point == 1 / 4
    assert estimate(suite / "large", where={"filter": "flexible"}).point == 1
    for models in ({"models": suite}, {"models": gi.read(suite), "model": "model"}):
        found = gi.compare(**models, metric="mean", n_resamples=0)
        assert found.pair("large", "small").point == pytest.approx(2 / 12)
        assert found.best.name == "large"
    with pytest.raises(gi.InputError, match="holds 2 models"):
        estimate(suite)


def test_the_results_file_orders_the_metrics_and_counts_the_documents(suite):
    path = suite / "small" / f"results_{DATE}.json"
    metrics = [{"metric": "acc_norm", "aggregation": "mean"}, {"metric": "acc"}]
    path.write_text(json.dumps({"configs": {"arc": {"metric_list": metrics}}}))
    assert estimate(suite / "small").point == pytest.approx(4 / 12)
    path.write_text(json.dumps({"n-samples": {"arc": {"effective": 5}}}))
    with pytest.raises(gi.InputError, match="4 of the 5 documents"):
        estimate(suite / "small")


def test_a_task_without_a_mean_score_is_not_pooled(suite):
    write_task(suite / "small", "wikitext", {"none": {"word_perplexity": [[-9.0, 4]] * 4}})
    with pytest.raises(gi.InputError, match="'wikitext' can't be averaged"):
        estimate(suite / "small")


def test_a_suite_gives_models_by_tasks(suite):
    write_task(suite / "large", "wiki", {"none": {"perplexity": [-2] * 4}})
    for models in ({"models": suite}, {"models": gi.read(suite), "model": "model"}):
        found = gi.compare(**models, metric="mean", by="task", n_resamples=0)
        assert found.estimates["large"].point == pytest.approx((3 / 4 + 1 / 4 + 1) / 3)
        assert found.tasks["gsm8k"]["large"].metric == "exact_match"
        assert "Left out 'wiki'" in str(found)
    assert gi.compare(suite / "small", metric="mean", by="task").best.name == "small"
