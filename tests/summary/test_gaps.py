import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from statsmodels.stats.proportion import confint_proportions_2indep

import geinfer as gi


def false_alarms(**counts):
    """For each slice, so many false positives among so many negative rows; and one positive."""
    parts = [
        pd.DataFrame({"site": site, "y_true": [0] * n + [1], "y_pred": 1 * (np.arange(n + 1) < k)})
        for site, (k, n) in counts.items()
    ]
    return pd.concat(parts).sample(frac=1, random_state=0).reset_index(drop=True)


def summary_of(data, require=None, **keywords):
    return gi.summarize(data, **{"by": "site", "metrics": "fpr", "require": require} | keywords)


def test_the_gap_between_two_rates_has_newcombes_interval():
    (gap,) = summary_of(false_alarms(a=(805, 1795), b=(349, 1488))).gaps
    peer = confint_proportions_2indep(805, 1795, 349, 1488, method="newcomb")
    assert gap.estimate.point == pytest.approx(805 / 1795 - 349 / 1488)
    assert tuple(gap.estimate.interval) == pytest.approx(peer, abs=0.001)
    assert [(pair.higher, pair.lower) for pair in gap.pairs] == [("a", "b")]


def test_the_differences_hold_for_all_pairs_at_once():
    (gap,) = summary_of(false_alarms(a=(20, 200), b=(60, 200), c=(30, 200))).gaps
    assert [pair.higher + pair.lower for pair in gap.pairs] == ["ba", "bc", "ca"]
    high, low = (binomtest(k, 200).proportion_ci(1 - 0.05 / 3) for k in (60, 20))
    assert gap.estimate.interval.low == pytest.approx(0.2 - np.hypot(0.3 - high[0], low[1] - 0.1))
    assert gap.estimate.interval == gap.pairs[0].estimate.interval


@pytest.mark.parametrize(
    ("other", "verdict"),
    [((200, 2000), "met"), ((2, 20), "inconclusive"), ((400, 2000), "not_met")],
)
def test_a_gap_is_met_only_if_it_is_shown_to_be_small(other, verdict, tmp_path):
    summary = summary_of(false_alarms(a=(200, 2000), b=other), "fpr gap < 0.05")
    assert summary.verdict == verdict
    summary.save(tmp_path / "summary.json")
    assert gi.load(tmp_path / "summary.json") == summary


def test_a_slice_without_the_metric_keeps_a_gap_from_being_met_but_not_from_failing():
    (close,) = summary_of(false_alarms(a=(9, 900), b=(9, 900), c=(0, 0)), "fpr gap<5%").requirements
    assert close.status == "inconclusive"
    assert "no interval for 'c'" in close.deciding.reason
    apart = false_alarms(a=(9, 900), b=(300, 900), c=(0, 0))
    assert summary_of(apart, "fpr gap < 5%").verdict == "not_met"
    assert summary_of(false_alarms(a=(9, 900)), "fpr gap < 5%").verdict == "inconclusive"


def test_each_column_has_its_own_gap():
    data = false_alarms(a=(100, 2000), b=(400, 2000)).assign(side=lambda rows: rows.index % 2)
    (found,) = summary_of(data, "fpr gap < 0.05", by=["site", "side"]).requirements
    assert {check.by: check.status for check in found.checks} == {"site": "not_met", "side": "met"}


def test_slices_that_share_groups_are_not_taken_as_independent():
    swing = np.random.default_rng(0).normal(size=200)
    data = pd.DataFrame({"value": np.r_[swing, -swing], "site": np.repeat(["a", "b"], 200)})
    (gap,) = summary_of(data, metrics="mean", group=np.tile(np.arange(200), 2)).gaps
    low, high = gap.pairs[0].estimate.interval
    assert high - low >= 2 * 1.96 * (2 * swing).std() / np.sqrt(200)


def test_slices_count_their_events():
    assert [part.n_events for part in summary_of(false_alarms(a=(1, 5), b=(2, 9))).slices] == [1, 1]


def test_propublicas_rates_and_their_gap_are_reproduced(real_data):
    data = pd.read_csv(real_data / "compas_two_year.csv")
    data = data[data["race"].isin(["African-American", "Caucasian"])]
    summary = gi.summarize(data, metrics=["fpr", "fnr"], by="race", require="fpr gap < 0.05")
    rates = [part.estimates[name].point for name in ("fpr", "fnr") for part in summary.slices]
    assert rates == pytest.approx([0.4485, 0.2345, 0.2799, 0.4772], abs=5e-5)
    gap = summary.gaps[0].estimate
    assert (gap.point, *gap.interval) == pytest.approx((0.214, 0.182, 0.245), abs=0.001)
    assert summary.verdict == "not_met"
