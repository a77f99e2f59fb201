import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from geinfer.distributed import audit, overlap
from tests.leakage.helpers import finding, pairs, stacked
from validation.leakage.planted import mixed_rows


def parted(frame, npartitions=3):
    return dd.from_pandas(frame, npartitions=npartitions)


@pytest.fixture
def leaky():
    """Test rows 0 to 4 are copies, 3 to 7 share ids, 10 on share groups, and 10 come too early."""
    rng = np.random.default_rng(0)
    train, fresh = mixed_rows(rng, 900), mixed_rows(rng, 195)
    train.loc[100, "price"] = np.nan
    train["seen"] = pd.to_datetime(rng.integers(50, size=900), unit="D")
    test = stacked(train.iloc[100:600:100], fresh.assign(seen=train["seen"][:195]))
    ids = np.arange(200) + 5000
    ids[3:8] = [1400, 1500, 1001, 1002, 1003]
    train = train.assign(id=np.arange(900) + 1000, who=np.arange(900) // 30, day=range(900))
    test = test.assign(id=ids.astype(str), who=np.repeat([77, 5], [10, 190]), day=range(890, 1090))
    return train, test.astype({"age": float, "visits": str, "city": "category", "member": bool})


@pytest.mark.parametrize("sampled", [20_000, 150], ids=["all rows", "a sample"])
def test_the_findings_are_those_in_memory(leaky, sampled, monkeypatch):
    monkeypatch.setattr(audit, "_SAMPLED_ROWS", sampled)
    keywords = {"group": "who", "time": "day", "embargo": 2}
    ours = gi.audit(parted(leaky[0]), parted(leaky[1], 2), **keywords)
    expected = gi.audit(*leaky, **keywords)
    for check, count in {"ids": 2, "exact_copies": 5, "groups": 190, "time_order": 12}.items():
        assert finding(ours, check) == finding(expected, check)
        assert finding(ours, check).count == count
    assert finding(ours, "near_copies").status == "not_checked"


def test_a_clean_split_and_coincidences(monkeypatch):
    monkeypatch.setattr(audit, "_SAMPLED_ROWS", 500)
    rng = np.random.default_rng(0)
    rows = mixed_rows(rng, 2000).assign(id=np.arange(2000) % 1500)
    clean = gi.audit(parted(rows[:1500]), parted(rows[1500:]))
    assert {finding(clean, check).status for check in ("ids", "exact_copies")} == {"none_found"}
    # Few rows of the sample would match by chance; many of the whole do.
    rows = pd.DataFrame(rng.integers(10, size=(50_000, 6))).add_prefix("x")
    result = gi.audit(parted(rows[:45_000]), parted(rows[45_000:]))
    assert finding(result, "exact_copies").status == "inconclusive"
    assert result.flagged.empty


def test_every_match_is_counted_where_only_some_are_listed(leaky, monkeypatch):
    monkeypatch.setattr(overlap, "MOST_LISTED", 40)
    monkeypatch.setattr(audit, "_SAMPLED_ROWS", 10)
    train = leaky[0].drop(columns="id")
    result = gi.audit(parted(train), parted(train[:300]), checks="exact_copies")
    assert finding(result, "exact_copies").count == 300
    assert pairs(result)[:40] == [(row, row) for row in range(40)]
    assert "lists at most" in result.notes[0]


@pytest.mark.parametrize("in_memory", [True, False])
def test_behind_an_estimate(leaky, in_memory):
    train, test = (rows.drop(columns=["id", "who", "day"]) for rows in leaky)
    test = test.assign(y_true=1, y_pred=np.arange(200) % 2)
    with pytest.warns(gi.LeakageWarning, match="5 of 200"):
        result = gi.estimate(
            test if in_memory else parted(test), metric="error", train={"fit": parted(train)}
        )
    assert pairs(result.independence) == [(row, 100 * row + 100) for row in range(5)]
    assert result.leak_effect.flagged.n == 5 if in_memory else "not measured" in result.notes[-1]


def test_sets_that_cannot_be_compared_are_errors(leaky):
    train, test = map(parted, leaky)
    with pytest.raises(gi.InputError, match="patient"):
        gi.audit(train, test, group="patient")
    with pytest.raises(gi.InputError, match="no columns in common"):
        gi.audit(train, test.add_suffix("_x"))


def test_nested_cells_are_compared(leaky):
    sets = [rows.drop(columns=["id", "who", "day"]) for rows in leaky]
    sets = [rows.assign(tags=[[int(age), 1] for age in rows["age"]]) for rows in sets]
    with dask.config.set({"dataframe.convert-string": False}):
        assert finding(gi.audit(*map(parted, sets)), "exact_copies").count == 5


def test_partitions_are_the_same_whichever_columns_are_read(tmp_path):
    rows = mixed_rows(np.random.default_rng(0), 1200)
    parted(rows, 12).to_parquet(tmp_path)
    train = dd.read_parquet(tmp_path).rename(columns={"age": "years"})
    test = rows[700:705].rename(columns={"age": "years"})
    assert pairs(gi.audit(train, test)) == [(row, 700 + row) for row in range(5)]


@pytest.mark.parametrize("written", [int, "Row-{}".format])
def test_shared_keys_are_found_beyond_a_partitions_first_rows(written, monkeypatch):
    monkeypatch.setattr(overlap, "_SHOWING_CASE", 3)
    train, test = (
        pd.DataFrame({"who": [written(each) for each in numbers]})
        for numbers in (range(1000, 1300), [*range(90), 1299, 1150, 1150])
    )
    if written is not int:
        test["who"] = test["who"].str.lower()
    found = finding(gi.audit(parted(train), parted(test, 2), group="who"), "groups")
    assert (found.test_rows, found.train_rows) == ((90, 91, 92), (299, 150, 150))
