"""Ids, groups and times."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.leakage.helpers import finding, pairs, stacked


def ids(values):
    return pd.DataFrame({"id": values})


def test_shared_ids_with_no_features_are_a_leak():
    result = gi.audit(ids(["a", "b", "c"]), ids(["z", "c"]))
    assert result.status == "leak"
    assert result.flagged[["test_id", "train_row"]].to_numpy().tolist() == [["c", 2]]
    assert finding(result, "exact_copies").status == "not_checked"


def test_two_plain_numberings_with_no_features_are_inconclusive():
    assert gi.audit(ids(range(1, 81)), ids(range(1, 21))).status == "inconclusive"


def test_two_numberings_of_unrelated_rows_are_clean(train, fresh):
    result = gi.audit(train.assign(id=range(1000)), fresh.assign(id=range(200)))
    assert result.status == "none_found"
    assert "only row numbers" in finding(result, "ids").message


def test_equal_ids_with_equal_features_are_a_leak_even_where_rows_do_not_identify(rng):
    rows = pd.DataFrame(rng.integers(3, size=(500, 4))).add_prefix("x")
    rows["id"] = rng.permutation(500) + 1000
    assert pairs(gi.audit(rows[:400], rows[380:])) == [(row, 380 + row) for row in range(20)]


def test_ids_near_2_to_the_60_are_told_apart():
    result = gi.audit(ids([2**60, 2**60 + 2]), ids([2**60 + 1]))
    assert finding(result, "ids").status == "none_found"


def test_shared_groups_flag_every_row_of_the_group(train, fresh):
    train["patient"], fresh["patient"] = np.arange(1000) // 10, 98 + np.arange(200) // 10
    result = gi.audit(train, fresh, group="patient")
    assert result.flagged["test_row"].tolist() == list(range(20))
    assert finding(result, "groups").evidence["n_keys"] == 2


def test_a_named_index_can_take_a_role(train, fresh):
    train.index, fresh.index = pd.RangeIndex(1000, name="who"), pd.RangeIndex(997, 1197, name="who")
    assert len(gi.audit(train, fresh, group="who").flagged) == 3


def test_a_missing_group_is_not_a_clean_result(train, fresh):
    groups = (np.arange(1000.0), np.append(np.arange(1000.0, 1199), np.nan))
    assert gi.audit(train, fresh, group=groups).status == "inconclusive"


@pytest.mark.parametrize(
    ("first_day", "embargo", "n_flagged"),
    [(1000, None, 0), (999, None, 1), (990, None, 10), (1000, "7D", 7), (1007, "7D", 0)],
)
def test_test_rows_must_come_after_the_training_rows(train, fresh, first_day, embargo, n_flagged):
    train["day"] = pd.to_datetime(np.arange(1000)[::-1], unit="D")
    fresh["day"] = pd.to_datetime(first_day + np.arange(200), unit="D")
    result = gi.audit(train, fresh, time="day", embargo=embargo)
    assert pairs(result) == [(row, 0) for row in range(n_flagged)]


def test_an_undeclared_entity_is_suspect_whatever_its_name(rng):
    who = rng.integers(60, size=1500)
    traits = rng.normal(size=(60, 4))[who] + rng.normal(0, 0.7, (1500, 4))
    rows = pd.DataFrame(traits, columns=["a", "b", "c", "y_true"]).assign(k=who)
    result = gi.audit(rows[:1200], rows[1200:])
    assert (result.status, finding(result, "entities").evidence["column"]) == ("suspect", "k")
    unrelated = rows.assign(k=rng.permutation(who))
    assert gi.audit(unrelated[:1200], unrelated[1200:]).status == "none_found"


def test_ids_are_reported_beside_positions(train, fresh):
    test = stacked(train.iloc[[6]], fresh).assign(id=[f"t{row}" for row in range(201)])
    flagged = gi.audit(train.assign(id=[f"r{row}" for row in range(1000)]), test).flagged
    assert flagged[["test_id", "train_id"]].to_numpy().tolist() == [["t0", "r6"]]
