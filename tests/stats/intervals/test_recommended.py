"""The recommended intervals, against peers and their formulas written out directly."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from statsmodels.stats.proportion import proportion_confint

import geinfer as gi

RNG = np.random.default_rng(2)
SKEWED = RNG.exponential(size=40) ** 2


def ends(interval):
    return interval.low, interval.high


def errors(count, n, **keywords):
    return gi.estimate(
        y_true=(np.arange(n) < count) * 1, y_pred=np.zeros(n, int), metric="error", **keywords
    )


@pytest.mark.parametrize(
    ("count", "n"), [(0, 1), (1, 1), (0, 40), (1, 20), (7, 20), (20, 20), (706, 10000)]
)
@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
def test_counts_get_clopper_pearson(count, n, level):
    result = errors(count, n, confidence_level=level, n_resamples=0)
    assert ends(result.interval) == pytest.approx(
        proportion_confint(count, n, 1 - level, "beta"), abs=1e-12
    )


def test_one_sided_bounds_put_the_whole_risk_on_one_side():
    low, high = proportion_confint(7, 50, 0.1, "beta")
    assert ends(errors(7, 50, alternative="less").interval) == pytest.approx((0, high))
    assert ends(errors(7, 50, alternative="greater").interval) == pytest.approx((low, 1))
    upper = gi.estimate(value=SKEWED, metric="mean", alternative="less")
    assert ends(upper.clt) == pytest.approx(
        (-np.inf, SKEWED.mean() + 1.6448536 * stats.sem(SKEWED))
    )
    assert upper.bootstrap.low == -np.inf


def test_rates_and_f1_are_counts_in_their_own_denominators():
    cells = {(1, 1): 12, (0, 1): 3, (1, 0): 5, (0, 0): 30}
    labels, predictions = np.repeat(list(cells), list(cells.values()), axis=0).T
    counts = {
        "precision": (12, 15),
        "recall": (12, 17),
        "specificity": (30, 33),
        "npv": (30, 35),
        "f1": (12, 20),
    }
    for metric, (count, n) in counts.items():
        expected = np.array(proportion_confint(count, n, method="beta"))
        if metric == "f1":
            expected = 2 * expected / (1 + expected)
        result = gi.estimate(y_true=labels, y_pred=predictions, metric=metric)
        assert ends(result.interval) == pytest.approx(expected)


def test_a_bounded_loss_gets_a_beta_with_a_pseudo_row():
    scaled, expected = RNG.beta(0.5, 3, 25), []
    for extra, level in ((0, 0.025), (1, 0.975)):
        padded = np.append(scaled, extra)
        size = padded.mean() * (1 - padded.mean()) * 27 / padded.var() - 1
        expected.append(
            2 + 8 * stats.beta.ppf(level, padded.mean() * size, (1 - padded.mean()) * size)
        )
    result = gi.estimate(value=2 + 8 * scaled, metric="mean", bounds=(2, 10))
    assert ends(result.interval) == pytest.approx(expected)


def test_rmse_is_the_root_of_the_mse_interval():
    rows = {"y_true": SKEWED, "y_pred": np.zeros(40)}
    squared, rooted = (gi.estimate(metric=metric, **rows) for metric in ("mse", "rmse"))
    assert ends(rooted.interval) == pytest.approx(np.sqrt(ends(squared.interval)))


def test_auc_and_delongs_error_match_proc(oracle):
    scores = pd.read_csv(oracle / "auc.csv")
    expected = pd.read_csv(oracle / "auc_expected.csv", index_col="quantity")
    for model in "ab":
        result = gi.estimate(scores, metric="auc", y_score=model)
        assert result.point == pytest.approx(expected.point[model], abs=1e-12)
        assert result.std_error == pytest.approx(expected.std_error[model], abs=1e-12)
        reach = 1.959964 * result.std_error / (result.point * (1 - result.point))
        low, high = special.expit(special.logit(result.point) + np.array([-reach, reach]))
        assert low - 0.02 < result.interval.low <= low + 1e-7
        assert high - 1e-7 <= result.interval.high < high + 0.02


def test_a_perfect_auc_gets_newcombes_lower_end():
    def excess(t):
        variance = t * (1 - t) * (1 + 9 * ((1 - t) / (2 - t) + t / (1 + t))) / 100
        return (1 - t) ** 2 - 1.959964**2 * variance

    result = gi.estimate(y_true=[0] * 10 + [1] * 10, y_score=np.arange(20), metric="auc")
    assert ends(result.interval) == pytest.approx((optimize.brentq(excess, 0.5, 0.999), 1))
    assert (result.point, result.clt, result.bootstrap) == (1, None, None)


def test_a_tiny_perfect_stratum_keeps_a_macro_average_uncertain():
    strata = np.repeat([0, 1], [900, 10])
    result = errors(90, 910, strata=strata, average_over="strata")
    from_the_small_stratum = (0.1 + proportion_confint(0, 10, method="beta")[1]) / 2
    assert result.clt.high < 0.07 < from_the_small_stratum <= result.interval.high < 0.25


def test_a_function_too_biased_for_bca_is_still_widened_for_its_bias():
    rng, strata = np.random.default_rng(0), np.arange(500) // 10
    fitted = rng.normal(size=500)
    explained = gi.SetMetric(lambda y, p: 1 - np.mean((y - p) ** 2) / y.var())
    rows = {"y_true": fitted + rng.normal(size=500), "y_pred": fitted, "strata": strata}
    result = gi.estimate(**rows, metric=explained, average_over="strata", n_resamples=50)
    assert result.bootstrap is None
    assert 0.5 in result.interval
