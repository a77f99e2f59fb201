"""Partitioned data gives the estimate that it gives in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import geinfer as gi
from geinfer.api import routing

NUMBERS = {"y_true": "count", "y_pred": "fit"}
BINARY = {"y_true": "sick", "y_prob": "risk"}
CLASSES = {"y_true": "kind", "y_pred": "guess"}
CHANCES = {"y_true": "three", "y_prob": {name: f"p_{name}" for name in ("ant", "bee", "cat")}}
CASES = [
    *[(metric, NUMBERS) for metric in ("rmse", "mape", "poisson_deviance", "r2")],
    *[(metric, BINARY) for metric in ("error", "f1", "npv", "mcc", "log_loss(clip=0.05)", "auc")],
    *[(metric, CLASSES) for metric in ("precision_macro", "balanced_accuracy")],
    *[(metric, CHANCES) for metric in ("accuracy", "brier")],
    ("mean", {"value": "sick"}),
    (lambda y, fit: abs(y - fit), NUMBERS),
]
DESIGNS = {
    "rows": {},
    "weights": {"weight": "w"},
    "groups": {"group": "site", "weight": "w"},
    "equal groups": {"group": "site", "average_over": "groups"},
}


def cut(frame, *edges):
    parts = [frame.iloc[a:b] for a, b in zip((0, *edges), (*edges, None), strict=True)]
    return dd.from_map(lambda number: parts[number], range(len(parts)), meta=frame.iloc[:0])


def numbers(result):
    ends = [getattr(each, end) for each in (result.interval, result.clt) for end in ("low", "high")]
    return [result.point, result.std_error, result.effective_n, result.n, result.n_units, *ends]


def assert_same(parts, frames, **keywords):
    keywords["independent"] = "group" not in keywords
    ours, expected = (gi.estimate(*data, n_resamples=0, **keywords) for data in (parts, frames))
    assert numbers(ours) == pytest.approx(numbers(expected), rel=1e-9)
    for field in ("metric", "estimand", "design", "positive", "bounds", "rows", "columns"):
        assert getattr(ours, field) == getattr(expected, field)
    assert ours.interval.method == expected.interval.method
    return ours, expected


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("metric", "roles"), CASES, ids=[str(case[0])[:17] for case in CASES])
def test_every_metric_and_design(rows, metric, roles, design):
    rows = rows.drop(columns="id")
    keywords = {"metric": metric, **roles, **DESIGNS[design]}
    ours, expected = assert_same([cut(rows, 1, 1, 250)], [rows], **keywords)
    assert set(ours.notes) == set(expected.notes)


@pytest.mark.parametrize(("metric", "design"), [("rmse", "groups"), ("r2", "rows")])
@pytest.mark.parametrize("method", ["auto", "cautious"])
def test_training_labels_and_the_assumed_outlier(rows, metric, design, method):
    rows = rows[["count", "fit", "site", "w"]]
    train = pd.DataFrame({"count": np.linspace(1, 70, 500), "site": "elsewhere"})
    keywords = {"metric": metric, "interval_method": method, **NUMBERS, **DESIGNS[design]}
    ours, expected = assert_same([cut(rows, 1, 250)], [rows], train=train, **keywords)
    named = [[note for note in each.notes if "label like 70" in note] for each in (ours, expected)]
    assert named[0] == named[1] != []


def test_rows_that_were_not_searched_for_dependence_say_so(rows):
    result = gi.estimate(cut(rows, 250), metric="mae", n_resamples=0, **NUMBERS)
    assert any("not searched for dependence" in note for note in result.notes)


@settings(max_examples=6)
@given(st.lists(st.integers(0, 600), max_size=4).map(sorted), st.sampled_from(["auc", "f1"]))
def test_a_join_by_id_however_the_frames_are_partitioned(rows, edges, metric):
    labels = rows[["id", "sick", "site"]].sort_values("sick")
    predictions = rows[["id", "risk"]].assign(id=rows["id"].astype(str))
    parts = (cut(predictions, *edges), cut(labels, 100))
    assert_same(parts, (predictions, labels), metric=metric, group="site", **BINARY)


@pytest.mark.parametrize(
    ("metric", "roles"),
    [("mae", NUMBERS), ("f1", BINARY), ("auc", BINARY), ("r2", NUMBERS | {"group": "site"})],
)
def test_the_bootstrap_is_the_ordinary_one_and_seeded(rows, metric, roles):
    # Sorted partitions would show a bootstrap that held each one's size fixed.
    rows = rows.drop(columns="id").sort_values(["sick", "count"])
    ours, again, expected = (
        gi.estimate(data, metric=metric, n_resamples=4000, n_jobs=jobs, **roles).bootstrap
        for data, jobs in ((cut(rows, 200, 450), 1), (cut(rows, 200, 450), 2), (rows, 1))
    )
    assert ours == again
    slack = 0.06 * (expected.high - expected.low)
    assert (ours.low, ours.high) == pytest.approx((expected.low, expected.high), abs=slack)


def test_the_losses_are_described_and_an_offset_costs_no_digits():
    frame = pd.DataFrame({"value": np.random.default_rng(0).exponential(size=30_000)})
    ours, expected = (
        each.losses for each in assert_same([cut(frame, 9000)], [frame], metric="mean")
    )
    assert ours.sd == pytest.approx(expected.sd, rel=1e-9)
    assert dict(ours.quantiles) == pytest.approx(dict(expected.quantiles), rel=0.01)
    assert ours.worst_1_percent_share == pytest.approx(expected.worst_1_percent_share, rel=0.01)
    frame = (frame + 1e9).assign(g=np.arange(30_000) % 50)
    assert_same([cut(frame, 9000)], [frame], metric="mean", group="g")


@pytest.mark.parametrize("missing", ["drop", "worst"])
def test_missing_predictions(rows, missing):
    labels, predictions = rows[["id", "sick"]], rows[["id", "risk"]][20:]
    parts = (cut(predictions, 300), cut(labels, 10))
    assert_same(parts, (predictions, labels), metric="error", missing=missing, **BINARY)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.assign(risk=f["risk"].mask(f.index == 400, 2)), r"outside.*row 400"),
        (lambda f: pd.concat([f, f[:12]]), "12 rows"),
        (lambda f: f[25:], "25 labels"),
    ],
)
def test_faults_are_counted_across_partitions(rows, damage, message):
    predictions = cut(damage(rows[["id", "risk"]]), 300)
    with pytest.raises(gi.InputError, match=message):
        gi.estimate(predictions, cut(rows[["id", "sick"]], 100), metric="brier", **BINARY)


def test_an_infinite_loss_gives_its_row_in_the_whole(rows):
    rows = rows.drop(columns="id").assign(count=rows["count"].mask(rows.index == 400, 0))
    with pytest.raises(gi.NotEstimableError, match="such as 400"):
        gi.estimate(cut(rows, 300), metric="mape", **NUMBERS)


@pytest.mark.parametrize(
    "keywords",
    [
        {"time": "id"},
        {"strata": "kind"},
        {"metric": "average_precision"},
        {"metric": gi.SetMetric(lambda y, p: 0.0)},
        {"interval_method": "betting"},
        {"bootstrap_method": "studentized"},
        {"weight": np.ones(600)},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_what_needs_the_rows_in_one_place_is_refused(rows, keywords):
    with pytest.raises(gi.InputError, match="partitioned data"):
        gi.estimate(cut(rows.drop(columns="w"), 300), **{"metric": "brier", **BINARY, **keywords})


@pytest.mark.parametrize(
    "call",
    [
        lambda data: gi.summarize(data, **BINARY),
        lambda data: gi.compare({"a": data, "b": data}, metric="auc", **BINARY),
        lambda data: gi.estimate_learner(lambda X, y: None, data, "sick", metric="error"),
        gi.split,
    ],
)
def test_other_functions_never_collect_a_dask_frame(rows, call):
    with pytest.raises(gi.InputError, match="compute"):
        call(cut(rows, 300))


def test_parquet_too_large_for_memory_is_never_loaded(rows, tmp_path, monkeypatch):
    rows.to_parquet(tmp_path / "data", partition_cols=["kind"], index=False)
    monkeypatch.setattr(routing, "memory_size", lambda: 1000)
    monkeypatch.delattr("geinfer.io.columnar.read_parquet_folder")
    assert_same([tmp_path / "data"], [rows], metric="error", **CLASSES)


def test_weights_that_are_tiny_in_one_partition_are_kept(rows):
    fading = rows.assign(w=np.exp((np.arange(600) - 600) / 2))
    options = {"metric": "mae", "weight": "w", "n_resamples": 0, **NUMBERS}
    found = gi.estimate(dd.from_pandas(fading, npartitions=4), **options)
    assert found.point == pytest.approx(gi.estimate(fading, **options).point)
    with pytest.raises(gi.InputError, match="divide them all by the largest"):
        gi.estimate(dd.from_pandas(fading.assign(w=1e-170), npartitions=4), **options)
