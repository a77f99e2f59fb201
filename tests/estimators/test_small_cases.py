"""Tiny inputs that other tools get wrong, each with its right answer."""

import itertools

import numpy as np
import pandas as pd
import pytest

import geinfer as gi


def ends(interval):
    return interval.low, interval.high


def marked(right, **keywords):
    right = np.asarray(right)
    return gi.estimate(y_true=np.ones(len(right), int), y_pred=right, metric="accuracy", **keywords)


def test_probabilities_are_matched_to_classes_by_name():
    frame = pd.DataFrame(
        [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.3, 0.5]], columns=["low", "mid", "high"]
    )
    for order in itertools.permutations(frame):
        predictions = frame[list(order)].add_prefix("y_prob_").assign(y_true=["low", "mid", "high"])
        assert gi.estimate(predictions, metric="log_loss").point == pytest.approx(0.5202, abs=5e-5)


def test_no_errors_in_forty():
    rows = {"y_true": [0, 1] * 20, "y_pred": [0, 1] * 20, "metric": "error"}
    result = gi.estimate(**rows)
    assert ends(result.interval) == pytest.approx((0, 0.0881), abs=5e-5)
    assert (result.clt, result.bootstrap) == (None, None)
    assert sum("zero width" in note for note in result.notes) >= 1
    assert gi.estimate(**rows, alternative="less").interval.high == pytest.approx(0.0722, abs=5e-5)


def test_a_million_rows_are_not_resampled_one_by_one(monkeypatch):
    monkeypatch.delattr("geinfer.stats.designs.independent.Independent.draws")
    result = marked((np.arange(1_000_000) < 50_000) * 1)
    for interval in (result.interval, result.bootstrap):
        assert ends(interval) == pytest.approx((0.0496, 0.0504), abs=6e-5)


def test_a_small_auc_stays_inside_its_range():
    scores = [0.1, 0.2, 0.3, 0.4, 0.6, 0.5, 0.7, 0.8, 0.9, 0.95]
    result = gi.estimate(y_true=[0] * 5 + [1] * 5, y_score=scores, metric="auc")
    assert (result.point, result.std_error) == pytest.approx((0.96, 0.0566), abs=5e-5)
    assert 0 < result.interval.low < result.interval.high < 1
    assert result.clt.high == 1


def test_reversed_scores_are_noted_and_not_flipped():
    result = gi.estimate(
        y_true=[0, 0, 0, 1, 1, 1], y_score=[0.9, 0.7, 0.4, 0.5, 0.2, 0.1], metric="auc"
    )
    assert result.point == pytest.approx(1 / 9)
    assert any("reversed" in note for note in result.notes)


def test_the_positive_class_is_shown():
    result = gi.estimate(
        y_true=["no", "no", "yes", "yes"], y_prob=[0.1, 0.3, 0.6, 0.8], metric="auc"
    )
    assert (result.point, result.positive) == (1, "yes")
    assert "positive class" in str(result)


def test_a_zero_probability_is_infinite_unless_clipped():
    rows = {"y_true": [1, 1, 0, 0], "y_prob": [0.0, 0.5, 0.5, 1.0]}
    with pytest.raises(gi.NotEstimableError, match=r"infinite.* 2 rows"):
        gi.estimate(metric="log_loss", **rows)
    clipped = gi.estimate(metric=gi.LogLoss(clip=1e-6), **rows)
    assert clipped.point == pytest.approx((np.log(1e6) + np.log(2)) / 2)
    assert clipped.metric == "log_loss(clip=1e-06)"
    assert any("changed 2 rows" in note for note in clipped.notes)


@pytest.mark.parametrize("design", [{}, {"group": np.arange(500) // 5}, {"time": np.arange(500)}])
def test_an_offset_leaves_the_spread_alone(design):
    noise = np.random.default_rng(0).normal(size=500)
    plain, offset = (gi.estimate(value=noise + each, metric="mean", **design) for each in (0, 1e9))
    assert offset.std_error == pytest.approx(plain.std_error, rel=1e-6)
    assert np.subtract(ends(offset.bootstrap), 1e9) == pytest.approx(
        ends(plain.bootstrap), abs=1e-3
    )


def test_a_single_row():
    unbounded = gi.estimate(y_true=[3.0], y_pred=[1.0], metric="mse")
    assert (unbounded.point, unbounded.interval, unbounded.std_error) == (4, None, None)
    assert "single row" in unbounded.notes[0]
    assert ends(marked([1]).interval) == pytest.approx((0.025, 1))


def test_equal_losses_give_no_interval_of_zero_width():
    result = gi.estimate(value=np.full(30, 0.1), metric="mean")
    assert (result.point, result.std_error) == (0.1, 0)
    assert (result.interval, result.clt, result.bootstrap) == (None, None, None)
    assert 0.1 in gi.estimate(value=np.full(30, 0.1), metric="mean", bounds=(0, 1)).interval


def test_unscored_rows():
    predictions = pd.array([1] * 12 + [0] * 3 + [None] * 5, dtype="Int64")
    frame = pd.DataFrame({"y_true": 1, "y_pred": predictions})
    with pytest.raises(gi.InputError, match="5"):
        gi.estimate(frame, metric="accuracy")
    dropped = gi.estimate(frame, metric="accuracy", missing="drop")
    assert (dropped.point, dropped.n, dropped.rows.dropped) == (pytest.approx(0.8), 15, 5)
    assert any("complete-case" in note for note in dropped.notes)
    assert gi.estimate(frame, metric="accuracy", missing="worst").point == pytest.approx(0.6)
    assert gi.estimate(frame, metric="error", missing="worst").point == pytest.approx(0.4)
    for metric in ("mse", "f1"):
        with pytest.raises(gi.InputError, match="known worst value"):
            gi.estimate(frame, metric=metric, missing="worst")


def test_the_worst_value_needs_a_direction():
    rows = {"value": [1, 1, 0, np.nan], "metric": "mean", "missing": "worst"}
    with pytest.raises(gi.InputError, match="higher_is_better"):
        gi.estimate(**rows)
    assert gi.estimate(**rows, higher_is_better=True).point == 0.5


def test_groups_that_are_all_right_or_all_wrong():
    right = np.repeat([1, 1, 1, 1, 0, 0], 5)
    assert marked(right).std_error == pytest.approx(0.0875, abs=5e-5)
    assert marked(right, group=np.arange(30) // 5).std_error == pytest.approx(0.2108, abs=5e-5)
    alone = marked(right, group=np.zeros(30))
    assert (alone.interval, alone.clt, alone.bootstrap) == (None, None, None)
    assert any("single group" in note for note in alone.notes)


def test_macro_and_pooled_are_never_mixed():
    right, task = np.repeat([1, 0, 1, 0], [5, 5, 810, 90]), np.repeat(["a", "b"], [10, 900])
    macro, pooled = marked(right, strata=task, average_over="strata"), marked(right, strata=task)
    assert (macro.point, macro.std_error) == pytest.approx((0.70, 0.0835), abs=5e-5)
    assert (pooled.point, pooled.std_error) == pytest.approx((0.8956, 0.0101), abs=5e-5)
    assert (macro.average_over, pooled.average_over) == ("strata", "rows")


def test_small_strata_are_kept_apart():
    right = np.repeat([1, 0, 0, 1, 1, 0], [2, 1, 2, 1, 33, 11])
    result = marked(right, strata=np.repeat([0, 1, 2], [3, 3, 44]), average_over="strata")
    assert (result.n_strata, result.point) == (3, pytest.approx((2 / 3 + 1 / 3 + 3 / 4) / 3))


def test_the_loss_distribution():
    losses = np.append(np.arange(198.0), [1000, 2000])
    found = gi.estimate(value=losses, metric="mean").losses
    assert found.sd == pytest.approx(losses.std(ddof=1))
    assert found.worst_1_percent_share == pytest.approx(3000 / losses.sum())
    levels = [float(level) for level in found.quantiles]
    assert list(found.quantiles.values()) == pytest.approx(np.quantile(losses, levels))


def test_perfect_predictions_in_sorted_order_are_not_called_correlated():
    y = np.sort(np.arange(300) % 3)
    notes = gi.estimate(y_true=y, y_pred=y, metric="mcc").notes
    assert not any("correlated" in note for note in notes)
