"""Logits, text, cut-offs, prevalence, proxies and censored follow-up."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from typer.testing import CliRunner

import geinfer as gi
from geinfer.cli.app import app
from geinfer.data.binding import bind
from geinfer.data.outcomes import CLASSES, PROBABILITIES, SCORES, TEXT, VALUES, Censored
from geinfer.stats.metrics import registry
from geinfer.stats.metrics.base import PointwiseMetric


@pytest.fixture
def risks():
    random = np.random.default_rng(0)
    logit = random.normal(-1, 2, 200)
    sick = (random.random(200) < expit(logit)).astype(int)
    return pd.DataFrame({"y_true": sick, "y_prob": expit(logit), "lp": logit})


def point(*frames, **keywords):
    return gi.estimate(*frames, n_resamples=0, **keywords).point


@pytest.mark.parametrize("metric", ["log_loss", "brier", "error", "auc", metrics.brier_score_loss])
def test_a_logit_gives_what_its_probability_does(risks, metric):
    expected = point(risks, metric=metric)
    for logits in ("lp", {1: "lp"}, np.c_[np.full(200, 3), risks.lp + 3]):
        assert point(risks, metric=metric, y_logit=logits) == pytest.approx(expected)


def test_a_logit_for_each_class_is_found_by_name():
    logits, labels = np.random.default_rng(0).normal(size=(30, 3)), list("abc") * 10
    frame = pd.DataFrame(logits, columns=[f"y_logit_{c}" for c in "abc"]).assign(y_true=labels)
    chances = softmax(logits, axis=1)
    assert point(frame, metric="log_loss") == pytest.approx(metrics.log_loss(labels, chances))
    area = metrics.roc_auc_score(labels, chances, multi_class="ovr")
    assert point(frame, metric="auc", average="macro") == pytest.approx(area)


def test_confident_logits_keep_their_loss_and_order():
    roles = {"y_true": [0, 1, 0, 1], "y_logit": [900, 1000, 800, -2000]}
    data = bind(None, None, roles, PROBABILITIES).observations
    assert data.log_probabilities()[np.arange(4), data.y_true].tolist() == [-900, 0, -800, -2000]
    assert point(**roles, metric="log_loss") == 925
    assert point(**roles, metric="auc") == 0.5


@dataclass(frozen=True)
class Differs(PointwiseMetric):
    name, need, bounds = "differs", TEXT, (0, 1)

    def _losses(self, data):
        return (data.y_true != data.y_pred).astype(float)


SEGMENTS = ["NA", "", " ", "007", "1.50", " Yes ", "yes", '"a", b', "#N/A", "a\u2028b", "", "Total"]


@pytest.mark.parametrize("cells", [SEGMENTS, ["1.50", "", "NA", "2", "1e3"]])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_text_in_a_table_is_never_altered(tmp_path, cells, suffix):
    frame, path = pd.DataFrame({"Ref": cells, "y_pred": cells[::-1]}), tmp_path / f"t.{suffix}"
    if suffix == "jsonl":
        path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    data = bind(path, None, {"y_true": "ref"}, TEXT).observations
    assert (data.y_true.tolist(), data.y_pred.tolist()) == (cells, cells[::-1])


@pytest.fixture
def line_files(tmp_path):
    texts = {"ref.de": SEGMENTS, "a.txt": ["x", *SEGMENTS[1:]], "b.txt": ["{}", "", *"0123456789"]}
    for (name, lines), end in zip(texts.items(), ("\n", "\r\n", "\n"), strict=True):
        (tmp_path / name).write_bytes((end.join(lines) + end).encode())
    return [tmp_path / name for name in texts]


def test_plain_files_hold_a_segment_a_line(line_files):
    reference, first, second = line_files
    assert bind(first, reference, {}, TEXT).observations.y_true.tolist() == SEGMENTS
    assert point(first, reference, metric=Differs()) == pytest.approx(1 / 12)
    found = gi.compare([first, second], reference, metric=Differs(), n_resamples=0)
    assert found.pair("b", "a").point == pytest.approx(10 / 12)
    second.write_text("one\ntwo")
    with pytest.raises(gi.InputError, match=r"b.txt\) has 2 segments and .*ref.de\) has 12"):
        point(second, reference, metric=Differs())


def test_the_command_line_reads_text_as_its_metric_needs(line_files, monkeypatch):
    monkeypatch.setattr(registry, "_as_metric", lambda _: Differs())
    reference, first, _ = map(str, line_files)
    run = CliRunner().invoke(app, ["estimate", first, reference, "-m", "differs", "--json"])
    assert json.loads(run.stdout)["point"] == pytest.approx(1 / 12)


def test_numbers_and_nulls_are_no_text():
    with pytest.raises(gi.InputError, match=r"(?s)is missing in 1 row.*is not text in 1 row"):
        bind(None, None, {"y_true": ["", None], "y_pred": ["7", 7]}, TEXT)


def test_a_threshold_cuts_probabilities_logits_and_scores(risks):
    expected = metrics.recall_score(risks.y_true, risks.y_prob >= 0.2)
    stale = risks.assign(y_pred=0)
    for keywords in ({}, {"y_logit": "lp"}, {"y_score": "lp", "threshold": np.log(0.25)}):
        found = point(stale, metric="recall", **{"threshold": 0.2} | keywords)
        assert found == pytest.approx(expected)
    assert point(stale, metric=metrics.recall_score, threshold=0.2) == pytest.approx(expected)
    assert point(y_true=[1, 1, 0], y_score=[5, 4, 1], threshold=5, metric="recall") == 0.5
    wide = {"a": risks.y_prob, "b": risks.y_prob / 2}
    found = gi.compare(wide, y_true=risks.y_true, metric="recall", threshold=0.2, n_resamples=0)
    halved = metrics.recall_score(risks.y_true, risks.y_prob >= 0.4)
    assert found.pair("a", "b").point == pytest.approx(expected - halved)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"threshold": 5}, "For 5%"),
        ({"threshold": "high"}, "finite number"),
        ({"threshold": 0.2, "y_pred": "y_true"}, "holds classes"),
        ({"threshold": 0.2, "metric": "mae"}, "metrics of classes"),
        ({"prevalence": 2}, "between 0 and 1"),
        ({"prevalence": 0.1, "average_over": "strata"}, "only one"),
        ({"follow_up": "y_prob", "horizon": 0.5, "metric": "mae"}, "censoring"),
        ({"horizon": 5}, "follow_up="),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(risks, keywords, message):
    with pytest.raises(gi.InputError, match=message):
        point(risks, **{"metric": "recall"} | keywords)


def test_a_prevalence_gives_the_predictive_value_of_bayes_rule(risks):
    said = risks.y_prob >= 0.3
    hits, false_alarms = (
        0.02 * said[risks.y_true == 1].mean(),
        0.98 * said[risks.y_true == 0].mean(),
    )
    keywords = {"metric": "precision", "threshold": 0.3, "prevalence": 0.02, "n_resamples": 0}
    result = gi.estimate(risks, **keywords)
    assert (result.point, result.n_strata) == (pytest.approx(hits / (hits + false_alarms)), 2)
    assert gi.estimate(risks, group=np.arange(200) // 4, **keywords).n_strata is None
    found = gi.compare({"a": risks, "b": risks.assign(y_prob=1.0)}, **keywords)
    assert found.pair("a", "b").point == pytest.approx(result.point - 0.02)


def test_a_summary_with_a_threshold_and_a_prevalence_verifies(risks, tmp_path):
    risks[["y_true", "lp"]].to_csv(path := tmp_path / "risks.csv", index=False)
    summary = gi.summarize(
        path, y_score="lp", threshold=-9.5, prevalence=0.1, require="recall > .9"
    )
    assert summary.verdict == "met"
    assert gi.verify(summary)


def test_a_proxy_is_coded_like_the_labels_that_it_stands_in_for():
    predictions = {"id": [1, 2, 3, 4], "y_pred": list("aabb"), "judge": list("cbab")}
    labels = {"id": [3, 1], "y_true": ["b", "a"]}
    data = bind(predictions, labels, {"proxy": "judge"}, CLASSES).observations
    assert data.classes == ("a", "b", "c")
    assert (data.y_true.tolist(), data.proxy.tolist()) == ([0, 1, 1, 1], [2, 1, 0, 1])
    assert data.labelled.tolist() == [True, False, True, False]


def test_a_proxy_needs_every_row_and_some_true_values():
    roles = {"value": [1, None, 0], "proxy": [0.9, 0.5, 0.2]}
    assert bind(None, None, roles, VALUES).observations.value.tolist() == [1, 0.5, 0]
    with pytest.raises(gi.InputError, match="proxy is missing in 1 row"):
        bind(None, None, roles | {"proxy": [None, 0.5, 0.2]}, VALUES)
    with pytest.raises(gi.InputError, match="Too few rows are labelled"):
        bind(None, None, roles | {"value": [1, None, None]}, VALUES)


def test_follow_up_is_checked_against_the_horizon():
    frame = {"y_true": [1, 0, 0], "y_prob": [0.7, 0.1, 0.4], "years": [1, 5, 2.5]}
    roles, risk = {"follow_up": "years", "horizon": 5}, Censored(PROBABILITIES)
    data = bind(frame, None, roles, risk).observations
    assert (data.follow_up.tolist(), data.horizon, data.positive) == ([1, 5, 2.5], 5, 1)
    assert bind(frame, None, {"follow_up": "years"}, Censored(SCORES)).observations.horizon is None
    with pytest.raises(gi.InputError, match="ends at 5"):
        bind(frame, None, roles | {"horizon": 60}, risk)
    with pytest.raises(gi.InputError, match="is negative in 1 row"):
        bind(frame | {"years": [-1, 5, 2]}, None, roles, risk)


@pytest.mark.parametrize(
    "roles", [{"y_logit": "lp"}, {"y_score": "lp", "threshold": -1}, {"threshold": 0.2}]
)
def test_partitions_are_cut_as_the_whole_is(risks, roles):
    parts = pytest.importorskip("dask.dataframe").from_pandas(risks, npartitions=2)
    assert point(parts, metric="error", **roles) == pytest.approx(
        point(risks, metric="error", **roles)
    )


@pytest.mark.parametrize(
    ("y_true", "y_pred", "expected"),
    [
        ([["cat"], ["dog"]], [["act"], ["dog"]], 0.5),
        ([["a", "b"], ["c", "d"]], [["b", "x"], ["c", "d"]], 1.5),
        (np.array([[1, 2], [3, 4]]), np.array([[2, 5], [3, 4]]), 1.5),
    ],
)
def test_a_function_gets_each_rows_list_whole(y_true, y_pred, expected):
    def shared(labels, predictions):
        return [len(set(a) & set(b)) for a, b in zip(labels, predictions, strict=True)]

    assert point(y_true=y_true, y_pred=y_pred, metric=gi.RowMetric(shared)) == expected
