"""A summary never reads censored follow-up as complete."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

ROLES = {"y_true": "event", "y_prob": "risk"}
TIMED = ROLES | {"follow_up": "years", "horizon": 3}


@pytest.fixture(scope="module")
def cohort():
    """Calibrated risks of an event by 3 years, with two fifths of the rows censored sooner."""
    rng = np.random.default_rng(0)
    hazard = 0.25 * np.exp(rng.normal(size=1500))
    time, end = rng.exponential(1 / hazard), rng.uniform(0, 5, 1500)
    return pd.DataFrame(
        {
            "years": np.minimum(time, end),
            "event": 1 * (time <= end),
            "risk": np.minimum(1 - np.exp(-3 * hazard), 0.9999),
            "site": rng.choice(["a", "b"], 1500),
        }
    )


def test_every_part_is_judged_at_the_horizon(cohort):
    summary = gi.summarize(cohort, **TIMED, by="site", thresholds=[0.2], require="auc > 0.7")
    assert (summary.task, summary.verdict) == ("survival", "met")
    for name in ("c_index", "uno_c", "auc", "brier", "cox_slope"):
        alone = gi.estimate(cohort, **TIMED, metric=name, n_resamples=0)
        assert summary.estimates[name].point == pytest.approx(alone.point)
    part = gi.estimate(cohort[cohort["site"] == "a"], **TIMED, metric="auc", n_resamples=0)
    assert summary.slices[0].estimates["auc"].point == pytest.approx(part.point)
    lost = ((cohort["event"] == 0) & (cohort["years"] < 3)).sum()
    assert summary.class_counts["censored before 3"] == lost
    # The risks are the true ones, so they say what calibration and net benefit should be.
    assert 1 in summary.calibration.observed_over_expected.interval
    assert sum(each.at in each.estimate.interval for each in summary.calibration.bins) >= 9
    risk = cohort["risk"]
    (benefit,) = (each for each in summary.net_benefit if each.tabulated)
    assert ((risk >= 0.2) * (risk - (1 - risk) / 4)).mean() in benefit.model.interval


@pytest.mark.parametrize(
    "names",
    [{}, {"event": "y", "years": "Follow-up (days)"}, {"event": "status", "years": "rfstime"}],
)
def test_an_unnamed_follow_up_is_refused(cohort, names):
    table, roles = cohort.rename(columns=names), ROLES | {"y_true": names.get("event", "event")}
    with pytest.raises(gi.InputError, match="follow_up="):
        gi.summarize(table, **roles, metrics=["auc"])
    ignored = gi.summarize(table, **roles, metrics=["auc"], ignore=[names.get("years", "years")])
    assert ignored.task == "classification"


def test_a_time_that_may_be_follow_up_is_pointed_out(cohort):
    table = cohort.rename(columns={"event": "y"}).assign(years=np.arange(1500) % 7)
    summary = gi.summarize(table, y_true="y", y_prob="risk", metrics=["auc"])
    assert any("follow_up='years'" in note for note in summary.notes)


def test_complete_follow_up_and_other_durations_pass(cohort):
    table = cohort.assign(years=cohort["years"].where(cohort["event"] == 1, 5))
    summary = gi.summarize(table.assign(years_employed=cohort["years"]), **ROLES, metrics=["auc"])
    assert not any("follow_up" in note for note in summary.notes)
