from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from tests.data.helpers import aligned, notes, pairs, refusal, true_class_probability

LEVELS = ["low", "mid", "high"]
PROBABILITIES = pd.DataFrame([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.3, 0.5]], columns=LEVELS)


@pytest.mark.parametrize("order", list(permutations(LEVELS))[::2])
def test_probabilities_match_classes_by_name(order):
    table = PROBABILITIES[list(order)]
    for rows in (
        aligned(table.add_prefix("y_prob_").assign(y_true=LEVELS), need="probabilities"),
        aligned(y_true=LEVELS, y_prob=table, need="probabilities"),
        aligned(table, y_true=LEVELS, y_prob={c: c for c in order}, need="probabilities"),
        aligned(table, y_true=LEVELS, y_prob=list(order), need="scores"),
    ):
        assert -np.log(true_class_probability(rows)).mean() == pytest.approx(0.5202, abs=5e-5)


@pytest.mark.parametrize("labels", [["b", "c", "a"], ["10", "2", "33"], [10, 2, 33]])
def test_unnamed_columns_follow_scikit_learn(labels):
    matrix = np.equal.outer(labels, np.unique(labels)) * 0.7 + 0.1
    rows = aligned(y_true=labels, y_prob=matrix, need="probabilities")
    assert true_class_probability(rows) == pytest.approx([0.8] * 3)
    assert "sorted class order" in notes(rows)


def test_unnamed_columns_need_as_many_classes():
    arguments = {"y_prob": PROBABILITIES.to_numpy(), "need": "probabilities"}
    assert "3 unnamed columns" in str(refusal(y_true=["a", "c", "c"], **arguments))
    declared = pd.Categorical(["a", "c", "c"], categories=["a", "b", "c"])
    assert true_class_probability(aligned(y_true=declared, **arguments)) == [0.7, 0.3, 0.5]


def test_a_label_without_a_probability_column_is_refused():
    error = refusal(y_true=["low", "top", "mid"], y_prob=PROBABILITIES, need="probabilities")
    assert "no column for 'top'" in str(error)


@pytest.mark.parametrize(
    ("labels", "classes", "positive"),
    [
        ([0, 1], (0, 1), 1),
        ([1.0, 1.0], (0, 1), 1),
        ([0, 0], (0, 1), 1),
        ([-1, -1], (-1, 1), 1),
        ([False, False], (False, True), True),
        (["TRUE", "FALSE"], ("FALSE", "TRUE"), "TRUE"),
        (["No", "No"], ("No", "Yes"), "Yes"),
        (["YES", "no"], ("YES", "no"), "YES"),
    ],
)
def test_the_positive_class_is_inferred_even_if_absent(labels, classes, positive):
    seen = aligned(y_true=labels, y_prob=[0.25, 0.25], need="probabilities").observations
    assert repr(seen.classes) == repr(classes)
    assert seen.classes[seen.positive] == positive
    assert seen.y_prob[:, seen.positive].tolist() == [0.25, 0.25]


@pytest.mark.parametrize("labels", [[1, 2], ["cat", "dog"]])
def test_other_classes_have_no_positive_until_it_is_named(labels):
    assert aligned(y_true=labels, y_pred=labels).observations.positive is None
    scored = {"y_true": labels, "y_score": [1, 2], "need": "scores"}
    assert "positive=" in str(refusal(**scored))
    assert aligned(positive=str(labels[0]), **scored).observations.positive == 0
    assert "not one of the classes" in str(refusal(positive="bird", **scored))


def test_one_named_column_serves_two_classes():
    rows = aligned(y_true=[1, 2], y_prob={"1": [0.75, 0.25]}, need="probabilities")
    assert true_class_probability(rows) == [0.75, 0.75]


def test_a_column_named_for_the_negative_class_is_not_taken_as_the_positive():
    frame = {"y_true": ["no", "yes"], ".pred_no": [0.9, 0.2]}
    assert "is named for 'no'" in str(refusal(frame, y_prob=".pred_no", need="probabilities"))
    rows = aligned(frame, y_prob=".pred_no", positive="no", need="probabilities")
    assert true_class_probability(rows) == [0.9, 0.8]


def test_a_single_column_cannot_serve_three_classes():
    assert "3 classes" in str(refusal(y_true=[0, 1, 2], y_score=[1, 2, 3], need="scores"))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_low_precision_probabilities_are_used_as_given(dtype):
    matrix = np.random.default_rng(0).dirichlet(np.ones(5), 50).astype(dtype)
    rows = aligned(y_true=np.arange(50) % 5, y_prob=matrix, need="probabilities")
    assert np.array_equal(rows.observations.y_prob, matrix)


def test_rounding_is_tolerated_and_a_wrong_sum_is_not():
    arguments = {"y_true": [0, 1, 2], "need": "probabilities"}
    rows = aligned(y_prob=np.full((3, 3), 0.33), **arguments)
    assert true_class_probability(rows) == [0.33] * 3
    assert "rounded" in notes(rows)
    for wrong in (0.3, 0.3312345678):
        assert "sum to 1 in 3 rows" in str(refusal(y_prob=np.full((3, 3), wrong), **arguments))


def test_ties_depend_on_neither_names_nor_column_order():
    matrix = np.array([[0.4, 0.4, 0.2], [0.1, 0.8, 0.1], [0.2, 0.4, 0.4]])
    for names in permutations("abc"):
        rows = aligned(y_true=list(names), y_prob=pd.DataFrame(matrix, columns=names))
        assert [predicted for _, predicted in pairs(rows)] == [names[1]] * 3
        assert "Ties, in 2 rows" in notes(rows)


def test_a_single_probability_predicts_the_positive_class_above_a_half():
    rows = aligned(y_true=["a", "b", "b"], y_prob=[0.6, 0.5, 0.1], positive="a")
    assert pairs(rows) == [("a", "a"), ("b", "b"), ("b", "b")]


@pytest.mark.parametrize(
    ("y_true", "y_pred"),
    [
        (["yes", "no"], [1, 0]),
        (["yes", "yes"], [1, 1]),
        (["yes", "no"], ["Y", "N"]),
        ([0, 1], [-1, 1]),
        ([1, 2], [0, 1]),
        ([1, 2, 3] * 10, [0, 1, 2] * 10),
    ],
)
def test_different_vocabularies_are_refused(y_true, y_pred):
    assert "different vocabularies" in str(refusal(y_true=y_true, y_pred=y_pred))


def test_wrong_predictions_are_not_another_vocabulary():
    assert pairs(aligned(y_true=[1, 1], y_pred=[0, 0])) == [(1, 0), (1, 0)]
    assert "never the label: 'c'" in notes(aligned(y_true=["a", "b"], y_pred=["a", "c"]))


def test_numbers_text_and_booleans_are_one_class():
    for y_pred in ([1.0, 0.0], ["1", "0"], [True, False], ["1.0", 0]):
        assert pairs(aligned(y_true=[1, 0], y_pred=y_pred)) == [(1, 1), (0, 0)]


def test_classes_called_na_and_none_are_ordinary(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("y_true,y_pred\nNA,NA\nNone,NA\n")
    assert pairs(aligned(path)) == [("NA", "NA"), ("None", "NA")]


def test_numbered_columns_in_another_order_are_matched_by_name():
    table = pd.DataFrame([[0.75, 0.25], [0.5, 0.5]]).iloc[:, ::-1]
    rows = aligned(y_true=[0, 1], y_prob=table, need="probabilities")
    assert true_class_probability(rows) == [0.75, 0.5]


@pytest.mark.parametrize("column", [pd.DataFrame({"no": [1, 0]}), pd.Series([1, 0], name="no")])
def test_a_passed_column_keeps_the_class_in_its_name(column):
    error = refusal(y_true=["no", "yes"], y_prob=column, need="probabilities")
    assert "is named for 'no'" in str(error)


def test_the_labels_may_also_be_the_strata():
    rows = aligned({"y_true": ["b", "a"], "y_pred": ["a", "a"]}, strata="y_true")
    assert rows.observations.strata.tolist() == [1, 0]


def test_stray_punctuation_is_pointed_out_and_meaningful_punctuation_is_not():
    assert "'yes', 'yes.'" in notes(aligned(y_true=["yes.", "no"], y_pred=["yes", "no"]))
    assert aligned(y_true=["B+", "B-"], y_pred=["B-", "B+"]).notes == ()


@pytest.mark.parametrize("pair", [(1, 0), (0, 1), (-1, 1), (True, False), ("yes", "no")])
def test_the_two_classes_of_a_usual_pair_may_differ_in_every_row(pair):
    assert pairs(aligned(y_true=[pair[0]] * 30, y_pred=[pair[1]] * 30)) == [pair] * 30
