"""Bounded means under groups, against exact cases and the draws that define the bound."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

import geinfer as gi


def interval(errors, sizes, **keywords):
    group = np.repeat(np.arange(len(sizes)), sizes)
    wrong = np.concatenate([np.arange(n) < k for k, n in zip(errors, sizes, strict=True)]) * 1.0
    return gi.estimate(value=wrong, group=group, metric="mean", n_resamples=0, **keywords).interval


@pytest.mark.parametrize("failed", [0, 1, 6, 20])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
def test_groups_that_pass_or_fail_whole_count_as_single_rows(failed, level):
    found = interval(10 * (np.arange(20) < failed), [10] * 20, confidence_level=level)
    expected = proportion_confint(failed, 20, 1 - level, "beta")
    assert tuple(found) == pytest.approx(expected, abs=0.002)


def test_the_ends_are_quantiles_of_the_bayesian_bootstrap():
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 80, 15)
    errors = rng.binomial(sizes, rng.beta(1, 4, 15))
    shares = sizes / sizes.sum()
    draws = rng.exponential(size=(200_000, 16)) * np.append(shares, shares @ shares)
    low, high = (draws @ np.append(errors / sizes, end) / draws.sum(axis=1) for end in (0, 1))
    expected = np.quantile(low, 0.025), np.quantile(high, 0.975)
    assert tuple(interval(errors, sizes)) == pytest.approx(expected, abs=0.002)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(1, 300)), min_size=2, max_size=30),
    st.sampled_from([0.8, 0.95, 0.99]),
)
def test_one_more_error_never_gives_a_better_bound(groups, level):
    errors, right = np.array(groups).T
    before = interval(errors, errors + right, confidence_level=level)
    after = interval(errors + (np.arange(len(errors)) == 0), errors + right, confidence_level=level)
    assert after.high >= before.high - 1e-9
    assert after.low >= before.low - 1e-9


def test_groups_that_fail_whole_seldom_fool_the_bound():
    rng, sizes = np.random.default_rng(0), [20] * 50
    drawn = np.where(rng.random((200, 50)) < 0.03, 20, rng.binomial(20, 0.02, (200, 50)))
    bounds = np.array([interval(errors, sizes, alternative="less").high for errors in drawn])
    assert np.mean(bounds < 0.03 + 0.97 * 0.02) <= 0.05


def test_a_set_metric_allows_for_a_whole_group_too():
    labels = np.arange(1000) % 2
    rows = {"y_true": labels, "y_pred": labels ^ (np.arange(1000) % 49 == 0)}
    found = gi.estimate(**rows, group=np.arange(1000) // 20, metric="balanced_accuracy").interval
    assert found.low < 0.98 - 0.05


def test_crossed_groups_allow_for_an_item_that_fails_under_every_seed():
    item, seed = np.divmod(np.arange(1000), 20)
    rows = {"value": (np.arange(1000) == 7) * 1.0, "item": item, "seed": seed}
    found = gi.estimate(pd.DataFrame(rows), group=["item", "seed"], metric="mean", n_resamples=0)
    assert found.interval.high >= proportion_confint(0, 50, method="beta")[1]


@pytest.mark.parametrize("spread", [0, 1])
def test_many_groups_are_hardly_wider_than_the_textbook_says(spread):
    rng = np.random.default_rng(0)
    sizes = np.ceil(10 * rng.lognormal(0, spread, 800)).astype(int)
    group = np.repeat(np.arange(800), sizes)
    right = rng.random(len(group)) < rng.beta(7, 3, 800)[group]
    result = gi.estimate(value=right * 1.0, group=group, metric="mean", n_resamples=0)
    assert np.ptp(tuple(result.interval)) < 1.2 * np.ptp(tuple(result.clt))
