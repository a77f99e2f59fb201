import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geinfer import read
from tests.data.helpers import aligned, notes, pairs, refusal


@given(st.permutations(range(8)), st.sampled_from([int, float, str, "{:03}".format]))
def test_ids_join_in_any_order_and_spelling(order, write):
    labels = {"id": list(range(8)), "y_true": [10.0 * i for i in range(8)]}
    predictions = {"id": [write(i) for i in order], "y_pred": [10.0 * i + 1 for i in order]}
    seen = aligned(predictions, labels, need="numbers").observations
    assert (seen.y_pred - seen.y_true).tolist() == [1] * 8


def test_padded_ids_join_with_a_note():
    rows = aligned(
        {"id": [8, 7], "y_pred": ["b", "a"]}, {"id": ["007", "008"], "y_true": ["a", "b"]}
    )
    assert pairs(rows) == [("a", "a"), ("b", "b")]
    assert "leading zeros" in notes(rows)


def test_repeated_and_unmatched_ids_are_counted_in_one_error():
    labels = {"id": np.arange(100), "y_true": np.zeros(100)}
    predictions = {"id": np.r_[25:100, 30:42], "y_pred": np.zeros(87)}
    repeated, unmatched = refusal(predictions, labels).problems
    assert "repeated ids in 12 rows: 30 (row 75)" in repeated
    assert "25 labels with no prediction: 0 (row 0)" in unmatched


def test_ids_repeated_in_another_spelling_are_refused():
    predictions = {"id": ["1", "1.0", "2"], "y_pred": [0, 1, 1]}
    assert "repeated" in str(refusal(predictions, {"id": [1, 2], "y_true": [0, 1]}))


@pytest.mark.parametrize("missing", ["raise", "drop", "worst"])
def test_an_empty_join_and_missing_ids_are_always_refused(missing):
    labels = {"id": ["a", None], "y_true": [0, 1]}
    error = str(refusal({"id": ["b", None], "y_pred": [0, 1]}, labels, missing=missing))
    assert "No id is in both frames" in error
    assert "Column 'id' in labels is missing in 1 row: row 1" in error


def test_a_named_index_is_a_column():
    labels = pd.DataFrame({"id": [1, 2], "y_true": ["a", "b"]}).set_index("id")
    assert pairs(aligned({"id": [2, 1], "y_pred": ["b", "a"]}, labels)) == [("a", "a"), ("b", "b")]


def test_frames_without_ids_need_equal_indexes():
    labels = pd.DataFrame({"y_true": [0, 1]}, index=[5, 3])
    predictions = pd.DataFrame({"y_pred": [0, 1]})
    assert "different indexes" in str(refusal(predictions, labels))
    assert pairs(aligned(predictions.set_axis([5, 3]), labels)) == [(0, 0), (1, 1)]


def test_series_need_equal_indexes_and_arrays_equal_lengths():
    y = pd.Series([0, 1], index=[1, 0])
    assert "different indexes" in str(refusal(y_true=y, y_pred=pd.Series([0, 1])))
    assert "different indexes" in str(refusal(pd.DataFrame({"y_pred": [0, 1]}), y_true=y))
    assert "3 rows, but y_true has 2" in str(refusal(y_true=y, y_pred=[0, 1, 1]))
    assert pairs(aligned(y_true=y, y_pred=[0, 1])) == [(0, 0), (1, 1)]


def test_files_pair_by_position_and_are_named_in_errors(tmp_path):
    path = tmp_path / "fit.csv"
    path.write_text("y_pred\n0\n1\n")
    assert pairs(aligned(path, pd.DataFrame({"y_true": [1, 1]}, index=[9, 4]))) == [(1, 0), (1, 1)]
    assert "fit.csv) has 2 rows" in str(refusal(path, {"y_true": [0, 1, 1]}))


@pytest.mark.parametrize(("ours", "theirs"), [("key", "key"), ("id", "key"), ("key", "id")])
def test_an_id_that_was_not_named_stops_pairing_by_position(ours, theirs):
    labels = {ours: [1, 2, 3], "y_true": [0, 1, 1]}
    assert "different orders" in str(refusal({theirs: [3, 1, 2], "y_pred": [1, 0, 1]}, labels))
    assert aligned({theirs: [1, 2, 3], "y_pred": [0, 1, 1]}, labels).rows.scored == 3


def test_a_named_id_must_be_in_both_frames():
    error = refusal({"y_pred": [0, 1]}, {"key": [1, 2], "y_true": [0, 1]}, id="key")
    assert "no column 'key'" in str(error)


def test_a_column_called_id_may_be_the_group():
    rows = aligned({"id": [7, 7, 3], "value": [1, 2, 3]}, need="values", group="id")
    assert rows.observations.group.tolist() == [1, 1, 0]


def test_a_frame_that_was_read_and_then_sorted_is_not_paired_by_position(tmp_path):
    (tmp_path / "fit.csv").write_text("y_pred\n1\n0\n")
    (tmp_path / "truth.csv").write_text("y_true\n1\n0\n")
    labels = read(tmp_path / "truth.csv").sort_values("y_true")
    assert "different indexes" in str(refusal(read(tmp_path / "fit.csv"), labels))


def test_a_unique_id_still_joins_when_it_is_also_the_group():
    labels = {"id": [1, 2], "y_true": [0, 1]}
    assert pairs(aligned({"id": [2, 1], "y_pred": [1, 0]}, labels, group="id")) == [(0, 0), (1, 1)]


def test_a_copy_of_the_labels_checks_the_pairing():
    predictions, labels = {"y_true": [1, 0, 1], "y_pred": [1, 0, 1]}, {"y_true": [0, 1, 1]}
    assert "in 2 rows. The rows may be in different orders" in str(refusal(predictions, labels))
    ids = {"id": [1, 2, 3]}
    assert "same labels on different ids" in str(refusal(predictions | ids, labels | ids))
    assert "in 1 row" in notes(aligned(predictions | ids, {"y_true": [0, 0, 1]} | ids))


@pytest.mark.parametrize("first", [0, 1])
def test_saved_row_labels_in_another_order_are_not_paired_by_position(tmp_path, first):
    fit, truth = tmp_path / "fit.csv", tmp_path / "truth.csv"
    pd.DataFrame({"y_pred": [0, 1, 1]}, index=np.arange(3) + first).to_csv(fit)
    pd.DataFrame({"y_true": [1, 0, 1]}, index=np.array([2, 0, 1]) + first).to_csv(truth)
    assert "different indexes" in str(refusal(fit, truth))
    pd.DataFrame({"y_true": [0, 1, 1]}, index=[70, 12, 45]).to_csv(truth)
    assert pairs(aligned(fit, truth)) == [(0, 0), (1, 1), (1, 1)]
