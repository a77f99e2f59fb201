"""Recipes whose seeds are their own, against Welch's test."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import geinfer as gi


def runs(effects, first_label=0, noise=0.0):
    seed, item = np.divmod(np.arange(50 * len(effects)), 50)
    value = np.sin(item) + np.array(effects)[seed] + noise * np.cos(item * (seed + 2.0))
    return pd.DataFrame({"item": item, "seed": seed + first_label, "value": value})


def compared(first, second, group=("item", "seed")):
    options = {"metric": "mean", "higher_is_better": True, "n_resamples": 0}
    return gi.compare({"a": first, "b": second}, group=list(group), **options)


def test_shared_items_cancel_and_unequal_seeds_give_welchs_error():
    first, second = [0.1, 0.5, 0.2, 0.9, 0.4], [0.3, -0.2, 0.0]
    (pair,) = compared(runs(first), runs(second, 10)).pairs
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert pair.point / pair.std_error == pytest.approx(welch.statistic)
    assert pair.p_value >= 0.9 * welch.pvalue


def test_the_labels_of_seeds_mean_nothing_across_recipes():
    first, second = runs([0.1, 0.5, 0.2], noise=1), runs([0.3, -0.2, 0.0], noise=0.5)
    plain = compared(first, second).pairs[0]
    assert compared(first, second.assign(seed=2 - second.seed)).pairs[0].p_value == pytest.approx(
        plain.p_value
    )


def test_a_recipe_that_lacks_items_is_refused():
    with pytest.raises(gi.InputError, match="different rows"):
        compared(runs([0.1, 0.5, 0.2]), runs([0.3, 0.1]).query("item > 3"))


def test_seeds_in_the_id_are_not_taken_for_more_items():
    models = {"a": runs([0.1, 0.5, 0.2], noise=1), "b": runs([0.3, -0.2, 0.0], noise=0.5)}
    found = gi.compare(models, metric="mean", id=["item", "seed"], n_resamples=0)
    assert found.pairs[0].p_value == compared(*models.values()).pairs[0].p_value


@pytest.mark.parametrize(
    "roles", [{}, {"group": "item"}, {"group": "item", "id": ["item", "seed"]}]
)
def test_seeds_that_no_role_names_are_allowed_for(roles):
    first, second = runs([0.1, 0.5, 0.2], noise=1), runs([0.3, -0.2], 7, noise=0.5)
    options = {"metric": "mean", "n_resamples": 0}
    declared = compared(first, second)
    found = gi.compare({"a": first, "b": second}, **options, **roles)
    assert found.pairs[0].interval == declared.pairs[0].interval
    own, crossed = gi.estimate(first, **options, **roles).interval, declared.estimates["a"].interval
    assert (own.low, own.high) == pytest.approx((crossed.low, crossed.high))


def test_seeds_count_for_nothing_if_vouched_for_or_not_crossed_with_the_items():
    frame, options = runs([0.1, 0.5, 0.2], noise=1), {"metric": "mean", "group": "item"}
    plain = gi.estimate(frame.drop(columns="seed"), **options).interval
    assert gi.estimate(frame, independent=True, **options).interval == plain
    assert gi.estimate(frame.assign(seed=frame.item % 2), **options).interval == plain
    assert gi.estimate(frame.assign(seed=frame.index), **options).interval == plain


def test_runs_are_not_pooled_as_samples_unless_vouched_for():
    models = {"a": runs([0.1, 0.5, 0.3], noise=1), "b": runs([0.2])}
    with pytest.raises(gi.InputError, match="several runs"):
        gi.compare(models, metric="mean", group="item")
    pooled = gi.compare(models, metric="mean", group="item", independent=True, n_resamples=0)
    assert pooled.pairs[0].point == pytest.approx(
        models["a"].value.mean() - models["b"].value.mean()
    )
