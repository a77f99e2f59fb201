"""The unseen extreme unit, against its definition solved numerically."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import r2_score

import geinfer as gi

RNG = np.random.default_rng(2)
SKEWED = RNG.exponential(size=40) ** 2
FITTED = RNG.normal(size=60)
LABELS = FITTED + RNG.normal(size=60) / 2
Z = stats.norm.ppf(0.975)


def hill(values):
    top = np.sort(values - values.min())[-int(len(values) ** 0.5) - 1 :]
    return min(np.log(top[1:] / top[0]).mean(), 1)


def step(values, tail_of=None):
    largest = (values.max() - values.mean()) / len(values)
    heaviness = hill(values if tail_of is None else tail_of)
    return largest * (0.75 + 12 * heaviness**2 * min(largest / stats.sem(values), 1) ** 2)


def gap(values, step):
    plain = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return optimize.brentq(lambda d: d**2 - plain**2 - Z**2 * step * d, plain, 1e6)


def interval(**keywords):
    return tuple(gi.estimate(**{"metric": "mean", "n_resamples": 0} | keywords).interval)


def with_train(labels, metric="mse", **keywords):
    test = pd.DataFrame({"y_true": LABELS, "y_pred": FITTED})
    train = pd.DataFrame({"y_true": labels})
    return gi.estimate(test, metric=metric, train=train, n_resamples=0, **keywords)


@pytest.mark.parametrize("values", [SKEWED, -SKEWED, FITTED, np.linspace(2, 3, 30)])
def test_each_end_allows_for_a_unit_beyond_its_tail(values):
    down, up = (gap(values, step(side * values)) for side in (-1, 1))
    assert interval(value=values) == pytest.approx((values.mean() - down, values.mean() + up))


def test_rare_values_among_ties_count_as_the_heaviest_tail():
    tied = np.append(np.zeros(97), [2, 3, 5])
    nearly = tied + np.linspace(0, 1e-9, 100)
    assert interval(value=tied)[1] == pytest.approx(interval(value=nearly)[1])


def test_rows_without_weight_play_no_part():
    padded = interval(value=np.append(SKEWED, 1e6), weight=np.append(np.ones(40), 0))
    assert padded == pytest.approx(interval(value=SKEWED), rel=1e-3)


def test_equal_groups_count_as_their_means():
    means = SKEWED.reshape(20, 2).mean(axis=1)
    assert interval(value=SKEWED, group=np.arange(40) // 2) == pytest.approx(interval(value=means))


@pytest.mark.parametrize("offset", [0, 1e8])
def test_r2_takes_its_tail_from_the_squared_residuals(offset):
    left = np.log([1 - r2_score(np.delete(LABELS, i), np.delete(FITTED, i)) for i in range(60)])
    unexplained = 1 - r2_score(LABELS, FITTED)
    pseudo = -59 * left
    most = 1 + gap(pseudo, step(pseudo, (LABELS - FITTED) ** 2))
    least = 1 / (1 + gap(pseudo, step(-pseudo)))
    found = interval(y_true=LABELS + offset, y_pred=FITTED + offset, metric="r2")
    assert found == pytest.approx((1 - unexplained * most, 1 - unexplained * least), abs=1e-3)


@pytest.mark.parametrize(("metric", "power", "outlier"), [("mse", 2, 120), ("mae", 1, 11)])
def test_the_cautious_interval_survives_a_residual_eleven_times_the_usual(metric, power, outlier):
    rows, losses = {"y_true": LABELS, "y_pred": FITTED}, np.abs(LABELS - FITTED) ** power
    assumed = outlier * np.abs(losses - losses.mean()).mean() / 60
    expected = interval(metric=metric, **rows)[0], losses.mean() + gap(losses, assumed)
    assert interval(metric=metric, interval_method="cautious", **rows) == pytest.approx(expected)


def test_copies_of_each_row_make_the_cautious_interval_no_surer():
    cautious = {"interval_method": "cautious"}
    copied = interval(value=SKEWED.repeat(5), group=np.arange(200) // 5, **cautious)
    assert copied == pytest.approx(interval(value=SKEWED, **cautious), rel=0.03)


def test_a_bounded_loss_is_cautious_already():
    rows = {"value": SKEWED, "bounds": (0, 100)}
    assert interval(interval_method="cautious", **rows) == interval(**rows)


@pytest.mark.parametrize(("label", "prediction"), [(40, FITTED.max()), (-40, FITTED.min())])
def test_a_training_label_shows_how_large_a_loss_can_be_and_is_named(label, prediction):
    labels, losses = np.array([0.1, np.nan, label, 0.3]), (LABELS - FITTED) ** 2
    high = losses.mean() + gap(losses, ((label - prediction) ** 2 - losses.mean()) / 61)
    result = with_train(labels)
    assert result.interval.high == pytest.approx(high)
    assert any(f"like {label}," in note and "row 2," in note for note in result.notes)
    assert with_train(labels, "rmse").interval.high == pytest.approx(high**0.5)
    own = gi.RowMetric(lambda y, p: (y - p) ** 2)
    assert with_train(labels, own).interval.high == pytest.approx(high)
    assert with_train(labels, "r2").interval.low < with_train(labels[:2], "r2").interval.low - 1


def test_ordinary_training_labels_change_nothing():
    result = with_train(np.linspace(-2, 2, 50))
    assert tuple(result.interval) == interval(y_true=LABELS, y_pred=FITTED, metric="mse")
    assert not any("training label" in note for note in result.notes)


def test_only_enough_training_labels_replace_the_assumed_outlier():
    few, many = (
        with_train(np.linspace(-3, 3, count), interval_method="cautious").interval.high
        for count in (499, 500)
    )
    rows = {"y_true": LABELS, "y_pred": FITTED, "metric": "mse"}
    assert few == interval(interval_method="cautious", **rows)[1]
    assert many < 0.5 * few


def test_labels_that_could_hide_an_outlier_do_not_replace_it():
    rows = {"y_true": LABELS + 30 * FITTED, "y_pred": 31 * FITTED}
    train = pd.DataFrame({"y_true": np.linspace(rows["y_pred"].min(), rows["y_pred"].max(), 900)})
    cautious = {"metric": "mse", "interval_method": "cautious", "n_resamples": 0}
    found = gi.estimate(pd.DataFrame(rows), train=train, **cautious).interval
    assert found.high == pytest.approx(interval(**rows, **cautious)[1])


def test_losses_with_a_long_tail_are_covered():
    draws = np.random.default_rng(0).lognormal(0, 1.5, (300, 50))
    ends = np.array([interval(value=draw) for draw in draws])
    assert np.mean((ends[:, 0] < np.exp(1.125)) & (np.exp(1.125) < ends[:, 1])) > 0.93
