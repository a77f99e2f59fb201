import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import geinfer as gi
from geinfer.data.frames import as_frame, find_column
from geinfer.errors import InputError

COLUMNS = {"id": [2**53 + 1, None], "class": ["NA", "b"]}


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).lazy(),
        pl.DataFrame(COLUMNS, schema_overrides={"class": pl.Categorical}),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        [{"id": 2**53 + 1, "class": "NA"}, {"class": "b"}],
    ],
)
def test_tables_convert_without_loss(data):
    frame = as_frame(data, "labels")
    assert int(frame["id"][0]) == 2**53 + 1
    assert pd.isna(frame["id"][1])
    assert frame["class"].tolist() == ["NA", "b"]


def test_an_array_has_numbered_columns():
    assert as_frame(np.eye(2), "train").to_dict("list") == {0: [1, 0], 1: [0, 1]}


def test_a_dask_frame_is_never_collected():
    with pytest.raises(InputError, match="labels is a Dask"):
        as_frame(dd.from_pandas(pd.DataFrame({"a": [1]}), npartitions=1), "labels")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (3, "must be a frame"),
        (np.zeros((2, 2, 2)), "must be a frame"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": pd.Series([1], [0]), "b": pd.Series([1], [5])}, "different indexes"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        as_frame(data, "labels")


def test_a_header_is_found_whatever_its_case_or_spaces():
    assert find_column(pd.DataFrame(columns=[" Price\u00a0"]), "price", "test") == " Price\u00a0"
    assert find_column(pd.DataFrame(columns=["Y True"]), "y_true", "test") == "Y True"
    assert find_column(pd.DataFrame(columns=["Y", "y"]), "y", "test") == "y"


def test_two_headers_that_fit_are_refused():
    with pytest.raises(InputError, match="2 columns in test could be 'ab'"):
        find_column(pd.DataFrame(columns=["Ab", "aB"]), "ab", "test")


def test_a_missing_column_lists_those_present_and_the_nearest():
    with pytest.raises(InputError, match=r"Did you mean 'price'\?.*'age', 'price'"):
        find_column(pd.DataFrame(columns=["age", "price"]), "prise", "test")


def test_a_lone_column_is_the_label_unless_the_predictions_have_their_own():
    predictions = pd.DataFrame({"y_pred": [1, 0, 1, 1]})
    labels = pd.DataFrame({"churn": [1, 0, 0, 1]})
    assert gi.estimate(predictions, labels, metric="error").point == 0.25
    with pytest.raises(gi.InputError, match="could be 'truth' in predictions or 'churn'"):
        gi.estimate(predictions.assign(truth=1), labels, metric="error")
