import numpy as np
import pytest
from scipy import stats

import geinfer as gi

SKEWED = np.random.default_rng(4).exponential(size=50)


def bootstrap(**keywords):
    found = gi.estimate(value=SKEWED, metric="mean", n_resamples=100_000, **keywords).bootstrap
    return found.low, found.high


@pytest.mark.parametrize("method", ["bca", "percentile", "basic"])
def test_the_interval_matches_scipy(method):
    peer = stats.bootstrap((SKEWED,), np.mean, method=method, n_resamples=100_000, random_state=0)
    assert bootstrap(bootstrap_method=method) == pytest.approx(
        tuple(peer.confidence_interval), abs=0.05 * stats.sem(SKEWED)
    )


def test_the_studentized_interval_matches_a_direct_one():
    draws = np.random.default_rng(0).choice(SKEWED, (100_000, 50))
    pivots = (draws.mean(axis=1) - SKEWED.mean()) / stats.sem(draws, axis=1)
    expected = SKEWED.mean() - stats.sem(SKEWED) * np.quantile(pivots, [0.975, 0.025])
    found = gi.estimate(
        value=SKEWED, metric="mean", n_resamples=6_000, bootstrap_method="studentized"
    )
    assert (found.bootstrap.low, found.bootstrap.high) == pytest.approx(
        expected, abs=0.12 * stats.sem(SKEWED)
    )


def test_the_bootstrap_of_a_count_is_binomial():
    values = np.arange(1000) < 300
    found = gi.estimate(
        value=values * 1.0, metric="mean", bootstrap_method="percentile", n_resamples=20_000
    )
    expected = stats.binom.ppf([0.025, 0.975], 1000, 0.3) / 1000
    assert (found.bootstrap.low, found.bootstrap.high) == pytest.approx(expected, abs=0.0011)


def test_the_seed_decides_the_draws():
    first, again, other = (
        gi.estimate(value=SKEWED, metric="mean", seed=seed) for seed in (1, 1, 2)
    )
    assert first == again
    assert first.bootstrap != other.bootstrap
    assert first.interval == other.interval


@pytest.mark.parametrize("metric", ["auc", "average_precision", "recall", "balanced_accuracy"])
def test_replicates_that_lose_a_class_are_counted(metric):
    labels = (np.arange(30) < 2) * 1
    chances = np.append([0.8, 0.3], np.linspace(0.05, 0.6, 28))
    result = gi.estimate(y_true=labels, y_prob=chances, metric=metric)
    assert result.n_resamples_undefined / 2000 == pytest.approx((28 / 30) ** 30, abs=0.025)
    assert any("lost a class" in note for note in result.notes)


def test_strata_keep_every_class_in_every_replicate():
    labels = (np.arange(30) < 2) * 1
    scores = np.append([0.8, 0.3], np.linspace(0.05, 0.6, 28))
    result = gi.estimate(y_true=labels, y_score=scores, metric="auc", strata=labels)
    assert (result.n_resamples, result.n_resamples_undefined) == (2000, 0)


def test_no_resamples_means_no_bootstrap_and_few_get_a_note():
    assert gi.estimate(value=SKEWED, metric="mean", n_resamples=0).bootstrap is None
    assert any(
        "too few" in note for note in gi.estimate(value=SKEWED, metric="mean", n_resamples=50).notes
    )
