"""Standard errors under each design, against statsmodels and direct computation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.signal import lfilter

import geinfer as gi
from geinfer.data.observations import Observations
from geinfer.estimators.risk import bind, sample_of
from geinfer.stats.designs.independent import Independent
from geinfer.stats.designs.serial import block_length
from geinfer.stats.metrics.registry import resolve_metric

RNG = np.random.default_rng(11)
GROUP = np.repeat(np.arange(12), RNG.integers(2, 30, 12))
VALUE = RNG.normal(size=12)[GROUP] + RNG.normal(size=len(GROUP))
WEIGHT = RNG.lognormal(size=len(GROUP))
ONES = np.ones(len(GROUP))


def mean(value=VALUE, **keywords):
    return gi.estimate(value=value, metric="mean", **keywords)


def sample_of_mean(value, **roles):
    data = Observations(n=len(value), value=value, **roles)
    return sample_of(bind(resolve_metric("mean"), data), data, 0)


def autoregression(n, rho, seed=0):
    return lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=n))


@pytest.mark.parametrize("weight", [None, WEIGHT])
def test_clusters_match_statsmodels(weight):
    model = sm.WLS(VALUE, ONES, weights=ONES if weight is None else weight)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": GROUP}, use_t=True)
    result = mean(group=GROUP, weight=weight)
    assert result.std_error == pytest.approx(fit.bse[0], rel=1e-12)
    assert (result.clt.low, result.clt.high) == pytest.approx(fit.conf_int()[0], rel=1e-9)
    assert (result.design, result.n_units, result.df) == ("clustered", 12, 11)
    assert result.effective_n < len(GROUP) / 2


def test_weights_match_statsmodels():
    fit = sm.WLS(VALUE, ONES, weights=WEIGHT).fit(cov_type="HC1")
    result = mean(weight=WEIGHT, independent=True)  # The rows are in order of their groups.
    assert result.std_error == pytest.approx(fit.bse[0], rel=1e-12)
    assert result.effective_n == pytest.approx(WEIGHT.sum() ** 2 / (WEIGHT**2).sum())


@pytest.mark.parametrize("metric", ["error", "auc", "mcc"])
def test_the_scale_of_the_weights_changes_nothing(metric):
    rows = {"y_true": (VALUE > 0) * 1, "y_prob": stats.norm.cdf(VALUE + np.log(WEIGHT))}
    small, large = (gi.estimate(metric=metric, weight=WEIGHT * k, **rows) for k in (1e-6, 1e6))
    assert (small.interval.low, small.interval.high) == pytest.approx(
        (large.interval.low, large.interval.high), rel=1e-9
    )


def test_the_robust_variance_is_the_cluster_jackknife_with_bell_mccaffrey_df():
    n, sizes = len(GROUP), np.bincount(GROUP)
    influence = np.bincount(GROUP, VALUE - VALUE.mean()) / n
    spread = Independent(np.array([12]), GROUP).spread(influence, sizes / n)
    left_out = np.array([VALUE[g != GROUP].mean() for g in range(12)])
    assert spread.robust_variance == pytest.approx(11 / 12 * ((left_out - VALUE.mean()) ** 2).sum())
    # Bell and McCaffrey's definition, by the eigenvalues of the estimator's quadratic form.
    columns = (np.eye(n) - 1 / n) @ (np.eye(12)[GROUP] / np.sqrt(1 - sizes / n))
    eigenvalues = np.linalg.eigvalsh(columns.T @ columns)
    assert spread.robust_df == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


def test_averaging_over_groups_is_the_t_test_of_their_means():
    means = np.bincount(GROUP, VALUE) / np.bincount(GROUP)
    result = mean(group=GROUP, average_over="groups")
    assert result.point == pytest.approx(means.mean())
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert (result.clt.low, result.clt.high) == pytest.approx(tuple(expected))
    assert "averaged over groups" in str(result)


def test_the_cluster_bootstrap_resamples_whole_groups():
    copied = mean(np.repeat(VALUE, 5), group=np.repeat(np.arange(len(VALUE)), 5))
    assert (copied.bootstrap.low, copied.bootstrap.high) == pytest.approx(
        (mean().clt.low, mean().clt.high), abs=0.25 * mean().std_error
    )


def test_strata_remove_the_variance_between_them_from_every_interval():
    strata = np.arange(len(VALUE)) % 3
    plain, shifted = mean(strata=strata), mean(VALUE + 100 * strata, strata=strata)
    shares = np.bincount(strata) / len(strata)
    errors = [stats.sem(VALUE[strata == each]) for each in range(3)]
    assert shifted.std_error == pytest.approx(np.linalg.norm(shares * errors))
    assert shifted.bootstrap.high - shifted.point == pytest.approx(
        plain.bootstrap.high - plain.point
    )


def test_groups_nest_in_strata():
    strata = GROUP % 2
    parts = [mean(VALUE[strata == each], group=GROUP[strata == each]) for each in (0, 1)]
    result = mean(group=GROUP, strata=strata, average_over="strata")
    assert result.std_error == pytest.approx(np.hypot(*(part.std_error for part in parts)) / 2)
    assert result.df == 10
    with pytest.raises(gi.InputError, match="more than one stratum"):
        mean(group=GROUP, strata=np.arange(len(GROUP)) % 2)


def test_a_stratum_of_one_row_leaves_no_interval():
    result = mean([1.5, 2, 3, 4], strata=list("aaab"))
    assert (result.interval, result.clt, result.bootstrap) == (None, None, None)
    assert "single row in 1 stratum" in result.notes[0]


def test_the_serial_error_approaches_the_long_run_one():
    n, rho = 20_000, 0.8
    result = mean(autoregression(n, rho), time=np.arange(n), n_resamples=500)
    long_run = 1 / (1 - rho) / np.sqrt(n)
    assert result.std_error == pytest.approx(long_run, rel=0.1)
    assert result.bootstrap.high - result.bootstrap.low == pytest.approx(3.92 * long_run, rel=0.15)
    assert result.df == 294


def test_the_cosine_estimator_follows_its_formula():
    n, df = 200, 13
    series = autoregression(n, 0.7)
    centred = series - series.mean()
    lag_one = centred[1:] @ centred[:-1] / (centred @ centred)
    rho = lag_one + (1 + 3 * lag_one) / n
    terms = [
        (2 / n)
        * (series @ np.cos(np.pi * j * (np.arange(n) + 0.5) / n)) ** 2
        * (1 + 2 * rho * (1 - np.cos(np.pi * j / n)) / (1 - rho) ** 2)
        for j in range(1, df + 1)
    ]
    result = mean(series, time=np.arange(n))
    assert result.std_error == pytest.approx(np.sqrt(np.mean(terms) / n))
    assert result.clt.high - result.point == pytest.approx(
        stats.t.ppf(0.975, df) * result.std_error
    )


def test_rows_may_be_unsorted_and_may_share_a_time():
    series, times = autoregression(100, 0.6), np.arange(100)
    order = np.random.default_rng(0).permutation(300)
    tripled = mean(np.repeat(series, 3)[order], time=np.repeat(times, 3)[order])
    single = mean(series, time=times)
    assert (tripled.n, tripled.n_units) == (300, 100)
    assert tripled.std_error == pytest.approx(single.std_error)
    assert tripled.bootstrap.low == pytest.approx(single.bootstrap.low)


@pytest.mark.parametrize("rho", [0.5, 0.8])
def test_the_block_length_is_near_the_optimum_for_an_autoregression(rho):
    optimum = (1.5 * 50_000 * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    assert block_length(autoregression(50_000, rho)) == pytest.approx(optimum, rel=0.25)


@pytest.mark.parametrize("weight", [[1, -1, 1], [0, 0, 0]])
def test_negative_or_all_zero_weights_are_errors(weight):
    with pytest.raises(gi.InputError, match="weight"):
        mean([1.0, 2, 3], weight=weight)


@pytest.mark.parametrize(
    "weight",
    [0.5 ** (np.arange(500)[::-1] / 10), 1.0 * (np.arange(500) >= 470)],
    ids=["recency", "one spell"],
)
def test_a_series_whose_weight_lies_in_a_short_spell_is_covered(weight):
    series = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(300, 500)))
    found = [mean(values, time=np.arange(500), weight=weight) for values in series]
    assert np.mean([0 in each.interval for each in found]) >= 0.92
    # That interval also allows for an unseen extreme. The variance alone must not be too large.
    samples = [sample_of_mean(values, time=np.arange(500), weight=weight) for values in series]
    scores = [abs(each.point) / each.spread.robust_variance**0.5 for each in samples]
    limits = [stats.t.ppf(0.975, each.spread.robust_df) for each in samples]
    assert np.mean(np.less(scores, limits)) <= 0.995


def test_nearly_equal_weights_change_a_series_interval_little():
    time = np.arange(len(VALUE))
    weighted = mean(time=time, weight=1 + 1e-9 * WEIGHT).interval
    assert tuple(weighted) == pytest.approx(tuple(mean(time=time).interval), rel=1e-6)


def test_strata_that_are_stretches_of_time_do_not_shrink_the_error():
    time, series = np.arange(720), np.random.default_rng(0).normal(size=(100, 720))
    variances = [mean(values, time=time, strata=time // 60).std_error ** 2 for values in series]
    assert np.mean(variances) == pytest.approx(1 / 720, rel=0.1)
    weekly = mean(series[0], time=time, strata=time // 7)
    assert weekly.interval is None
    assert "stretches of time" in weekly.notes[0]


@pytest.mark.parametrize("metric", ["balanced_accuracy", "recall_macro"])
def test_a_class_in_few_groups_has_few_degrees_of_freedom(metric):
    group = np.repeat(np.arange(200), 10)
    y = 1 * (group < 3)
    flipped = np.random.default_rng(0).random(2000) < 0.2
    result = gi.estimate(y_true=y, y_pred=y ^ flipped, metric=metric, group=group, n_resamples=0)
    assert any(note.startswith("Few groups") for note in result.notes)


def test_balanced_accuracy_is_covered_when_a_class_comes_in_one_spell():
    time = np.arange(600)
    y = 1 * ((time > 300) & (time <= 330))
    noise = lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=(200, 650)))[:, 50:]
    options = {"metric": "balanced_accuracy", "time": time, "n_resamples": 0}
    found = [gi.estimate(y_true=y, y_pred=1 * (1.2 * y + each > 0.6), **options) for each in noise]
    assert np.mean([stats.norm.cdf(0.6) in each.interval for each in found]) >= 0.92


def test_one_stray_prediction_barely_moves_the_interval_of_a_correlation():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5000)
    called = y ^ (rng.random(5000) < 0.1)
    options = {"y_true": y, "metric": "mcc", "time": np.arange(5000), "n_resamples": 0}
    usual = gi.estimate(y_pred=called, **options).interval
    stray = gi.estimate(y_pred=np.append(2, called[1:]), **options).interval
    assert tuple(stray) == pytest.approx(tuple(usual), abs=0.002)
