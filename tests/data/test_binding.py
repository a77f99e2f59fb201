import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from geinfer.data import frames, joining
from geinfer.data.binding import Intake, bind_set
from geinfer.data.observations import Observations
from geinfer.data.outcomes import CLASSES, SCORES, Outcome
from geinfer.errors import InputError
from geinfer.records.estimate import RowCounts
from tests.data.helpers import aligned, notes, pairs, refusal

FAULTS = [
    ("classes", {"y_true": [1, np.nan, 0]}, "is missing in 1 row: row 1"),
    ("classes", {"y_true": ["a", " ", ""], "y_pred": ["a"] * 3}, "is missing in 2 rows"),
    ("classes", {"y_pred": [0.9, 0.2, 1]}, "is not a class in 2 rows: 0.9 (row 0), 0.2 (row 1)"),
    ("numbers", {"y_pred": [1, np.inf, 0]}, "is infinite in 1 row: inf (row 1)"),
    ("numbers", {"y_pred": [1, "2", 0]}, "is not a number in 1 row: '2' (row 1)"),
    ("numbers", {"y_pred": ["1", "2", "about 3"]}, "in 1 row: 'about 3' (row 2)"),
    ("numbers", {"y_pred": ["1", "2", "3"]}, "is not a number in 3 rows"),
    ("numbers", {"y_pred": [1, 10**400, 0]}, "is infinite in 1 row"),
    ("numbers", {"id": pd.Series([[1], [1], 2])}, "repeated ids in 1 row"),
    ("numbers", {"id": [1, "1", 2.0]}, "repeated ids in 1 row"),
    ("numbers", {"y_pred": pd.to_datetime(["2024-01-01"] * 3)}, "is not a number in 3 rows"),
    ("numbers", {"y_pred": pd.Series([[1], [2, 3], 1])}, "is not a number in 2 rows"),
    ("probabilities", {"y_prob": [0.1, 1.2, -0.1]}, "is outside [0, 1] in 2 rows"),
    ("scores", {"y_score": pd.array([1, None, 2])}, "is missing in 1 row"),
    ("values", {"value": np.ma.masked_equal([1, 2, 3], 2)}, "is missing in 1 row"),
    ("numbers", {"weight": [1, -1, 1]}, "is negative in 1 row"),
    ("numbers", {"weight": [0, 0, 0]}, "At least one weight"),
    ("numbers", {"group": ["a", None, "b"]}, "is missing in 1 row"),
    ("numbers", {"time": [1, np.inf, 2]}, "is infinite"),
    ("numbers", {"id": [1, 2, 1]}, "repeated ids in 1 row"),
]


@pytest.mark.parametrize(("need", "faulty", "complaint"), FAULTS)
def test_arrays_and_frames_are_held_to_the_same_rules(need, faulty, complaint):
    columns = {"y_true": [1, 0, 0], "y_pred": [1, 0, 1]} | faulty
    (from_arrays,) = refusal(need=need, **columns).problems
    (from_frame,) = refusal(columns, need=need, **{role: role for role in columns}).problems
    role = next(iter(faulty))
    assert complaint in from_arrays
    assert from_frame == from_arrays.replace(role, f"Column {role!r} in predictions", 1)


def test_one_error_lists_every_problem():
    predictions = {"id": [1, 1, 2, 3], "y_pred": [0, 1, None, 1]}
    labels = {"id": [1, 2, 3, 4], "y_true": ["no", "yes", "yes", "no"], "w": [1, 1, -1, 1]}
    error = refusal(predictions, labels, weight="w")
    kinds = ["negative", "missing", "repeated", "no prediction", "vocabularies"]
    assert [kind in problem for kind, problem in zip(kinds, error.problems, strict=True)] == [
        True
    ] * 5


def test_pandera_is_not_loaded_for_arrays_and_cannot_be_switched_off():
    script = """
import sys
from geinfer.data.binding import bind
from geinfer.data.outcomes import VALUES
bind(None, None, {"value": [1.0]}, VALUES)
print("pandera" in sys.modules)
try:
    bind({"value": [float("inf")]}, None, {}, VALUES)
except ValueError as error:
    print(error)
"""
    switches = {"PANDERA_VALIDATION_ENABLED": "False", "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY"}
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | switches, text=True
    )
    assert output.startswith("False\nColumn 'value' in predictions is infinite")


@pytest.mark.parametrize(
    "dtype",
    ["int8", "float32", "Int64", "Float64", "boolean", "int64[pyarrow]", "category", object],
)
def test_any_dtype_gives_the_same_rows(dtype):
    frame = pd.DataFrame({"y_true": [1, 0, 1], "y_pred": [1, 1, 0]}).astype(dtype)
    before = frame.copy()
    assert pairs(aligned(frame)) == [(1, 1), (0, 1), (1, 0)]
    assert aligned(frame, need="numbers").observations.y_pred.tolist() == [1, 1, 0]
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("dtype", ["string", "string[pyarrow]", "category", object])
def test_missing_and_blank_text_is_dropped_in_any_dtype(dtype):
    y_pred = pd.Series(["a", None, " ", "b"], dtype=dtype)
    rows = aligned(y_true=list("aaab"), y_pred=y_pred, missing="drop")
    assert rows.positions.tolist() == [0, 3]


def test_bare_arrays_and_polars_are_data():
    assert pairs(aligned(np.array([[1], [1]]), pl.Series([0, 1]))) == [(0, 1), (1, 1)]
    assert pairs(aligned(np.array([[0.2, 0.8]]), pl.DataFrame({"y_true": [0]}))) == [(0, 1)]
    assert aligned([1, 2], need="values").observations.value.tolist() == [1, 2]


def test_npy_files_are_bare_arrays(tmp_path):
    np.save(tmp_path / "p.npy", [[0.2, 0.8], [0.9, 0.1]])
    np.save(tmp_path / "y.npy", [1, 1])
    assert pairs(aligned(tmp_path / "p.npy", tmp_path / "y.npy")) == [(1, 1), (1, 0)]


@pytest.mark.parametrize("empty", [pd.DataFrame({"value": []}), np.array([]), []])
def test_empty_input_is_refused(empty):
    assert "empty" in str(refusal(empty, need="values"))


def test_values_are_not_copied():
    values = np.ones(1_000_000)
    tracemalloc.start()
    rows = aligned(value=values, need="values")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(rows.observations.value, values)
    assert peak < values.nbytes


class TestMissing:
    labels = pd.DataFrame({"id": range(20), "y_true": [0, 1] * 10, "site": list("abcd") * 5})
    predictions = pd.DataFrame(
        {"id": [*range(17), 99], "y_pred": [0, 1] * 6 + [1, 0, 1] + [None, None, 1]}
    ).iloc[::-1]

    def test_it_is_an_error_by_default(self):
        assert len(refusal(self.predictions, self.labels).problems) == 3

    def test_drop_is_marked_complete_case(self):
        rows = aligned(self.predictions, self.labels, missing="drop")
        assert np.mean([t == p for t, p in pairs(rows)]) == 0.8
        assert rows.rows == RowCounts(given=20, scored=15, dropped=5, unmatched_predictions=1)
        assert rows.positions.tolist() == list(range(15))
        assert "complete-case" in notes(rows)

    def test_worst_keeps_the_rows_with_valid_placeholders(self):
        rows = aligned(self.predictions, self.labels, missing="worst", group="site")
        seen = rows.observations
        assert np.mean((seen.y_true == seen.y_pred) & ~seen.unscored) == 0.6
        assert set(seen.y_pred) == {0, 1}
        assert (rows.rows.counted_as_worst, len(seen.group)) == (5, 20)

    def test_worst_needs_each_label_and_each_group(self):
        assert "y_true is missing" in str(refusal(y_true=[1, None], y_pred=[1, 1], missing="worst"))
        error = refusal(self.predictions.assign(g=1), self.labels, missing="worst", group="g")
        assert "unknown for 3 labels" in str(error)

    @pytest.mark.parametrize(
        "faulty",
        [
            {"value": [1, np.inf]},
            {"value": [None, None]},
            {"value": [1, None], "weight": [0, 1]},
            *({role: [1, None]} for role in ("group", "time", "strata", "weight")),
        ],
    )
    def test_drop_hides_no_other_fault(self, faulty):
        assert refusal(need="values", missing="drop", **{"value": [1, 2]} | faulty).problems


class TestRoles:
    def test_headers_in_another_case_are_found_and_reported(self):
        rows = aligned({" Y_True": [1], "FIT ": [2]}, need="numbers", y_pred="fit")
        assert rows.columns == {"y_true": " Y_True", "y_pred": "FIT "}

    def test_design_roles_are_never_found_by_name(self):
        frame = {"value": [1], "weight": [80], "group": [1], "strata": [1], "time": [1]}
        assert aligned(frame, need="values").columns == {"value": "value"}

    def test_a_missing_role_says_what_is_needed_and_what_is_there(self):
        error = str(refusal({"y_true": [1], "y_prd": [1]}))
        assert "needs predictions (y_pred)" in error
        assert "Did you mean 'y_prd'?" in error
        assert "Columns in predictions: 'y_true', 'y_prd'" in error

    def test_an_unknown_keyword_gets_the_nearest_role(self):
        assert "'groups'. Did you mean 'group'?" in str(refusal(value=[1], groups=[1]))

    def test_a_name_needs_a_frame(self):
        assert "no frame" in str(refusal(y_true=[1], y_pred="fit"))

    def test_a_named_role_beats_one_found_by_default(self):
        frame = {"y_true": [0, 1], "y_score": [5, 1], "p": [0.1, 0.9]}
        assert aligned(frame, need="scores", y_prob="p").columns["y_prob"] == "p"

    @pytest.mark.parametrize(
        ("columns", "first", "task"),
        [
            ({"y_true": [0.5, 1], "y_pred": [1, 2]}, "numbers", "regression"),
            ({"y_true": [3, 10, 25], "y_pred": [4, 12, 20]}, "numbers", "regression"),
            ({"y_true": [0, 1], "y_pred": [1, 0]}, "numbers", "classification"),
            ({"y_true": ["a", "b"], "y_pred": ["a", "a"]}, "classes", "classification"),
            ({"y_true": [0, 1], "y_prob": [0.1, 0.2]}, "probabilities", "classification"),
            ({"y_true": [0, 1], "y_score": [3, 4]}, "scores", "classification"),
            ({"value": [0, 1]}, "values", "values"),
        ],
    )
    def test_the_data_says_what_it_offers(self, columns, first, task):
        assert aligned(columns, need="anything").outcome.name == first
        outcomes, likeliest = Intake(columns, None, {}).available()
        assert likeliest == task
        assert first in [outcome.name for outcome in outcomes]
        for outcome in outcomes:
            assert aligned(columns, need=outcome.name).outcome == outcome


class TestWayBack:
    labels = pd.DataFrame(
        {"id": [1, 2, 3, 4], "y_true": [0, 1, 1, 0], "part": ["fit", "test", "test", "test"]}
    )
    predictions = pd.DataFrame({"id": [4, 1, 2], "y_pred": [0, 0, 1], "n": [2**53 + 1, 5, 6]})

    def test_joined_keeps_every_label_and_every_digit(self):
        rows = aligned(self.predictions, self.labels, missing="drop", group=list("aabb"))
        joined = rows.joined()
        assert list(joined) == ["id", "y_true", "part", "y_pred", "n", "group"]
        assert joined["n"].tolist() == [5, 6, pd.NA, 2**53 + 1]
        assert rows.non_features == {"y_pred"}
        assert rows.role_values("group").tolist() == ["a", "a", "b"]
        assert rows.column("n").tolist() == [5, 6, 2**53 + 1]
        assert rows.role_values("time") is None

    def test_where_keeps_positions_in_the_frame_as_passed(self):
        rows = aligned(self.predictions, self.labels, missing="drop", where={"Part": "test"})
        assert rows.positions.tolist() == [1, 3]
        assert rows.joined_positions.tolist() == [1, 2, 3]
        assert rows.joined()["id"].tolist() == [2, 3, 4]
        assert rows.rows == RowCounts(given=3, scored=2, dropped=1)
        assert "part" in rows.non_features

    def test_where_lists_the_choices(self):
        error = refusal(self.predictions, self.labels, where={"part": "tset"})
        assert "Choose one of: 'fit', 'test'" in str(error)


def test_an_intake_reads_and_joins_once_for_several_outcomes(tmp_path, monkeypatch):
    path, calls = tmp_path / "predictions.csv", []
    path.write_text("id,y_pred,y_score\n3,1,0.9\n2,,0.2\n1,0,0.1\n")
    for module, name in ((frames, "read_deferring"), (joining, "pair_by_id")):
        step = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *given, step=step: calls.append(step) or step(*given)
        )
    intake = Intake(path, {"id": [1, 2, 3], "y_true": [0, 0, 1]}, {}, "drop")
    assert intake.bind(CLASSES).observations.y_pred.tolist() == [0, 1]
    assert intake.bind(SCORES).observations.y_score.tolist() == [0.1, 0.2, 0.9]
    assert len(calls) == 2


def test_a_set_gives_its_roles_as_written_and_lacks_only_optional_ones():
    columns = {"Ward": ["a", None], "y_prob_u": [0.1, 1], "y_prob_v": [0.9, 0], "age": [50, 60]}
    frame = pd.DataFrame(columns, index=pd.Index([7, 7], name="id"))
    roles = {"id": None, "y_true": None, "y_prob": None, "group": "ward", "time": "day"}
    found = bind_set(frame, "train", roles, optional=["time"])
    assert found.columns == {"id": "id", "group": "Ward"}
    assert found.values["id"].tolist() == [7, 7]
    assert list(found.by_class) == ["u", "v"]
    assert found.taken == {"Ward", "y_prob_u", "y_prob_v"}
    with pytest.raises(InputError, match="no column 'day'"):
        bind_set(frame, "train", roles)


def test_a_new_outcome_is_one_class():
    class Lengths(Outcome):
        name, roles, task, cell_rules = "lengths", ("y_pred",), None, ()

        def observe(self, assignment, y_true, predicted):
            ours, theirs = (
                np.array([len(text) for text in texts]) for texts in (y_true, *predicted)
            )
            return Observations(n=len(ours), y_true=ours, y_pred=theirs), []

    predictions = {"id": [3, 2, 1], "y_pred": ["one", None, "three"]}
    labels = {"id": [1, 2, 3], "y_true": ["NA", "b", "four"]}
    seen = Intake(predictions, labels, {}, "drop").bind(Lengths()).observations
    assert (seen.y_true.tolist(), seen.y_pred.tolist()) == ([2, 4], [5, 3])
    with pytest.raises(InputError, match="is missing in 1 row"):
        Intake(predictions, labels, {}).bind(Lengths())
