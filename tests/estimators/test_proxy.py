"""A few true labels, and a proxy on every row."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import geinfer as gi

ROWS, LABELS = 2000, 200
QUICK = {"proxy": "judge", "n_resamples": 0}


def width(interval):
    return interval.high - interval.low


def judged(seed=0, labels=LABELS):
    """A model with 20% errors, and a judge who sides with it on half of those."""
    rng = np.random.default_rng(seed)
    true = rng.random(ROWS) < 0.4
    predicted = true ^ (rng.random(ROWS) < 0.2)
    frame = pd.DataFrame(
        {
            "truth": true,
            "y_pred": predicted,
            "judge": np.where(rng.random(ROWS) < 0.5, predicted, true),
            "part": np.arange(ROWS) % 2,
        },
        dtype=float,
    )
    return frame.assign(y_true=frame["truth"].where(np.arange(ROWS) < labels))


def scored(correlation, seed=0, labels=LABELS):
    value, noise = np.random.default_rng(seed).normal(size=(2, ROWS))
    judge = correlation * value + np.sqrt(1 - correlation**2) * noise
    return pd.DataFrame(
        {"value": np.where(np.arange(ROWS) < labels, value, np.nan), "judge": judge}
    )


@pytest.mark.parametrize(
    ("seed", "noise", "binary", "scale", "ends"),
    [
        (0, 0.7, False, 1, (-0.107079941, 0.096749421)),
        (1, 0.7, True, 1, (0.210015056, 0.326959086)),
        (2, 0.2, False, 0.4, (-0.082911752, 0.105160477)),
        (3, 0.7, False, -1, (-0.165096478, 0.176611195)),
    ],
)
def test_the_clt_interval_is_that_of_ppi_py(seed, noise, binary, scale, ends):
    """The ends are from ppi_mean_ci in ppi-python 0.2.3, which divides by n and not n - 1."""
    value, error = np.random.default_rng(seed).normal(size=(2, 3000))
    judge = scale * (value + noise * error + 0.3)
    if binary:
        value, judge = 1.0 * (value > 0.5), 1.0 * (judge > 0.5)
    value[150:] = np.nan
    result = gi.estimate(value=value, proxy=judge, metric="mean", n_resamples=0)
    assert result.point == pytest.approx(np.mean(ends), abs=1e-8)
    assert (result.clt.low, result.clt.high) == pytest.approx(ends, abs=5e-5)


@pytest.mark.parametrize(
    "metric", ["error", "f1", "recall", "mcc", "f1_macro", "rmse", "r2", lambda y, p: abs(y - p)]
)
def test_a_flattering_judge_is_corrected(metric):
    frame = judged(labels=400)
    true, own = (
        gi.estimate(frame, y_true=column, metric=metric, n_resamples=0).point
        for column in ("truth", "judge")
    )
    result = gi.estimate(frame, metric=metric, proxy="judge", n_resamples=300)
    assert true in result.interval
    assert own not in result.interval
    assert result.proxy.point == pytest.approx(own)
    assert result.proxy.bias == pytest.approx(own - result.point)
    assert width(result.bootstrap) == pytest.approx(width(result.clt), rel=0.2)


def test_the_record_prints_and_keeps_what_the_proxy_did(tmp_path):
    result = gi.estimate(scored(0.8), metric="mean", **QUICK)
    # The variance falls by the squared correlation times the unlabelled share.
    assert result.proxy.labels_saved == pytest.approx(LABELS / (1 - 0.64 * 0.9) - LABELS, rel=0.3)
    assert result.losses.mean == pytest.approx(result.proxy.labels_alone)
    assert all(words in str(result) for words in ("a bias of", "labels saved", "200 labelled"))
    result.save(tmp_path / "result.json")
    assert gi.load(tmp_path / "result.json").proxy == result.proxy


@pytest.mark.parametrize(("correlation", "most"), [(0, 1.05), (0.8, 0.75)])
def test_the_width_against_the_labels_alone(correlation, most):
    ratios = [
        width(gi.estimate(frame, metric="mean", **QUICK).interval)
        / width(gi.estimate(frame, metric="mean", missing="drop", n_resamples=0).interval)
        for frame in (scored(correlation, seed) for seed in range(8))
    ]
    assert np.mean(ratios) <= most


def test_with_no_error_labelled_the_bound_is_clopper_and_pearsons():
    value = np.where(np.arange(ROWS) < 50, 0, np.nan)
    scores = np.random.default_rng(0).random(ROWS) * 3
    result = gi.estimate(value=value, proxy=scores, metric="mean", n_resamples=0)
    assert result.interval.high == pytest.approx(beta.ppf(0.975, 1, 50), rel=0.01)


def test_a_judge_that_was_always_right_may_still_be_wrong():
    judge = 1.0 * (np.arange(20_000) % 2)
    value = np.where(np.arange(20_000) < 50, judge, np.nan)
    result = gi.estimate(value=value, proxy=judge, metric="mean", n_resamples=0)
    assert result.interval.high - 0.5 == pytest.approx(beta.ppf(0.975, 1, 50), rel=0.03)


def test_labels_chosen_by_the_judge_get_no_interval_verdict_or_plan():
    frame = judged()
    doubted = (frame["judge"] != frame["y_pred"]) | (np.arange(ROWS) < 100)
    frame["y_true"] = frame["truth"].where(doubted)
    result = gi.estimate(frame, metric="error", proxy="judge")
    assert (result.interval, result.clt, result.bootstrap) == (None, None, None)
    assert not result.proxy.random
    assert "not a random sample" in str(result.notes)
    summary = gi.summarize(frame, metrics=["error"], require="error < 0.99", proxy="judge")
    assert summary.verdict == "inconclusive"
    models = {"a": frame, "b": frame.assign(y_pred=1.0)}
    assert gi.compare(models, metric="error", **QUICK).pair("a", "b").interval is None
    with pytest.raises(gi.InputError, match="no interval"):
        gi.sample_size(width=0.05, pilot=result)
    # Declared, the same labelling is a stratified sample.
    frame["doubt"] = frame["judge"] != frame["y_pred"]
    declared = gi.estimate(frame, metric="error", strata="doubt", **QUICK)
    assert (frame["truth"] != frame["y_pred"]).mean() in declared.interval


def test_one_rare_value_among_the_labels_is_no_sign_of_choice():
    judge = 1.0 * (np.arange(ROWS) == 7)
    value = np.where(np.arange(ROWS) < 50, judge, np.nan)
    assert gi.estimate(value=value, proxy=judge, metric="mean", n_resamples=0).proxy.random


def test_copies_in_a_group_count_once():
    frame = scored(0.8).assign(item=np.arange(ROWS))
    once = gi.estimate(frame, metric="mean", **QUICK)
    copied = gi.estimate(pd.concat([frame] * 3), metric="mean", group="item", **QUICK)
    assert (copied.point, copied.std_error) == pytest.approx((once.point, once.std_error))


def test_strata_and_weights_give_the_closed_form_with_a_constant_proxy():
    frame = scored(0).assign(judge=1.0, part=(np.arange(ROWS) >= 150) * 1)
    frame["value"] += 5 * frame["part"]
    frame["w"] = 1 + frame["part"]
    result = gi.estimate(frame, metric="mean", strata="part", weight="w", **QUICK)
    parts = frame.groupby("part")
    shares, values = parts["w"].sum() / frame["w"].sum(), parts["value"]
    assert result.point == pytest.approx((shares * values.mean()).sum())
    assert result.std_error == pytest.approx(np.hypot(*(shares * values.sem())), rel=1e-3)


def test_the_order_of_the_rows_changes_nothing():
    first, second = (
        gi.estimate(frame, metric="f1", proxy="judge", strata="part", n_resamples=100)
        for frame in (judged(), judged().sample(frac=1, random_state=0))
    )
    assert second.interval.low == pytest.approx(first.interval.low)
    assert second.bootstrap.low == pytest.approx(first.bootstrap.low)


def test_a_comparison_is_not_won_by_the_judges_favourite():
    frame = judged(labels=400)
    rival = frame["truth"].astype(bool) ^ (np.random.default_rng(1).random(ROWS) < 0.2)
    models = {"favourite": frame, "rival": frame.assign(y_pred=1.0 * rival)}
    result = gi.compare(models, metric="error", **QUICK)
    pair, (first, second) = result.pair("favourite", "rival"), result.estimates.values()
    assert first.proxy.point < second.proxy.point - 0.1
    assert pair.point == pytest.approx(first.point - second.point)
    assert 0 in pair.interval
    assert pair.p_value > 0.05


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_judge_keeps_a_comparison_of_dependent_rows_about_as_sharp(role):
    frame = judged(labels=400).assign(judge=lambda rows: rows["truth"], unit=np.arange(ROWS) % 25)
    rival = frame["y_pred"].astype(bool) ^ (np.random.default_rng(1).random(ROWS) < 0.15)
    models = {"a": frame, "b": frame.assign(y_pred=1.0 * rival)}
    options = {"metric": "error", role: "unit", "n_resamples": 0}
    pair = gi.compare(models, proxy="judge", **options).pair("a", "b")
    alone = gi.compare(models, missing="drop", **options).pair("a", "b")
    errors = [(rows["y_pred"] != rows["truth"]).mean() for rows in models.values()]
    assert errors[0] - errors[1] in pair.interval
    assert pair.significant
    assert width(pair.interval) < 1.2 * width(alone.interval)


def test_a_margin_under_a_judge_must_survive_a_group_that_fails_whole():
    frame = judged(labels=400).assign(unit=np.arange(ROWS) % 25)
    models = {"a": frame, "b": frame.assign(y_pred=frame["y_pred"].mask(frame.index < 4, 1.0))}
    pair = gi.compare(models, metric="error", group="unit", margin=0.06, **QUICK).pair("a", "b")
    assert -0.06 < pair.interval.low < pair.interval.high < 0.06
    assert not pair.equivalent


def test_a_summary_reads_no_stand_in_as_true():
    frame = judged().assign(y_prob=lambda rows: 0.2 + 0.6 * rows["y_pred"])
    summary = gi.summarize(frame, proxy="judge", by="part", require="error < 0.13")
    alone = gi.summarize(frame.iloc[:LABELS], metrics=["error"])
    assert summary.estimates["error"].proxy.point < 0.12
    assert summary.verdict != "met"
    assert summary.class_counts == alone.class_counts
    assert summary.calibration == alone.calibration
    assert summary.baselines["error"] == pytest.approx(0.4, abs=0.06)
    assert "functions of means" in summary.unavailable["auc"]
    part = gi.estimate(frame[frame["part"] == 0], metric="error", **QUICK)
    assert summary.slices[0].estimates["error"].point == pytest.approx(part.point)
    assert "labels saved" in str(summary)


def test_a_plan_is_for_labels_among_the_pilots_rows():
    plan = gi.sample_size(width=0.16, pilot=gi.estimate(scored(0.8), metric="mean", **QUICK))
    assert plan.n_with_proxy == ROWS
    assert f"{plan.n} labelled rows" in str(plan)


def test_the_planned_labels_usually_give_the_width():
    def reached(seed):
        pilot = gi.estimate(scored(0.8, seed), metric="mean", **QUICK)
        labels = gi.sample_size(width=0.16, pilot=pilot).n
        return width(gi.estimate(scored(0.8, seed, labels), metric="mean", **QUICK).interval)

    assert 0.14 < np.median([reached(seed) for seed in range(9)]) <= 0.16


def test_labelled_rows_that_come_first_are_no_series():
    results = (gi.estimate(judged(seed), metric="error", **QUICK) for seed in range(10))
    assert not any(result.undeclared for result in results)


@pytest.mark.parametrize(
    ("frame", "keywords", "words"),
    [
        (judged(labels=5), {}, "Too few rows are labelled"),
        (judged(), {"strata": np.arange(ROWS) // 1000}, "in 1 stratum"),
        (judged().assign(judge=lambda rows: rows["y_true"]), {}, "judge"),
        (judged(), {"metric": "auc", "y_score": "y_pred"}, "functions of means"),
        (judged(), {"metric": lambda y, p: np.median(y - p)}, "functions of means"),
        (judged(), {"interval_method": "hoeffding"}, "or proxy"),
    ],
)
def test_what_cannot_be_corrected_is_refused(frame, keywords, words):
    with pytest.raises(gi.GEInferError, match=words):
        gi.estimate(frame, **({"metric": "error"} | QUICK | keywords))


def test_partitioned_rows_are_refused():
    frame = pytest.importorskip("dask.dataframe").from_pandas(judged(), npartitions=2)
    with pytest.raises(gi.InputError, match="proxy= is not supported"):
        gi.estimate(frame, metric="error", **QUICK)
