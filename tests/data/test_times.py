import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import geinfer as gi
from geinfer.data.keys import encode_times
from geinfer.errors import InputError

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
