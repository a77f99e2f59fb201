"""Crossed units and drift, against statsmodels, the analysis of variance and known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.signal import lfilter

import geinfer as gi
from geinfer.stats.designs.crossed import design_of
from geinfer.stats.designs.serial import Serial


def table(first, second, seed=0):
    rng = np.random.default_rng(seed)
    effects = sum(rng.normal(size=codes.max() + 1)[codes] for codes in (first, second))
    value, weight = effects + rng.normal(size=len(first)), rng.lognormal(size=len(first))
    return pd.DataFrame({"a": first, "b": second, "value": value, "w": weight})


FULL = table(*np.divmod(np.arange(600), 20))
SPARSE = table(*np.random.default_rng(1).integers(40, size=(2, 300)))


def mean(frame, n_resamples=0, **roles):
    return gi.estimate(frame, metric="mean", n_resamples=n_resamples, **roles)


def spread_of(design, value):
    rows = design.centred((value - value.mean()) / len(value))
    return design.spread(design.totals(rows), design.totals(np.full(len(value), 1 / len(value))))


def half_width(spread):
    return stats.t.ppf(0.975, spread.robust_df) * np.sqrt(spread.robust_variance)


@pytest.mark.parametrize("frame", [FULL, SPARSE], ids=["full", "sparse"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_textbook_error_is_statsmodels_two_way_one(frame, weight):
    model = sm.WLS(frame.value, np.ones(len(frame)), weights=frame[weight] if weight else 1.0)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": frame[["a", "b"]].to_numpy()})
    result = mean(frame, group=["a", "b"], weight=weight)
    assert result.std_error == pytest.approx(fit.bse.iloc[0], rel=1e-10)
    assert result.levels == (frame.a.nunique(), frame.b.nunique())
    assert (result.design, result.df) == ("crossed", min(result.levels) - 1)


def test_a_full_table_gives_the_mean_squares_of_the_analysis_of_variance():
    cells = FULL.value.to_numpy().reshape(30, 20)
    rows, columns = cells.mean(axis=1), cells.mean(axis=0)
    interaction = ((cells - rows[:, None] - columns + cells.mean()) ** 2).sum() / (29 * 19 * 600)
    variances = np.array([stats.sem(rows) ** 2, stats.sem(columns) ** 2, -interaction])
    spread = spread_of(design_of([FULL.a.values, FULL.b.values], None, None), cells.ravel())
    assert spread.robust_variance == pytest.approx(variances.sum())
    quantiles = stats.t.ppf(0.975, [29, 19, np.inf])
    assert half_width(spread) == pytest.approx(np.sqrt(quantiles**2 @ variances))


def test_the_variance_is_unbiased_in_a_sparse_table():
    first, second = (np.unique(SPARSE[name], return_inverse=True)[1] for name in "ab")
    design, rng = design_of([first, second], None, None), np.random.default_rng(2)
    truth = sum((np.bincount(codes) ** 2).sum() for codes in (first, second)) / 300**2 + 9 / 300
    found = [
        spread_of(design, rng.normal(size=(2, 40))[[[0], [1]], [first, second]].sum(0) + noise)
        for noise in 3 * rng.normal(size=(300, 300))
    ]
    assert np.mean([each.robust_variance for each in found]) == pytest.approx(truth, rel=0.08)


def test_the_order_of_the_factors_and_of_the_rows_changes_nothing():
    own, other = mean(SPARSE, group=["a", "b"]), mean(SPARSE[::-1], group=["b", "a"])
    assert (own.interval.low, own.interval.high) == pytest.approx(
        (other.interval.low, other.interval.high)
    )


def test_the_bootstrap_draws_both_factors():
    result = mean(FULL, group=["a", "b"], n_resamples=1000)
    width = result.bootstrap.high - result.bootstrap.low
    assert width == pytest.approx(3.92 * result.std_error, rel=0.12)


def test_a_set_metric_gets_the_error_of_the_mean_that_it_is():
    frame = table(*np.divmod(np.arange(1500), 5)).assign(y_true=0.0).rename(columns={"value": "p"})
    metric = gi.SetMetric(lambda y, p: float(np.mean(p - y)))
    own = gi.estimate(frame, metric=metric, y_pred="p", group=["a", "b"], n_resamples=0)
    assert own.std_error == pytest.approx(mean(frame, value="p", group=["a", "b"]).std_error, 0.05)


def test_time_counts_beside_groups(tmp_path):
    both = mean(FULL, group="a", time="b")
    alone = [mean(FULL, group="a").std_error, mean(FULL, time="b").std_error]
    assert (both.design, both.levels) == ("crossed", (30, 20))
    assert max(alone) < both.std_error < np.hypot(*alone)
    assert "test period" in both.estimand
    both.save(tmp_path / "panel.json")
    assert gi.load(tmp_path / "panel.json") == both


@pytest.mark.parametrize(
    ("roles", "outer"),
    [
        ({"group": "a", "time": np.arange(600)}, {"group": "a"}),
        ({"group": "a", "time": np.zeros(600)}, {"group": "a"}),
        ({"group": "a", "time": FULL.a // 3}, {"time": FULL.a // 3}),
        ({"group": np.zeros(600), "time": "b"}, {"time": "b"}),
        ({"group": "a", "time": FULL.b % 3}, {"group": ["a", "third"]}),
    ],
    ids=["times in groups", "one time", "groups in times", "one series", "three times"],
)
def test_a_design_reduces_to_the_factors_that_add_something(roles, outer):
    frame = FULL.assign(third=FULL.b % 3)
    own, expected = mean(frame, **roles), mean(frame, **outer)
    assert (own.design, own.interval) == (expected.design, expected.interval)


def test_groups_that_interleave_in_time_are_still_joined_by_it():
    drift = lfilter([1], [1, -0.95], np.random.default_rng(3).normal(size=600))
    roles = {"value": drift, "group": "b"}
    assert mean(FULL, **roles, time=np.arange(600)).std_error > 5 * mean(FULL, **roles).std_error


def test_what_differs_between_strata_is_held_fixed():
    roles = {"group": ["a", "b"], "strata": FULL.a % 3}
    plain, shifted = mean(FULL, **roles), mean(FULL, value=FULL.value + 50 * (FULL.a % 3), **roles)
    assert shifted.interval.high - shifted.point == pytest.approx(plain.interval.high - plain.point)


def test_slow_drift_is_covered():
    rng, design = np.random.default_rng(4), Serial(np.arange(2000))
    slow = lfilter([np.sqrt(1 - 0.99**2)], [1, -0.99], rng.normal(size=(400, 2500)))[:, 500:]
    values = np.sqrt(0.1) * slow + np.sqrt(0.9) * rng.normal(size=slow.shape)
    assert np.mean([abs(row.mean()) < half_width(spread_of(design, row)) for row in values]) >= 0.92
