import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geinfer.data.keys import encode, find_key
from geinfer.errors import InputError

WAYS_TO_STORE = [
    np.array,
    lambda v: np.array(v, dtype=float),
    lambda v: pd.array(v, dtype="Int64"),
    lambda v: pd.array(v, dtype="int64[pyarrow]"),
    lambda v: [str(x) for x in v],
    lambda v: pd.Series([f"{x}.0" for x in v], dtype="string"),
    lambda v: [Decimal(x) for x in v],
    pd.Categorical,
    pl.Series,
    pa.array,
]


def codes(*columns, **options):
    return [part.tolist() for part in encode(*columns, **options).codes]


@given(
    st.lists(st.integers(-(10**9), 10**9) | st.integers(-3, 3), min_size=1, max_size=12),
    st.sampled_from(WAYS_TO_STORE),
    st.sampled_from(WAYS_TO_STORE),
)
def test_codes_are_ranks_however_the_numbers_are_stored(values, first, second):
    ranks = [sorted(set(values)).index(value) for value in values]
    keys = encode(first(values), second(values[::-1]))
    assert [part.tolist() for part in keys.codes] == [ranks, ranks[::-1]]
    assert keys.notes == ()


@pytest.mark.parametrize(
    "exact", [np.array([2**53 + 1]), [str(2**53 + 1)], pl.Series([2**53 + 1, None])]
)
def test_a_large_integer_is_not_its_nearest_float(exact):
    ours, theirs = codes(exact, [float(2**53)])
    assert ours[0] != theirs[0]


def test_signed_and_unsigned_integers_do_not_wrap_or_round():
    unsigned = np.array([2**64 - 1, 2**64 - 2, 5], dtype=np.uint64)
    assert codes(unsigned, np.array([-1, 5])) == [[3, 2, 1], [0, 1]]
    assert codes(np.array([-128, 127], dtype=np.int8)) == [[0, 1]]


def test_every_kind_of_missing_value_has_no_code():
    assert codes(["a", None, np.nan, pd.NA, "", " "]) == [[0, -1, -1, -1, -1, -1]]
    assert codes(pd.arrays.ArrowExtensionArray(pa.array([1.0, np.nan, None]))) == [[0, -1, -1]]


def test_leading_zeros_match_a_number_with_a_note():
    keys = encode(["007", "010"], [10, 7])
    assert [part.tolist() for part in keys.codes] == [[0, 1], [1, 0]]
    assert "leading zeros" in keys.notes[0]


def test_leading_zeros_that_tell_ids_apart_are_kept_or_refused():
    assert len(encode(["007", "07", "7"], ["7", "007"]).values) == 3
    with pytest.raises(InputError, match="leading zeros"):
        encode(["007", "07"], [7])


def test_codes_that_are_equal_only_as_numbers_stay_apart():
    assert len(encode(["1.1", "1.10"], ["1.10", "1.1"], kind="classes").values) == 2


@pytest.mark.parametrize("variant", ["CAFÉ", " café ", "cafe\u0301", "café\u00a0"])
def test_spellings_of_a_class_are_reconciled_with_a_note(variant):
    keys = encode(["café", "tea"], [variant, "tea"], kind="classes")
    assert keys.codes[0].tolist() == keys.codes[1].tolist()
    assert keys.values.tolist() == ["café", "tea"]
    assert "taken as the same" in keys.notes[0]


def test_case_that_both_columns_use_is_refused_unless_declared():
    with pytest.raises(InputError, match="differ only in case"):
        encode(["us", "US"], ["US", "us"], kind="classes")
    keys = encode(pd.Categorical(["us", "US"]), ["US", "us"], kind="classes")
    assert len(keys.values) == 2
    assert "kept apart" in keys.notes[0]


def test_mixed_case_ids_differ_by_case_but_a_change_of_case_does_not():
    assert len(encode(["aB1", "xY2"], ["Ab1", "Qq3"]).values) == 4
    assert len(encode(["P1", "P2"], ["p2", "p1"]).values) == 2


def test_groups_merge_as_people_type_them_but_codes_keep_their_case():
    assert codes(["South", " south", "SOUTH"], kind="groups") == [[0, 0, 0]]
    assert codes(["a", "a ", "A"], kind="groups") == [[1, 1, 0]]


def test_dates_match_across_units_and_text():
    seconds = np.array(["2024-01-02", "2024-01-01"], dtype="datetime64[s]")
    others = seconds.astype("datetime64[ns]"), [dt.date(2024, 1, 2)], ["2024-01-01"]
    assert codes(seconds, *others) == [[1, 0], [1, 0], [1], [0]]


def test_lists_are_refused():
    with pytest.raises(InputError, match="single values"):
        encode(pd.Series([[1], [2, 3]]))


def test_a_key_is_found_from_text():
    assert find_key((0, 1), "1") == 1
    assert find_key((False, True), "TRUE") == 1
    assert find_key(("a", "A"), "A") == 1
    assert find_key(("no", "yes"), "maybe") is None
