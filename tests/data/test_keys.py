import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geinfer as gi
from geinfer.data.keys import encode, encode_times, find_key, hash_values
from geinfer.data.vectors import as_vector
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


DAYS = ["2024-10-02", "2023-12-31", "2024-09-30"]


@pytest.mark.parametrize(
    "latest_first_earliest_second",
    [
        [10, -1, 9.5],
        [2**62 + 2, 2**62, 2**62 + 1],
        ["10", "2", "09"],
        DAYS,
        pd.Categorical(DAYS),
        pd.to_datetime(DAYS),
        pd.to_datetime(DAYS).tz_localize("Asia/Tokyo"),
        pd.PeriodIndex(DAYS, freq="M"),
        pd.arrays.ArrowExtensionArray(pa.array([dt.date.fromisoformat(day) for day in DAYS])),
        pd.to_timedelta([3, 1, 2], unit="h"),
        ["02/10/2024", "31/12/2023", "30/09/2024"],
        ["10/2/2024", "12/31/2023", "9/30/2024"],
        ["2 Oct 2024", "31 Dec 2023", "30 Sep 2024"],
        ["2024/10/2", "2023/12/31", "2024/9/30"],
        ["2024-10", "2023-12", "2024-9"],
        ["2024Q4", "2023Q4", "2024Q3"],
        ["2024-W40", "2023-W52", "2024-W09"],
        ["2024-01-01T01:00-05:00", "2024-01-01T09:00+09:00", "2024-01-01T03:00Z"],
        pd.Categorical(["late", "early", "mid"], ["early", "unused", "mid", "late"], ordered=True),
    ],
)
def test_times_are_ranked_in_time_order(latest_first_earliest_second):
    assert encode_times(latest_first_earliest_second).codes[0].tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["01/02/2024", "02/01/2024"], "day or the month"),
        (["13/02/2024", "02/13/2024"], "day or the month"),
        (["week 9", "week 10"], "no certain order"),
        (["Jan", "Feb"], "no certain order"),
        (["1/2/24", "1/3/24"], "no certain order"),
        (["2020.9", "2020.10"], "no certain order"),
        (["2024-02-30", "2024-01-01"], "2024-02-30"),
        (["2024-13-01", "2024-01-01"], "2024-13-01"),
        (["2024-01-01T00:00Z", "2024-01-01T00:00"], "time zone"),
    ],
)
def test_text_is_never_ordered_by_guess(times, cause):
    with pytest.raises(InputError, match=cause):
        encode_times(times)


def test_columns_share_one_scale():
    times = encode_times(["2024-01-02", None], np.array(["2024-01-01", "2024-01-02"], "M8[s]"))
    assert [part.tolist() for part in times.codes] == [[1, -1], [0, 1]]
    assert times.values[0] == pd.Timestamp("2024-01-01")


@pytest.mark.parametrize("other", [[1, 2], pd.to_datetime(DAYS, utc=True)])
def test_columns_on_different_scales_are_refused(other):
    with pytest.raises(InputError, match="mixes"):
        encode_times(DAYS, other)


@pytest.mark.parametrize(
    "layout",
    [
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%d%b%Y",
        "%B %d, %Y at %I:%M %p",
        "%b. %d, %Y",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y%m%dT%H%M%S",
        "%Y-%m-%d %H",
    ],
)
def test_dates_are_read_in_the_usual_layouts(layout):
    days = pd.to_datetime(DAYS)
    assert list(encode_times(days.strftime(layout)).values.date) == sorted(days.date)


def test_dates_in_a_frame_give_what_they_give_from_the_file(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.date_range("2023-12-01", periods=80).strftime("%m/%d/%y")
    frame = pd.DataFrame({"day": days, "value": rng.normal(size=80).cumsum().round(2)})
    frame.sample(frac=1, random_state=0).to_csv(path := tmp_path / "a.csv", index=False)
    found = [gi.estimate(data, metric="mean", time="day") for data in (path, pd.read_csv(path))]
    assert found[0].interval == found[1].interval


def test_equal_values_hash_alike_in_any_type():
    def hashed(values, **options):
        return hash_values(as_vector(values, "cells"), **options).tolist()

    whole = hashed([1, 0, 2**60 + 1])
    assert hashed(["1", "-0.0", str(2**60 + 1)]) == whole
    assert hashed(np.float32([1, -0.0])) == hashed([True, False]) == whole[:2]
    assert hashed([2**60]) != whole[2:]
    assert hashed(["007"]) != hashed([7])
    assert hashed([None, "a"])[0] == hashed([np.nan])[0]
    noon = pd.to_datetime(["2024-03-01 12:00Z"])
    assert hashed(noon.as_unit("s"), times=True) == hashed(["2024-03-01T13:00+01:00"], times=True)
