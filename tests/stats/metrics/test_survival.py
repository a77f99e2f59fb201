"""Metrics of censored follow-up, against scikit-survival, statsmodels and direct formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.stats.metrics.survival import under_censoring

ROLES = {"y_true": "event", "y_prob": "risk", "follow_up": "years", "horizon": 3}
RANKED = ["c_index", "uno_c", "auc", "gini", "average_precision"]
RISKS = ["brier", "log_loss", "observed_over_expected", "calibration_in_the_large"]
SLOPES = ["calibration_slope", "cox_slope"]
RATES = ["recall", "specificity", "precision", "f1", "mcc"]


def cohort(n=200):
    rng = np.random.default_rng(7)
    x = rng.normal(size=n).round(1)
    time, end = rng.exponential(np.exp(-x)) * 4, rng.uniform(0, 9, n)
    risk = 1 - np.exp(-3 / 4 * np.exp(0.8 * x))
    return pd.DataFrame({"years": np.minimum(time, end), "event": 1 * (time <= end), "risk": risk})


def with_tied_times(table):
    return table.assign(years=np.ceil(2 * table["years"]) / 2)


def estimate(table, metric, **keywords):
    return gi.estimate(table, metric=metric, **(ROLES | {"n_resamples": 0} | keywords))


def bound(table, name):
    roles = ROLES | ({"threshold": 0.5} if name in RATES else {})
    metric = under_censoring(resolve_metric(name), roles)
    return metric, bind(table, None, roles, metric.need).observations


@pytest.mark.parametrize(
    ("metric", "horizon", "expected"),
    [
        ("c_index", None, 0.7042264208210031),
        ("uno_c", 3, 0.7054064383928217),
        ("auc", 3, 0.7596551196230268),
        ("brier", 3, 0.19577168447606738),
    ],
)
def test_the_answers_of_scikit_survival_0_28(metric, horizon, expected):
    assert estimate(cohort(), metric, horizon=horizon).point == pytest.approx(expected, rel=1e-12)


def test_tied_times_pair_as_in_scikit_survival():
    table = cohort().assign(years=lambda table: np.ceil(table["years"]))
    assert estimate(table, "c_index", horizon=None).point == pytest.approx(0.726006697704811)


def test_the_observed_risk_and_its_error_are_kaplan_meier_and_greenwood():
    from statsmodels.duration.survfunc import SurvfuncRight

    table = with_tied_times(cohort()).assign(risk=0.5)
    curve = SurvfuncRight(table["years"], table["event"])
    at = curve.surv_times.searchsorted(3)
    found = estimate(table, "observed_over_expected")
    assert found.point / 2 == pytest.approx(1 - curve.surv_prob[at])
    assert found.std_error / 2 == pytest.approx(curve.surv_prob_se[at] * np.sqrt(200 / 199))


def test_the_cox_slope_is_that_of_statsmodels():
    from statsmodels.duration.hazard_regression import PHReg

    table = with_tied_times(cohort())
    x, seen = np.log(-np.log1p(-table[["risk"]])), table["event"] * (table["years"] <= 3)
    fit = PHReg(table["years"].clip(upper=3), x, seen, ties="breslow").fit()
    assert estimate(table, "cox_slope").point == pytest.approx(fit.params[0])


@pytest.mark.parametrize("name", [*RANKED, *RISKS, *SLOPES, *RATES])
def test_influences_are_the_derivatives_with_the_weights_estimated_afresh(name):
    metric, data = bound(with_tied_times(cohort(80)), name)
    rng = np.random.default_rng(0)
    weights, direction = rng.uniform(0.5, 2, 80), 1e-5 * rng.normal(size=80)
    up, down, statistic = (
        metric.bind(replace(data, weight=weights * (1 + side * direction))) for side in (1, -1, 0)
    )
    change = (up.value() - down.value()) / 2
    assert statistic.influence() @ direction == pytest.approx(change, rel=1e-4)


@pytest.mark.parametrize("name", ["c_index", "uno_c", "auc", *RISKS, *SLOPES, "f1"])
def test_a_replicate_is_the_metric_of_the_rows_drawn(name):
    metric, data = bound(with_tied_times(cohort(80)), name)
    rows = np.random.default_rng(1).integers(80, size=80)
    statistic, drawn = metric.bind(data), metric.bind(data.take(rows))
    counts = np.bincount(rows, minlength=80)
    assert statistic.values(counts[None])[0] == pytest.approx(drawn.value(), rel=1e-5)
    assert statistic.take(rows).value() == pytest.approx(drawn.value(), rel=1e-5)


def test_the_bootstrap_of_a_few_kinds_of_row_keeps_their_censoring():
    kinds = pd.DataFrame({"years": [1, 1, 2, 3, 3], "event": [1, 0, 1, 0, 0]})
    table = pd.concat([kinds.assign(risk=[0.7, 0.5, 0.4, 0.2, 0.6])] * 100, ignore_index=True)
    found = estimate(table, "observed_over_expected", n_resamples=1000, independent=True)
    ends = found.bootstrap.low, found.bootstrap.high
    assert ends == pytest.approx((found.clt.low, found.clt.high), abs=found.std_error / 2)


@pytest.mark.parametrize("name", ["auc", "brier", "calibration_slope", "recall"])
def test_complete_follow_up_gives_the_binary_metric(name):
    table = cohort().assign(event=1)
    timed = estimate(table, name, threshold=0.5)
    plain = gi.estimate(
        y_true=table["years"] <= 3, y_prob=table["risk"], metric=name, threshold=0.5, n_resamples=0
    )
    assert (timed.point, timed.interval.low) == pytest.approx((plain.point, plain.interval.low))


def test_gini_is_the_auc_rescaled():
    auc, gini = (estimate(cohort(), name).interval for name in ("auc", "gini"))
    assert (gini.low, gini.high) == pytest.approx((2 * auc.low - 1, 2 * auc.high - 1))


@pytest.mark.parametrize("name", ["uno_c", "brier", "cox_slope"])
def test_copies_of_a_patient_add_nothing_when_grouped(name):
    table = cohort().assign(patient=range(200))
    once, thrice = estimate(table, name), estimate(pd.concat([table] * 3), name, group="patient")
    assert (thrice.point, thrice.std_error) == pytest.approx((once.point, once.std_error))


def test_a_perfect_order_still_has_an_interval():
    found = estimate(cohort().assign(risk=lambda table: 1 / (1 + table["years"])), "c_index")
    assert found.point == pytest.approx(1)
    assert 0.9 < found.interval.low < 0.995


@pytest.mark.parametrize(
    ("change", "keywords", "message"),
    [
        ({}, {"horizon": 60}, "within the follow-up"),
        ({}, {"horizon": None}, "horizon="),
        ({"years": lambda table: table["years"] - 1}, {}, "negative"),
    ],
)
@pytest.mark.parametrize("name", ["uno_c", "auc", "brier"])
def test_impossible_times_are_refused(name, change, keywords, message):
    with pytest.raises(gi.InputError, match=message):
        estimate(cohort().assign(**change), name, **keywords)


def test_rows_that_all_end_before_the_horizon_cannot_speak_for_it():
    table = pd.DataFrame({"years": [1, 2, 2.5, 4], "event": [1, 1, 0, 0], "risk": 0.5})
    with pytest.raises(gi.NotEstimableError, match="followed to the horizon"):
        estimate(table.assign(w=[1, 1, 1, 0]), "brier", weight="w")


def test_censoring_that_goes_with_the_risk_is_pointed_out():
    table = cohort(600)
    cut = (table["risk"] > 0.5) & (table["years"] > 1) & (table.index % 4 > 0)
    uneven = table.assign(years=table["years"].mask(cut, 1), event=table["event"].mask(cut, 0))
    said = ["Censoring is related" in str(estimate(each, "auc").notes) for each in (table, uneven)]
    assert said == [False, True]


@pytest.mark.parametrize("name", ["c_index", "auc"])
def test_models_are_compared_at_the_horizon(name):
    table = cohort().assign(guess=np.random.default_rng(0).uniform(size=200))
    roles = {"y_true": "event", "follow_up": "years", "horizon": 3, "n_resamples": 0}
    models = {"risk": table, "guess": table.assign(risk=table["guess"])}
    pair = gi.compare(models, y_prob="risk", metric=name, **roles).pair("risk", "guess")
    first, second = (estimate(each, name).point for each in models.values())
    assert pair.point == pytest.approx(first - second)
    assert pair.significant
    models["guess"] = models["guess"].assign(years=table["years"] + 1)
    with pytest.raises(gi.InputError, match="a different follow_up"):
        gi.compare(models, y_prob="risk", metric=name, **roles)


def test_the_published_gbsg_validation(real_data):
    table = pd.read_csv(real_data / "gbsg_rotterdam_cox.csv").rename(columns={"risk5": "risk"})
    rounded = {"c_index": 0.65, "uno_c": 0.64, "auc": 0.68, "brier": 0.22}
    found = {name: estimate(table, name, horizon=5) for name in rounded}
    assert {name: round(each.point, 2) for name, each in found.items()} == rounded
    for name, ends in {"c_index": (0.62, 0.69), "auc": (0.62, 0.73)}.items():
        interval = found[name].interval
        assert (interval.low, interval.high) == pytest.approx(ends, abs=0.01)
    for name, published in {"observed_over_expected": 1.0174, "cox_slope": 1.0562}.items():
        assert estimate(table, name, horizon=5).point == pytest.approx(published, abs=5e-4)


def test_models_are_not_told_apart_by_a_single_event(tmp_path):
    table = cohort(40).assign(event=np.arange(40) == 0, years=np.arange(1.0, 41))
    models = {"risk": table, "reversed": table.assign(risk=1 - table["risk"])}
    result = gi.compare(models, metric="uno_c", n_resamples=0, independent=True, **ROLES)
    pair = result.pair("risk", "reversed")
    assert (pair.interval, pair.p_value) == (None, None)
    result.save(tmp_path / "saved.json")
    assert gi.load(tmp_path / "saved.json") == result
