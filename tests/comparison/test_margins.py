"""Equivalence and non-inferiority must be earned."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

N = 400
ROWS = np.arange(N)


def test_leaked_rows_show_nothing():
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 4)), columns=list("abcd"))
    y = ROWS % 2
    models = {"old": np.where(ROWS < 20, 1 - y, y), "new": y}
    keywords = {"metric": "error", "margin": 0.1, "n_resamples": 0}
    clean = gi.compare(models, y, **keywords)
    pair = clean.pair("new", "old")
    assert all([clean, pair.significant, pair.non_inferior, pair.equivalent])

    with pytest.warns(gi.LeakageWarning):
        leaky = gi.compare(models, y, train=features, test=features, **keywords)
    pair = leaky.pair("new", "old")
    assert not any([leaky, pair.significant, pair.non_inferior, pair.equivalent])
    assert "leak" in str(pair)
    for pilot in (leaky, pair, leaky.estimates["old"]):
        with pytest.raises(gi.InputError, match="test rows leak"):
            gi.sample_size(width=0.01, pilot=pilot)


def test_an_unbounded_loss_that_seldom_differs_shows_no_equivalence():
    old = np.random.default_rng(0).exponential(size=N)
    models = {"old": old, "new": old + 0.5 * (ROWS < 3)}
    keywords = {"metric": "mean", "higher_is_better": False, "margin": 1, "n_resamples": 0}
    pair = gi.compare(models, **keywords).pair("new", "old")
    assert (pair.equivalent, pair.non_inferior) == (False, False)
    assert gi.compare(models, interval_method="cautious", **keywords).pair("new", "old").equivalent


@pytest.mark.parametrize(("margin", "shown"), [(0.05, False), (0.25, True)])
def test_twenty_groups_cannot_rule_out_one_in_twenty_failing_whole(margin, shown):
    old = 1.0 * (ROWS % 10 == 5)
    models = {"old": old, "new": old + np.isin(ROWS, (0, 20))}
    result = gi.compare(models, metric="mean", group=ROWS // 20, margin=margin, n_resamples=0)
    assert result.pair("new", "old").equivalent is shown


def test_a_plan_does_not_ignore_the_power_asked_for():
    with pytest.raises(gi.InputError, match="give only one"):
        gi.sample_size(below=0.01, rate=0.005, errors=1, power=0.9)
