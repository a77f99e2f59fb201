"""Crossed groups, keys of several columns, and what the rows bring besides their roles."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.data.outcomes import NUMBERS, VALUES
from geinfer.data.training import TrainingSets


@pytest.fixture
def runs():
    item, seed = np.divmod(np.arange(36), 3)
    value = np.random.default_rng(0).normal(size=36)
    return pd.DataFrame({"item": item, "seed": seed, "topic": item // 3, "value": value})


def codes(frame, group):
    return [
        each.tolist() for each in bind(frame, None, {"group": group}, VALUES).observations.groups
    ]


def test_crossed_units_come_as_names_arrays_or_a_frame(runs):
    both = [runs.item.tolist(), runs.seed.tolist()]
    for group in (["item", "seed"], [runs.item, "seed"], both, runs[["item", "seed"]]):
        assert codes(runs, group) == both
    assert len(bind(None, None, {"id": both, "value": runs.value}, VALUES).positions) == 36


@pytest.mark.parametrize("group", [["item", "topic"], ["topic", "item"], ["one", "topic"]])
def test_nested_units_reduce_to_the_outer_one(runs, group):
    rows = bind(runs.assign(one=7), None, {"group": group}, VALUES)
    assert [each.tolist() for each in rows.observations.groups] == [runs.topic.tolist()]
    assert rows.columns["group"] == "topic"
    assert rows.role_values("group").tolist() == runs.topic.tolist()


def test_a_list_as_long_as_the_table_holds_values(runs):
    assert codes(runs[:3], ["item", "item", "b"]) == [[1, 1, 0]]
    with pytest.raises(gi.InputError, match="Did you mean 'seed'"):
        codes(runs, ["item", "sead"])


def test_what_keeps_one_unit_together_refuses_crossed_ones(runs):
    with pytest.raises(gi.InputError, match="lists several"):
        gi.split(runs, group=["item", "seed"])
    with pytest.raises(gi.InputError, match="lists several"):
        gi.estimate_learner(Ridge(), runs, "value", metric="mae", group=["item", "seed"])
    table = runs.assign(split=runs.topic)
    with pytest.raises(gi.InputError, match="lists several"):
        gi.estimate_resampled(table, metric="mean", method="cv", group=["item", "seed"])


def test_a_key_of_several_columns_joins_in_any_order_and_type(runs):
    labels = runs.rename(columns={"value": "y_true"})
    shuffled = runs.sample(frac=1, random_state=0).astype({"item": str, "seed": float})
    predictions = shuffled.rename(columns={"value": "y_pred"})
    data = bind(predictions, labels, {"id": ["item", "seed"]}, NUMBERS).observations
    assert data.y_pred.tolist() == data.y_true.tolist()
    assert [name for name, _ in data.others] == ["item", "seed", "topic"]
    with pytest.raises(gi.InputError, match=r"The key of 'topic', 'seed'.*repeated"):
        bind(runs, None, {"id": ["topic", "seed"]}, VALUES)


def test_parts_of_a_key_do_not_run_together():
    frame = {"a": ["x, y", "x", "1"], "b": ["z", "y, z", None], "value": [1, 2, 3]}
    with pytest.raises(gi.InputError, match="is missing in 1 row") as caught:
        bind(frame, None, {"id": ["a", "b"]}, VALUES)
    assert len(caught.value.problems) == 1


def test_other_columns_follow_the_kept_rows(runs):
    runs.loc[0, "value"] = np.nan
    data = bind(runs, None, {"group": "topic"}, VALUES, "drop").observations
    part = data.take(np.arange(35) < 4).take(np.array([3, 0]))
    assert {name: cells.tolist() for name, cells in part.others} == {"item": [1, 0], "seed": [1, 1]}


def test_training_labels_come_from_every_set_that_has_them():
    rows = bind({"y": [1, 2], "y_pred": [1, 1]}, None, {"y_true": "y"}, NUMBERS)
    sets = {"a": {"y": [3, np.nan, -4]}, "b": {"x": [0]}, "c": {"y": [np.inf, 9]}}
    assert rows.trained_on(TrainingSets(sets)).observations.train_labels == (3, -4, 9, 2, 4)


def test_an_audit_counts_the_keys_that_both_sets_have(runs):
    (found,) = gi.audit(runs[:20], runs[16:], id=["item", "seed"], checks="ids").findings[:1]
    assert (found.check, found.status, found.count) == ("ids", "leak", 4)
