"""Awkward inputs give the right number through the public function."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.data.layouts.test_lm_eval import write_log


def test_log_loss_ignores_the_order_of_columns():
    frame = pd.DataFrame(
        {
            "y_true": ["low", "mid", "high"],
            "y_prob_low": [0.7, 0.1, 0.2],
            "y_prob_mid": [0.2, 0.6, 0.3],
            "y_prob_high": [0.1, 0.3, 0.5],
        }
    )
    for table in (frame, frame.iloc[:, ::-1]):
        assert gi.estimate(table, metric="log_loss").point == pytest.approx(0.5202, abs=5e-5)


def test_tidymodels_probabilities_show_their_positive_class():
    frame = {"truth": ["no", "no", "yes", "yes"], ".pred_yes": [0.1, 0.3, 0.6, 0.8]}
    result = gi.estimate(frame, metric="auc")
    assert (result.point, result.positive) == (1, "yes")


@pytest.mark.parametrize(("missing", "accuracy"), [("drop", 0.8), ("worst", 0.6)])
def test_unscored_rows(missing, accuracy):
    y_pred = ["a"] * 12 + ["b"] * 3 + [None] * 5
    result = gi.estimate(y_true=["a"] * 20, y_pred=y_pred, metric="accuracy", missing=missing)
    assert result.point == pytest.approx(accuracy)


def test_questions_logged_under_two_filters_count_once(tmp_path):
    log = write_log(tmp_path, filters=("strict", "flexible"))
    result = gi.estimate(log, metric="mean", where={"filter": "strict"})
    assert result.n == 20
    assert (result.interval.low, result.interval.high) == pytest.approx((0.457, 0.881), abs=5e-4)


def test_where_selects_from_real_predictions(real_data):
    roles = {"id": "test_index", "y_true": "label", "y_pred": "pred"}
    path = real_data / "cifar_predictions.csv"
    with pytest.raises(gi.InputError, match="repeated ids in 10,000 rows"):
        gi.estimate(path, metric="error", **roles)
    result = gi.estimate(path, metric="error", where={"dataset": "cifar10"}, **roles)
    assert result.point == pytest.approx(0.0706)


def test_rows_that_where_leaves_out_are_not_audited():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 5)), columns=["a", "b", "c", "y_true", "y_pred"])
    frame["split"] = ["train"] * 40 + ["test"] * 20
    arguments = {"metric": "mse", "where": {"split": "test"}}
    assert gi.estimate(frame, train=frame[:40], **arguments).independence.status != "leak"
    with pytest.warns(gi.LeakageWarning):
        leaky = gi.estimate(frame, train=frame[:45], **arguments)
    assert sorted(set(leaky.independence.flagged["test_row"])) == [40, 41, 42, 43, 44]
    assert leaky.leak_effect.flagged.n == 5


def reversed_predictions():
    """A fifth of the rows are wrong and weigh 10, so the weighted error is 200 / 280."""
    wrong = np.arange(100) < 20
    predictions = pd.DataFrame({"id": range(100), "y_pred": 1 * wrong, "w": 1.0 + 9 * wrong})
    return predictions[::-1].reset_index(drop=True), pd.DataFrame({"id": range(100), "y_true": 0})


@pytest.mark.parametrize("form", [lambda column: column, np.asarray, list])
def test_an_array_stays_beside_the_frame_that_it_came_from(form):
    predictions, labels = reversed_predictions()
    result = gi.estimate(predictions, labels, metric="error", weight=form(predictions["w"]))
    assert result.point == pytest.approx(200 / 280)


def test_an_array_that_could_follow_either_frame_is_refused():
    predictions, labels = reversed_predictions()
    weights = 2 * predictions["w"].array[::-1]
    with pytest.raises(gi.InputError, match="could follow either"):
        gi.estimate(predictions, labels, metric="error", weight=weights)
    result = gi.estimate(predictions, labels.assign(v=weights), metric="error", weight="v")
    assert result.point == pytest.approx(200 / 280)


def test_scikit_learns_order_of_arguments_is_refused_where_the_names_show_it():
    frame = pd.DataFrame({"y_true": [1, 1, 0], "y_pred": [1, 0, 0]})
    with pytest.raises(gi.InputError, match="takes the predictions first"):
        gi.estimate(frame["y_true"], frame["y_pred"], metric="recall")
    assert gi.estimate(frame["y_pred"], frame["y_true"], metric="recall").point == 0.5


def test_the_only_column_of_the_labels_is_the_label():
    labels = pd.DataFrame({"target": [1.0, 2, 6]})
    for predictions in (np.array([1.0, 2, 3]), pd.DataFrame({"y_pred": [1.0, 2, 3]})):
        assert gi.estimate(predictions, labels, metric="mae").point == 1


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_weights_whose_squares_would_be_lost_are_refused(scale):
    with pytest.raises(gi.InputError, match="divide them all by the largest"):
        gi.estimate(value=[1.0, 2, 4], weight=[scale] * 3, metric="mean")


@pytest.mark.parametrize("scale", [1e-59, 1e59])
def test_the_most_extreme_weights_allowed_change_nothing(scale):
    values, weights = [1.0, 2, 4, 3], np.array([1.0, 2, 3, 1])
    usual, scaled = (
        gi.estimate(value=values, weight=weights * k, metric="mean") for k in (1, scale)
    )
    assert tuple(scaled.interval) == pytest.approx(tuple(usual.interval))


def test_an_interval_unpacks_and_takes_a_format():
    interval = gi.estimate(y_true=[0] * 10, y_pred=[0] * 10, metric="error").interval
    assert tuple(interval) == pytest.approx((0, 1 - 0.025**0.1))
    assert (f"{interval:.1%}", f"{interval}") == ("[0.0%, 30.8%]", str(interval))


def test_columns_of_any_type_are_passed_over_in_tracing_an_array():
    predictions, labels = reversed_predictions()
    odd = predictions.assign(half=np.float16(1), vector=[np.zeros(3)] * 100, w=predictions.pop("w"))
    result = gi.estimate(odd, labels, metric="error", weight=odd["w"].to_numpy(np.float16))
    assert result.point == pytest.approx(200 / 280)


@pytest.mark.parametrize("name", ["prediction", "row_id"])
def test_a_lone_column_that_is_named_as_something_else_is_no_label(name):
    with pytest.raises(gi.InputError, match="needs the labels"):
        gi.estimate(pd.DataFrame({"y_pred": [0, 1]}), pd.DataFrame({name: [0, 1]}), metric="error")


@pytest.mark.parametrize("header", ["a,b,t,y", "n,a,,t,y"])
def test_first_rows_with_empty_cells_are_not_skipped_as_a_title(header, tmp_path):
    rows = [f"r{row},0.{row}1,1.{row}2,{'x' * (row > 2)},{row % 2}" for row in range(9)]
    (tmp_path / "rows.csv").write_text("\n".join([header, *rows]))
    if header.count(",") == 4:
        assert len(gi.read(tmp_path / "rows.csv")) == 9
    else:
        with pytest.raises(gi.InputError, match="5 fields where the header on line 1 has 4"):
            gi.read(tmp_path / "rows.csv")
