import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from statsmodels.discrete.discrete_model import Logit

import geinfer as gi
from tests.summary import cases


def summary_of(data, **keywords):
    return gi.summarize(data, metrics=["brier"], **keywords)


def ends(quantity):
    return quantity.point, quantity.interval.low, quantity.interval.high


def regressors(data):
    return np.column_stack([np.ones(len(data)), logit(data["y_prob"])])


def test_slope_and_intercept_match_statsmodels():
    data = cases.patients(sharpness=1.5)
    found, X, y = summary_of(data).calibration, regressors(data), data["y_true"].to_numpy()
    slope, level = Logit(y, X).fit(disp=0), Logit(y, X[:, :1], offset=X[:, 1]).fit(disp=0)
    assert found.slope.point == pytest.approx(slope.params[1], rel=1e-6)
    assert found.in_the_large.point == pytest.approx(level.params[0], rel=1e-6)
    assert found.observed_over_expected.point == pytest.approx(y.sum() / data["y_prob"].sum())
    assert 1 / 1.5 in found.slope.interval
    assert "too extreme" in str(summary_of(data))


def test_the_section_holds_the_calibration_metrics():
    data = cases.patients(sharpness=1.5)
    names = ("calibration_slope", "calibration_in_the_large", "observed_over_expected")
    for name, found in zip(names, summary_of(data).calibration._quantities().values(), strict=True):
        assert ends(found) == ends(gi.estimate(data, metric=name, n_resamples=0))


def test_groups_give_the_cluster_robust_interval():
    data = pd.concat([cases.patients(300).assign(patient=range(300))] * 4, ignore_index=True)
    summary = summary_of(data, group="patient", metric="calibration_slope")
    slope = summary.calibration.slope
    peer = Logit(data["y_true"].to_numpy(), regressors(data)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": data["patient"].to_numpy()}
    )
    low, high = peer.conf_int()[1]
    assert slope.point == pytest.approx(peer.params[1])
    assert slope.interval.low < low < high < slope.interval.high
    assert summary.estimates["calibration_slope"].std_error == pytest.approx(peer.bse[1], rel=0.02)


def test_weights_count_as_repeated_rows():
    data = cases.patients(300).assign(w=np.arange(300) % 3)
    weighted = summary_of(data, weight="w")
    repeated = summary_of(data.loc[data.index.repeat(data["w"])].reset_index(drop=True))
    for name, found in weighted.calibration._quantities().items():
        assert found.point == pytest.approx(repeated.calibration._quantities()[name].point)
    assert weighted.net_benefit[3].model.point == pytest.approx(repeated.net_benefit[3].model.point)


def test_the_band_holds_the_true_curve():
    found = summary_of(cases.patients(5000, sharpness=2)).calibration
    held = [expit(logit(each.at) / 2) in each.estimate.interval for each in found.curve]
    assert len(held) == 40
    assert np.mean(held) > 0.8
    assert sum(each.n for each in found.bins) == 5000


def test_certain_probabilities_are_never_clipped():
    data = cases.patients(200)
    right = pd.concat([data, data.head(9).assign(y_true=1, y_prob=1.0)], ignore_index=True)
    expected = ends(summary_of(data).calibration.slope)
    assert ends(summary_of(right).calibration.slope) == pytest.approx(expected)
    right.loc[208, "y_true"] = 0
    wrong = gi.summarize(right)
    assert wrong.calibration.slope.point is None
    assert "certain and wrong on 1 row" in wrong.calibration.slope.note
    assert "exactly 0" in wrong.unavailable["log_loss"]


@pytest.mark.parametrize(
    ("chances", "reason"), [([0.2, 0.3, 0.6, 0.9], "separate"), ([0.4] * 4, "don't vary")]
)
def test_a_slope_that_is_undefined_says_why(chances, reason):
    data = pd.DataFrame({"y_true": [0, 0, 1, 1] * 30, "y_prob": chances * 30})
    assert reason in summary_of(data).calibration.slope.note


def test_net_benefit_follows_its_definition():
    data = pd.DataFrame(
        {"y_true": [1, 1, 1, 0, 0, 0, 0, 0], "y_prob": [0.9, 0.2, 0.1, 0.5, 0.3, 0.1, 0.1, 0.1]}
    )
    (found,) = [each for each in summary_of(data, thresholds=0.2).net_benefit if each.tabulated]
    assert found.model.point == pytest.approx(2 / 8 - 2 / 8 * 0.25)
    assert found.act_on_all == pytest.approx(3 / 8 - 5 / 8 * 0.25)


@pytest.mark.parametrize("sharpness", [8, 14, 30])
def test_extreme_probabilities_give_the_maximum_of_the_likelihood(sharpness):
    data = cases.patients(2000)
    log_odds = sharpness * (logit(data["y_prob"]) + 1.5)
    data["y_prob"] = np.minimum(expit(log_odds), 1 - 1e-15)
    given = logit(data["y_prob"])
    root = brentq(lambda shift: (expit(given + shift) - data["y_true"]).sum(), -60, 60)
    found = summary_of(data).calibration.in_the_large
    assert found.point == pytest.approx(root, rel=1e-6)


def test_a_fit_without_a_maximum_is_not_reported():
    chance = np.linspace(0.01, 0.99, 400)
    data = pd.DataFrame({"y_true": (chance > 0.5).astype(int), "y_prob": chance})
    found = summary_of(data).calibration
    assert (found.slope.point, found.curve) == (None, ())


@pytest.mark.parametrize(("role", "over"), [("group", "groups"), ("strata", "strata")])
def test_calibration_counts_what_the_metrics_count(role, over):
    data = cases.patients().assign(unit=np.maximum(np.arange(600) // 20, 15))
    found = summary_of(data, **{role: "unit"}, average_over=over).calibration
    observed, expected = data.groupby("unit")[["y_true", "y_prob"]].mean().to_numpy().T
    ratio = observed.mean() / expected.mean() if role == "group" else np.mean(observed / expected)
    assert found.observed_over_expected.point == pytest.approx(ratio)
