"""One runner serves a split, a learner's folds and partitions, in any order of the checks."""

import random
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import geinfer as gi
from geinfer.leakage import runner
from geinfer.leakage.checks.base import Check, flagging
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.search.shared_keys import SharedKeys
from geinfer.leakage.set_pair import Obstacle, SetPair
from geinfer.leakage.table import Pairs
from tests.leakage.helpers import finding, stacked

N_TRAIN, N_TEST = 400, 150


def numbers(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 6))).add_prefix("x")


@pytest.fixture
def sets():
    """Test rows 0-9 are copies, 10-24 rounded copies, 30-34 share a group, and 40-42 are early."""
    train = numbers(N_TRAIN)
    test = stacked(train[:10], train[10:25].round(3), numbers(N_TEST - 25, seed=1))
    both = stacked(train, test)
    both["y"] = np.random.default_rng(2).normal(size=len(both))
    both["who"] = both["day"] = np.arange(len(both))
    both.loc[N_TRAIN + np.arange(30, 35), "who"] = 50
    both.loc[N_TRAIN + np.arange(40, 43), "day"] = 7
    return both[:N_TRAIN], both[N_TRAIN:]


def on_folds(train, test, **keywords):
    """The audit of one split that a learner is given, with the test rows after the others."""
    rows = np.arange(len(train) + len(test))
    return gi.estimate_learner(
        DummyRegressor(),
        stacked(train, test),
        "y",
        metric="mse",
        method="holdout",
        cv=[(rows[: len(train)], rows[len(train) :])],
        **keywords,
    ).independence


def leaks(audit, first_row=0):
    return {
        each.check: [
            (row - first_row, partner)
            for row, partner in zip(each.test_rows, each.train_rows, strict=True)
        ]
        for each in audit.findings
        if each.status == "leak"
    }


def test_a_split_folds_and_partitions_agree(sets):
    expected = {
        "exact_copies": [(row, row) for row in range(10)],
        "near_copies": [(row, row) for row in range(10, 25)],
        "groups": [(row, 50) for row in range(30, 35)],
        "time_order": [(row, N_TRAIN - 1) for row in range(40, 43)],
    }
    roles = {"y_true": "y", "group": "who", "time": "day"}
    assert leaks(gi.audit(*sets, **roles)) == expected
    for role, other, check in (("group", "time", "time_order"), ("time", "group", "groups")):
        without = [each.drop(columns=roles[other]) for each in sets]
        with pytest.warns(gi.LeakageWarning):
            folds = on_folds(*without, **{role: roles[role]})
        assert leaks(folds, N_TRAIN) == {k: v for k, v in expected.items() if k != check}
    parts = gi.audit(*(dd.from_pandas(each, npartitions=2) for each in sets), **roles)
    # Partitions are not searched for near copies, and say so.
    assert leaks(parts) == {k: v for k, v in expected.items() if k != "near_copies"}
    assert "near_copies" in finding(parts, "scope").evidence["names"]


def test_rows_too_alike_to_tell_are_inconclusive_everywhere_until_ids_settle_it():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(3, size=(300, 3))).add_prefix("x").assign(y=rng.random(300))
    train, test = rows[:200], rows[200:]
    parts = [dd.from_pandas(each, npartitions=2) for each in (train, test)]
    audits = gi.audit(train, test, y_true="y"), gi.audit(*parts, y_true="y"), on_folds(train, test)
    assert {finding(each, "exact_copies").status for each in audits} == {"inconclusive"}
    rows["key"] = np.arange(300)
    assert gi.audit(rows[:200], rows[200:], y_true="y", id="key").status == "none_found"
    assert on_folds(rows[:200], rows[200:], id="key").status == "none_found"


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_the_checks_changes_nothing(sets, seed, monkeypatch):
    def audited():
        vectors = tuple(each.filter(like="x").to_numpy() for each in sets)
        roles = {"y_true": "y", "group": "who", "time": "day"}
        audit = gi.audit(*sets, **roles, embeddings=vectors, min_cosine=0.9999)
        return audit.status, sorted(audit.findings, key=lambda each: each.check), set(audit.notes)

    expected = audited()
    shuffled = random.Random(seed).sample(runner.CHECKS, len(runner.CHECKS))
    monkeypatch.setattr(runner, "CHECKS", shuffled if seed else runner.CHECKS[::-1])
    assert audited() == expected


def test_a_learners_audit_takes_accept():
    rows = numbers(300).assign(y=lambda frame: 2 * frame["x0"])
    suspected = on_folds(rows[:200], rows[200:])
    assert suspected.status == "suspect"
    assert "accept=['target']" in str(suspected)
    accepted = on_folds(rows[:200], rows[200:], accept="target")
    assert (accepted.status, accepted.accepted) == ("none_found", ("target",))


def test_a_new_check_runs_on_a_split_and_on_folds_with_no_other_change(sets, monkeypatch):
    def last_rows(pair, copied):
        found = gi.Finding(check="last", status="leak", count=1, message="The last rows.")
        return flagging(found, Pairs(*np.array([[len(pair.test) - 1], [len(pair.train) - 1]])))

    monkeypatch.setattr(runner, "CHECKS", [*runner.CHECKS, Check("last", last_rows)])
    expected = [(N_TEST - 1, N_TRAIN - 1)]
    assert leaks(gi.audit(*sets, y_true="y"))["last"] == expected
    with pytest.warns(gi.LeakageWarning):
        assert leaks(on_folds(*sets), N_TRAIN)["last"] == expected


def test_a_training_set_need_not_be_a_frame():
    def shards():
        yield from (["a", "b"], ["c", "d"], ["e", "f"])

    class Streamed(SetPair):
        n_train = 6

        def obstacle(self, needs):
            return None if needs == "counts" else Obstacle("The training set is a stream.")

        def shared_keys(self, role):
            sought = list(self.test.roles[role])
            seen = enumerate(key for shard in shards() for key in shard)
            pairs = Pairs(*np.array([(sought.index(k), at) for at, k in seen if k in sought]).T)
            return SharedKeys(pairs=pairs, n_rows=len(pairs), n_keys=len(pairs))

    first_shard = Dataset("train", numbers(2), {"group": np.array(next(shards()))})
    test = replace(first_shard, name="test", frame=numbers(2, 1), roles={"group": ["z", "e"]})
    audit = runner.run_audit([Streamed(first_shard, test)])
    assert (leaks(audit), audit.n_train) == ({"groups": [(1, 4)]}, {"train": 6})
