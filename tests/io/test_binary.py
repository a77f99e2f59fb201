"""Parquet, Feather and .npy."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import geinfer as gi
from tests.io.helpers import cells


def write_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)


WRITERS = [pq.write_table, pyarrow.feather.write_feather, write_stream]


@pytest.mark.parametrize("write", WRITERS)
def test_types_survive_whatever_the_file_is_called(tmp_path, write):
    stored = {
        "id": [2**53 + 1, None],
        "ok": [True, None],
        "code": ["1", "NA"],
        "doc": [{"subject": "law"}, None],
        "price": [decimal.Decimal("0.1"), decimal.Decimal("2.7")],
        "day": [datetime.date(2024, 1, 31), None],
    }
    write(pa.table(stored), tmp_path / "misnamed.csv")
    assert cells(gi.read(tmp_path / "misnamed.csv")) == {
        "id": [2**53 + 1, None],
        "ok": [True, None],
        "code": ["1", "NA"],
        "doc.subject": ["law", None],
        "price": [0.1, 2.7],
        "day": [pd.Timestamp("2024-01-31"), None],
    }


@pytest.mark.parametrize("write", WRITERS)
def test_a_truncated_file_is_refused(tmp_path, read_text, write):
    write(pa.table({"a": range(1000)}), tmp_path / "whole")
    with pytest.raises(gi.InputError, match="truncated"):
        read_text((tmp_path / "whole").read_bytes()[:-300], "cut")


@pytest.mark.parametrize("ids", [pd.RangeIndex(5, 8), pd.Index([9, 2, 4])])
def test_a_named_index_is_a_column_and_an_unnamed_one_is_not(tmp_path, ids):
    frame = pd.DataFrame({"y": [1, 0, 1]}, index=ids)
    frame.rename_axis("id").to_parquet(tmp_path / "named.parquet")
    frame.to_parquet(tmp_path / "unnamed.parquet")
    assert cells(gi.read(tmp_path / "named.parquet")) == {"id": list(ids), "y": [1, 0, 1]}
    assert list(gi.read(tmp_path / "unnamed.parquet")) == ["y"]


def test_a_folders_parts_come_in_the_order_they_were_numbered(tmp_path):
    for part in range(12):
        pq.write_table(pa.table({"n": [part]}), tmp_path / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert cells(gi.read(tmp_path)) == {"n": list(range(12))}
    pq.write_table(pa.table({"m": [1]}), tmp_path / "part.12.parquet")
    with pytest.raises(gi.InputError, match="differ in the columns 'm', 'n'"):
        gi.read(tmp_path)


def test_partition_folders_become_columns(tmp_path):
    stored = {"y": [1, 2, 3], "site": ["007", "007", "a/b"], "fold": [1, 2, 1]}
    pq.write_to_dataset(pa.table(stored), tmp_path, partition_cols=["site", "fold"])
    assert cells(gi.read(tmp_path)) == stored


def test_a_folder_without_parquet_says_what_it_holds(saved, tmp_path):
    saved("a\n1\n")
    with pytest.raises(gi.InputError, match=r"no Parquet files, only 'table\.csv'"):
        gi.read(tmp_path)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([0.1, 0.2], ">f8"), {"0": [0.1, 0.2]}),
        (np.asfortranarray([[1, 2], [3, 4]]), {"0": [1, 3], "1": [2, 4]}),
        (np.array([(1, "NA")], [("id", "i8"), ("y", "U2")]), {"id": [1], "y": ["NA"]}),
    ],
)
def test_npy(tmp_path, array, expected):
    np.save(tmp_path / "a.npy", array)
    assert cells(gi.read(tmp_path / "a.npy")) == expected


@pytest.mark.parametrize(
    ("array", "cut", "expected"),
    [
        (np.array([{}], object), None, "pickled"),
        (np.zeros((2, 2, 2)), None, "1 or 2 dimensions"),
        (np.zeros(2, complex), None, "not a table"),
        (np.zeros(10), -8, "truncated"),
        (np.zeros(10), 20, "truncated"),
    ],
)
def test_npy_faults(tmp_path, read_text, array, cut, expected):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(gi.InputError, match=expected):
        read_text((tmp_path / "a.npy").read_bytes()[:cut], "b.npy")


@pytest.mark.parametrize("unit", ["D", "M", "h", "ns"])
def test_npy_dates_in_any_unit(tmp_path, unit):
    np.save(tmp_path / "a.npy", np.array(["2024-02-01", "NaT"], f"M8[{unit}]"))
    assert cells(gi.read(tmp_path / "a.npy")) == {"0": [pd.Timestamp("2024-02-01"), None]}
