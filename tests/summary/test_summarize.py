import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import geinfer as gi
from tests.summary import cases


def assert_equals_estimate(summary, *data, **keywords):
    for metric, found in summary.estimates.items():
        alone = gi.estimate(*data, metric=metric, n_resamples=0, **keywords)
        assert (found.point, found.interval) == (alone.point, alone.interval), metric


@pytest.mark.parametrize("design", [None, "group", "time", "strata", "weight"])
def test_points_and_intervals_are_those_of_estimate(design):
    data = cases.patients(200).assign(unit=np.arange(200) % 40 + 1)
    keywords = {design: "unit"} if design else {}
    summary = gi.summarize(data, **keywords)
    assert {"error", "recall", "auc", "brier", "log_loss"} <= summary.estimates.keys()
    assert_equals_estimate(summary, data, **keywords)


def test_regression_has_its_own_panel_and_baselines():
    data = cases.prices()
    data.loc[0, "y_true"] = 0
    summary = gi.summarize(data)
    assert list(summary.estimates) == ["mae", "rmse", "mse", "r2"]
    assert "divides by the label" in summary.unavailable["mape"]
    assert_equals_estimate(summary, data)
    y = data["y_true"]
    expected = {"mae": (y - y.median()).abs().mean(), "mse": y.var(ddof=0), "r2": 0}
    assert {name: summary.baselines[name] for name in expected} == pytest.approx(expected)


def test_the_baseline_of_a_classifier_predicts_the_commonest_class():
    share, baselines = cases.patients()["y_true"].mean(), cases.clean().baselines
    assert baselines["error"] == pytest.approx(share)
    assert baselines["brier"] == pytest.approx(share * (1 - share))
    assert baselines["auc"] == pytest.approx(0.5)
    assert "precision" not in baselines


def test_many_classes_are_averaged_and_calibrated_on_the_top_class():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 300)
    data = pd.DataFrame(chances, columns=["y_prob_a", "y_prob_b", "y_prob_c"])
    data["y_true"] = [rng.choice(list("abc"), p=row) for row in chances]
    summary = gi.summarize(data)
    assert {"f1_macro", "auc_macro"} <= summary.estimates.keys()
    assert_equals_estimate(summary, data)
    right = 1 - summary.estimates["error"].point
    ratio = summary.calibration.observed_over_expected.point
    assert ratio == pytest.approx(right / chances.max(axis=1).mean())
    assert "positive=" in summary.unavailable["net benefit"]


def test_what_needs_probabilities_is_listed_as_unavailable():
    summary = gi.summarize(cases.errors(3, 100))
    assert summary.verdict is None
    assert {"auc", "brier", "calibration", "net benefit"} <= summary.unavailable.keys()
    assert "Not available: auc" in str(summary)
    assert "Independence was not checked" in str(summary)


def test_a_named_metric_settles_what_whole_numbers_are():
    data = pd.DataFrame({"y_true": np.arange(60) % 5, "y_pred": np.arange(60) // 2 % 5})
    assert "taken as a classification task" in " ".join(gi.summarize(data).notes)
    assert gi.summarize(data, require="mae < 3").task == "regression"


def test_probabilities_given_as_predictions_get_a_note():
    summary = gi.summarize(cases.patients(50).rename(columns={"y_prob": "y_pred"}))
    assert "give them as y_prob" in summary.notes[-1]


def test_a_guarantee_leaves_out_the_metrics_that_it_does_not_cover():
    data = cases.patients(100)
    summary = gi.summarize(data, interval_method="hoeffding", require="error < 0.6")
    assert "hoeffding" in summary.unavailable["auc"]
    assert_equals_estimate(summary, data, interval_method="hoeffding")


def test_a_users_function_can_be_required_by_name():
    def median_miss(y_true, y_pred):
        return np.median(np.abs(y_true - y_pred))

    data, options = cases.prices(60), {"n_resamples": 200}
    summary = gi.summarize(data, metrics=[median_miss], require="median_miss < 5", **options)
    assert summary.verdict == "met"
    alone = gi.estimate(data, metric=median_miss, **options)
    assert summary.estimates["median_miss"].interval == alone.interval
    assert summary.provenance.unsaved == ("metrics",)


def test_every_row_is_accounted_for():
    data = cases.errors(3, 20).astype({"y_pred": float})
    data.loc[15:, "y_pred"] = np.nan
    with pytest.raises(gi.InputError, match="y_pred"):
        gi.summarize(data)
    dropped, worst = (gi.summarize(data, missing=how) for how in ("drop", "worst"))
    assert (dropped.rows.dropped, dropped.estimates["accuracy"].point) == (5, pytest.approx(0.8))
    assert (worst.rows.counted_as_worst, worst.estimates["accuracy"].point) == (
        5,
        pytest.approx(0.6),
    )
    assert "worst" in worst.unavailable["f1"]


def test_small_and_missing_slices_are_kept_with_simultaneous_intervals():
    data = cases.errors(1, 40).assign(site=["tiny"] * 2 + ["large"] * 35 + [None] * 3)
    slices = gi.summarize(data, by="site").slices
    assert [(s.value, s.n) for s in slices] == [("large", 35), ("tiny", 2), ("(missing)", 3)]
    exact = binomtest(1, 2).proportion_ci(1 - 0.05 / 3)
    assert slices[1].point == 0.5
    assert (slices[1].interval.low, slices[1].interval.high) == pytest.approx(exact)


def test_a_slice_where_a_metric_is_undefined_says_why():
    summary = gi.summarize(cases.patients(100), by=["y_true", "site"], metric="auc")
    assert [s.by for s in summary.slices] == ["y_true"] * 2 + ["site"] * 3
    assert summary.slices[0].point is None
    assert "both classes" in summary.slices[0].estimates["auc"].note


def test_thousands_of_slices_are_refused():
    with pytest.raises(gi.InputError, match=r"by='a' has 3,000 different values.*qcut"):
        gi.summarize(cases.patients(3000), by="a")


def test_the_same_inputs_give_the_same_record_and_are_left_alone():
    data = cases.patients(100)
    assert gi.summarize(data, by="site").to_json() == gi.summarize(data, by="site").to_json()
    pd.testing.assert_frame_equal(data, cases.patients(100))


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize("make", [cases.patients, cases.prices])
def test_a_few_rows_give_a_whole_report(tmp_path, make, n):
    summary = gi.summarize(make(n))
    summary.save(tmp_path / "s.json")
    assert gi.load(tmp_path / "s.json") == summary
    assert "nan" not in str(summary).lower().split()


def test_the_loss_histogram_and_convergence_describe_the_estimate():
    summary = gi.summarize(cases.prices(), metric="mse")
    assert sum(summary.losses.counts) + summary.losses.n_beyond == 300
    assert summary.losses.mean == pytest.approx(summary.estimates["mse"].point)
    assert summary.convergence[-1].estimate.interval == summary.estimates["mse"].interval
    assert summary.convergence[0].n == 10


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"allow_leak": 5}, "share of rows"),
        ({"allow_leak": True}, "share of rows"),
        ({"thresholds": [20]}, "between 0 and 1"),
        ({"alternative": "less"}, "two-sided"),
        ({"requires": "error < 0.1"}, "Did you mean 'require'"),
        ({"by": "sight"}, "Did you mean 'site'"),
        ({"require": "error < 0.1 for every slice"}, "needs by="),
        ({"require": "error < 4"}, "write 4%"),
        ({"require": "eror < 0.1"}, "Did you mean 'error'"),
        ({"metrics": []}, "at least one"),
    ],
)
def test_bad_options_are_named(keywords, message):
    with pytest.raises(gi.InputError, match=message):
        gi.summarize(cases.patients(50), **keywords)


def test_the_baseline_is_the_best_constant_for_a_cost_and_for_mape():
    y = 1 * (np.arange(100) < 9)
    cost = gi.Cost(false_positive=1, false_negative=50)
    assert [*gi.summarize(y_true=y, y_pred=y, metrics=[cost]).baselines.values()] == [0.91]
    sizes = np.random.default_rng(0).lognormal(size=101)
    best = min(np.mean(np.abs(sizes - constant) / sizes) for constant in sizes)
    found = gi.summarize(y_true=sizes, y_pred=sizes + 1, metrics=["mape"])
    assert found.baselines["mape"] == pytest.approx(best)


def test_only_a_keyword_that_is_passed_replaces_the_specs_value(tmp_path):
    spec, data = tmp_path / "spec.toml", cases.errors(5, 100)
    spec.write_text('confidence_level = 0.8\nseed = 3\nallow_leak = 0.1\nmetrics = ["error"]')

    def settings(**keywords):
        summary = gi.summarize(data, spec=spec, **keywords)
        return summary.confidence_level, summary.provenance.seed, summary.allow_leak

    assert settings() == (0.8, 3, 0.1)
    assert settings(confidence_level=0.95, seed=0, allow_leak=0.0) == (0.95, 0, 0.0)
