"""The layouts that are one table, or two: tidymodels, mlr3, H2O and Kaggle."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.data.helpers import aligned, notes, pairs, refusal, true_class_probability


class TestTidymodels:
    tuned = pd.DataFrame(
        {
            ".pred_class": ["no", "yes", "yes", "yes"],
            ".pred_no": [0.75, 0.25, 0.25, 0.0],
            ".pred_yes": [0.25, 0.75, 0.75, 1.0],
            "id": ["Fold1", "Fold2"] * 2,
            ".row": [2, 1] * 2,
            "penalty": [0.1, 0.1, 1, 1],
            "churn": ["no", "yes"] * 2,
            ".config": ["pre0_mod1_post0"] * 2 + ["pre0_mod2_post0"] * 2,
        }
    )

    def test_it_asks_which_configuration(self):
        assert "'pre0_mod1_post0', 'pre0_mod2_post0'" in str(refusal(self.tuned))

    def test_the_row_is_the_id_and_folds_are_pointed_out(self):
        rows = aligned(self.tuned, where={".config": "pre0_mod2_post0"})
        assert rows.columns == {"id": ".row", "y_true": "churn", "y_pred": ".pred_class"}
        assert pairs(rows) == [("no", "yes"), ("yes", "yes")]
        assert rows.folds.columns == ("id",)

    def test_one_level_is_enough(self):
        frame = {"truth": ["no", "no", "yes", "yes"], ".pred_yes": [0.1, 0.3, 0.6, 0.8]}
        rows = aligned(frame, need="scores")
        assert true_class_probability(rows) == [0.9, 0.7, 0.6, 0.8]
        assert rows.observations.classes[rows.observations.positive] == "yes"

    def test_the_fold_is_no_id_without_a_row(self):
        frame = {"id": ["train/test split"] * 2, ".pred": [1.5, 2], "price": [1, 3]}
        assert aligned(frame, need="numbers").columns == {"y_true": "price", "y_pred": ".pred"}

    def test_the_outcome_is_not_guessed_among_features(self):
        frame = {".pred": [1.5, 2], "price": [1, 3], "rooms": [2, 3]}
        assert "y_true=" in str(refusal(frame, need="numbers"))

    def test_rows_number_the_labels_unless_they_have_ids(self):
        predictions = {".pred_class": ["b", "a"], ".row": [2, 1]}
        assert pairs(aligned(predictions, {"y": ["a", "b"]})) == [("a", "a"), ("b", "b")]
        assert "could refer" in str(refusal(predictions, {"id": [2, 1], "y": ["b", "a"]}))


def test_classes_may_be_called_lower_and_upper():
    frame = {
        ".pred_class": ["lower", "middle", "upper"],
        ".pred_lower": [0.5, 0.25, 0.25],
        ".pred_middle": [0.25, 0.5, 0.25],
        ".pred_upper": [0.25, 0.25, 0.5],
        "band": ["lower", "middle", "lower"],
    }
    assert gi.estimate(frame, metric="log_loss").point == pytest.approx(np.log(16) / 3)
    bounded = {".pred": [0.5, 0.4], ".pred_lower": [0.4, 0.3], ".pred_upper": [0.6, 0.7]}
    assert gi.estimate(bounded | {"y": [1, 0]}, metric="mae").point == pytest.approx(0.45)


@pytest.mark.parametrize("names", [("y", ".pred_class"), ("truth", "response")])
def test_r_takes_the_first_level_for_the_event(names):
    frame = dict(zip(names, ([0, 0, 1, 1], [0, 1, 1, 1]), strict=True))
    ours, theirs = (gi.estimate(frame, metric="recall", positive=p) for p in (None, 0))
    assert (ours.point, theirs.point) == (1, 0.5)
    assert "positive=0 (--positive 0)" in " ".join(ours.notes)
    assert "first level" not in " ".join(theirs.notes)


def test_h2o_says_how_to_choose_its_calibrated_probabilities(command):
    frame = pd.DataFrame({"predict": [0, 1], "p0": [1.0, 0], "p1": [0, 1.0], "label": [0, 1]})
    frame.assign(cal_p0=[0.5, 0.5], cal_p1=[0.5, 0.5]).to_csv("p.csv", index=False)
    assert "(--y-prob cal_p1 --positive 1)" in " ".join(gi.estimate("p.csv", metric="brier").notes)
    chosen = gi.estimate("p.csv", metric="brier", y_prob="cal_p1", positive="1")
    assert (chosen.point, "uncalibrated" in str(chosen)) == (0.25, False)
    flags = ("--y-prob", "cal_p1", "--positive", "1")
    assert "brier = 0.25" in command("estimate", "p.csv", "-m", "brier", *flags)[1]


class TestMlr3:
    frame = pd.DataFrame(
        {
            "row_ids": [4, 9],
            "truth": ["M", "R"],
            "response": ["M", "M"],
            "prob.R": [0.25, 0.375],
            "prob.M": [0.75, 0.625],
        }
    )

    def test_classes_and_probabilities(self):
        assert pairs(aligned(self.frame)) == [("M", "M"), ("R", "M")]
        assert true_class_probability(aligned(self.frame, need="probabilities")) == [0.75, 0.375]

    def test_weights_are_used_and_said_to_be(self):
        rows = aligned(self.frame.assign(weights=[1, 3]))
        assert rows.observations.weight.tolist() == [1, 3]
        assert rows.columns["weight"] == "weights"
        assert "sampling weights" in notes(rows)


class TestH2O:
    @pytest.mark.parametrize(
        ("classes", "columns"),
        [([0, 1], ["p0", "p1"]), (["cat", "dog"], ["cat", "dog"]), (["p0", "p1"], ["p0", "p1"])],
    )
    def test_probabilities_follow_predict(self, classes, columns):
        predictions = {"predict": classes, columns[0]: [0.75, 0.5], columns[1]: [0.25, 0.5]}
        rows = aligned(predictions, {"id": [8, 3], "kind": classes}, need="probabilities")
        assert true_class_probability(rows) == [0.75, 0.5]
        assert "by position" in notes(rows)

    def test_labels_may_be_bound_on_as_a_column(self):
        frame = {"predict": [1, 1], "p0": [0.75, 0.5], "p1": [0.25, 0.5], "label": [0, 1]}
        assert pairs(aligned(frame)) == [(0, 1), (1, 1)]
        assert true_class_probability(aligned(frame, need="probabilities")) == [0.75, 0.5]


class TestKaggle:
    solution = pd.DataFrame(
        {
            "PassengerId": [1, 2, 3, 4],
            "Survived": [0, 1, 1, -1],
            "Usage": ["Public", "Private", "Private", "Ignored"],
        }
    )
    submission = pd.DataFrame({"PassengerId": [4, 3, 2, 1], "Survived": [1, 0, 1, 0]})

    @pytest.mark.parametrize(
        "named",
        [
            {},
            {"y_true": "Survived"},
            {"id": "PassengerId"},
            {"y_true": "Survived", "y_pred": "Survived"},
        ],
    )
    def test_one_name_is_prediction_and_label(self, named):
        rows = aligned(self.submission, self.solution, **named)
        assert pairs(rows) == [(0, 0), (1, 1), (1, 0)]
        assert rows.columns == {"id": "PassengerId", "y_true": "Survived", "y_pred": "Survived"}
        assert "Left out 1 row whose Usage is Ignored" in notes(rows)

    def test_where_chooses_a_leaderboard(self):
        rows = aligned(self.submission, self.solution, where={"Usage": "Private"})
        assert pairs(rows) == [(1, 1), (1, 0)]

    @pytest.mark.parametrize("need", ["probabilities", "anything"])
    def test_the_submission_may_hold_probabilities(self, need):
        submission = self.submission.assign(Survived=[0.5, 0.25, 0.75, 0.0])
        assert true_class_probability(aligned(submission, self.solution, need=need)) == [
            1,
            0.75,
            0.25,
        ]

    @pytest.mark.parametrize("truth", [{"kind": ["b", "a"]}, {"a": [0, 1], "b": [1, 0]}])
    def test_a_column_for_each_class(self, truth):
        submission = {"id": [2, 1], "a": [0.75, 0.5], "b": [0.25, 0.5]}
        rows = aligned(submission, {"id": [1, 2]} | truth, need="probabilities")
        assert true_class_probability(rows) == [0.5, 0.75]

    def test_a_copy_of_the_labels_is_not_the_prediction(self):
        predictions = self.solution[["PassengerId", "Survived"]].assign(guess=1)
        assert "y_pred=" in str(refusal(predictions, self.solution, y_true="Survived"))
