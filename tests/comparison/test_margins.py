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


@pytest.mark.parametrize(("margin", "shown"), [(0.009, False), (0.03, True)])
def test_a_loss_that_seldom_differs_is_bounded_as_a_rare_count_is(margin, shown):
    """Three rows of 400 differ by 0.5, so Poisson's upper bound on the difference is 0.011."""
    old = np.random.default_rng(0).uniform(size=N)
    models = {"old": old, "new": old + 0.5 * np.isin(ROWS, (0, 100, 200))}
    result = gi.compare(models, metric="mean", margin=margin, n_resamples=0)
    assert result.pair("new", "old").equivalent is shown


def test_rare_large_errors_seldom_make_a_worse_model_look_no_worse():
    rng, shown = np.random.default_rng(0), []
    for _ in range(100):
        x = rng.lognormal(size=100)
        y = x + x * rng.normal(size=100)
        gap = 0.25 * np.exp(2)
        models = {"old": x, "new": 0.5 * x}
        result = gi.compare(models, y, metric="mse", margin=gap, n_resamples=0)
        shown.append(result.pair("new", "old").non_inferior)
    assert np.mean(shown) <= 0.05


@pytest.mark.parametrize(("margin", "shown"), [(0.05, False), (0.25, True)])
@pytest.mark.parametrize("differing", [(0, 20), range(0, N, 20)[:12]])
def test_twenty_groups_cannot_rule_out_one_in_twenty_failing_whole(margin, shown, differing):
    old = 1.0 * (ROWS % 10 == 5)
    models = {"old": old, "new": old + np.isin(ROWS, differing)}
    result = gi.compare(models, metric="mean", group=ROWS // 20, margin=margin, n_resamples=0)
    assert result.pair("new", "old").equivalent is shown


def test_a_pair_allows_for_dependence_that_was_not_declared():
    rng, question = np.random.default_rng(0), ROWS % 40
    gaps = rng.normal(size=40)[question] + rng.normal(size=N) / 3
    frame = pd.DataFrame({"question_id": question, "a": gaps, "b": rng.normal(size=N) / 3})

    def pair(**keywords):
        return gi.compare(frame, metric="mean", n_resamples=0, **keywords).pair("a", "b")

    found, told, untold = pair(), pair(group="question_id"), pair(independent=True)
    assert tuple(found.interval) == pytest.approx(tuple(told.interval))
    assert found.std_error == untold.std_error < told.std_error / 2
    assert (found.undeclared, untold.undeclared) == (("column 'question_id'",), ())
    with pytest.raises(gi.InputError, match="group= or time="):
        gi.sample_size(difference=0.1, pilot=found)


def test_a_pair_allows_for_both_of_two_crossed_units():
    rng, item, seed = np.random.default_rng(0), ROWS // 8, ROWS % 8
    gaps = rng.normal(size=8)[seed] + rng.normal(size=N) / 3
    frame = pd.DataFrame({"i": item, "s": seed, "a": gaps, "b": rng.normal(size=N) / 3})
    pair = gi.compare(frame, metric="mean", group=["i", "s"], n_resamples=0).pair("a", "b")
    by_seed = (frame["a"] - frame["b"]).groupby(seed).mean()
    assert pair.design == "crossed"
    assert pair.std_error == pytest.approx(by_seed.sem(), rel=0.05)


def test_a_plan_does_not_ignore_the_power_asked_for():
    with pytest.raises(gi.InputError, match="give only one"):
        gi.sample_size(below=0.01, rate=0.005, errors=1, power=0.9)
