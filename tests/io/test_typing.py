"""What a column's text becomes."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from geinfer.data.frames import read_deferring
from geinfer.io.context import require_settled
from tests.io.helpers import cells, notes, values


@pytest.fixture
def column(read_text):
    def read(written, **options):
        rows = "".join(f"r{i}\t{cell}\n" for i, cell in enumerate(written))
        return read_text("row\tx\n" + rows, **options)["x"]

    return read


@pytest.mark.parametrize(
    ("written", "expected", "dtype"),
    [
        (["1", "-2", "+3"], [1, -2, 3], "int64"),
        (["9007199254740993", ""], [2**53 + 1, None], "Int64"),
        (["9007199254740993", "NA"], [2**53 + 1, None], "Int64"),
        (["18446744073709551615", ""], [2**64 - 1, None], "UInt64"),
        ([" 1", "2 "], [1, 2], "int64"),
        (["1", "2.0", "1e3", "-inf"], [1, 2, 1000, -np.inf], "float64"),
        (["0.5", "NA", "#DIV/0!", "n/a", "NaN"], [0.5, None, None, None, None], "float64"),
        (["nan", "NaN"], [None, None], "float64"),
        (["1.234", "2.500"], [1.234, 2.5], "float64"),
        (["0,5", "1,234", "-1,5E-03"], [0.5, 1.234, -0.0015], "float64"),
        (["1,234", "1,234,567", "12"], [1234, 1234567, 12], "int64"),
        (["1,234.5", "12,34,567"], [1234.5, 1234567], "float64"),
        (["1.234,5", "1.234"], [1234.5, 1234], "float64"),
        (["1\u202f234,5", "2\xa0000"], [1234.5, 2000], "float64"),
        (["1'234.5"], [1234.5], "float64"),
        (["0,123", "0,456"], [0.123, 0.456], "float64"),
        (["57%", "0.7 %", "0", "100%"], [0.57, 0.007, 0, 1], "float64"),
        (["12,5%"], [0.125], "float64"),
        (["$1,200.50", "-$3", "($4.25)"], [1200.5, -3, -4.25], "float64"),
        (["1,50 €", "2,25- €"], [1.5, -2.25], "float64"),
        (["\u22121.5", "\uff11\uff12.5"], [-1.5, 12.5], "float64"),
        (["TRUE", "true", "False"], [True, True, False], "bool"),
        (["TRUE", "NA", ""], [True, None, None], "boolean"),
    ],
)
def test_values(column, written, expected, dtype):
    read = column(written)
    assert values(read) == expected
    assert read.dtype == dtype


@pytest.mark.parametrize(
    "written",
    [
        ["NA", "None", "null", "EU"],
        ["NA", "None"],
        ["NA", "None", "1", "2"],
        ["007", "7"],
        ["007", "7.5"],
        ["+007", "7"],
        ["0x1F", "31"],
        ["123456789012345678901234567890", "1"],
        ["9007199254740993", "5.0"],
        ["12e456", "123456"],
        ["0.5", "0,5"],
        ["5", "5%"],
        ["$5", "€5"],
        ["(1)", "(2)"],
        ["1.2.10", "1.2.11"],
        ["12,34", "1,2,3"],
        ["2024-02-30"],
        ["about 3", "4"],
        ["yes", "no"],
        ["+", "-"],
    ],
)
def test_text_that_a_number_would_change_stays_text(column, written):
    assert column(written).tolist() == written


def test_a_late_cell_decides_as_much_as_an_early_one(column):
    assert column(["1"] * 5000 + ["007"]).iloc[0] == "1"
    assert column(["1,234"] * 5000 + ["0,5"]).iloc[0] == 1.234
    assert column(["NA"] * 5000 + ["0.5"]).isna().sum() == 5000


def test_floats_are_read_to_the_last_bit(column):
    bits = np.random.default_rng(0).integers(0, 2**63, 5000).view(np.float64)
    floats = bits[np.isfinite(bits)].tolist()
    assert column(map(repr, floats)).tolist() == floats
    assert column(repr(each).replace(".", ",") for each in floats).tolist() == floats


def test_measurements_may_have_gaps_and_totals_far_down(read_text):
    floats = np.random.default_rng(0).random(300).tolist()
    rows = "id,x\n" + "".join(f"{i},{x!r}\n" for i, x in enumerate(floats))
    assert values(read_text(f"{rows},\nTotal,{sum(floats)}\n")["x"]) == floats
    assert values(read_text(f"{rows}300,NA\n")["x"]) == [*floats, None]


def test_a_spreadsheets_error_is_no_class(column):
    assert values(column(["cat", "#N/A", "#1"])) == ["cat", None, "#1"]


@pytest.mark.parametrize(
    "content", ['a,x\nu,5\nv,"1,234"\n', "a;x\nu;5\nv;1,234\n", "a;x\nu;5\nv;1.234\n"]
)
def test_a_mark_that_could_be_either_is_refused_until_named(read_text, content):
    with pytest.raises(gi.InputError, match=r"line 3, column 'x': '1.234'.*decimal=','.*--decimal"):
        read_text(content)
    read = {read_text(content, decimal=mark)["x"][1] for mark in ".,"}
    assert read == {1.234, 1234}


def test_another_column_settles_the_mark(read_text):
    assert read_text("a;x\n0,5;1.234\n")["x"][0] == 1234
    assert read_text("a;x\n0.5;1.234\n")["x"][0] == 1.234
    frame = read_text('a,x\n0.5,"1,234"\n')
    assert frame["x"][0] == 1234
    assert "in 'x', read numbers whose decimal mark is a point" in notes(frame)
    with pytest.raises(gi.InputError, match="ambiguous"):
        read_text("a;b;x\n0,5;0.5;1,234\n")


def test_an_ambiguous_column_can_wait_until_it_is_used(saved):
    frame = read_deferring(saved("y,when\n1,01/02/2024\n"))
    assert cells(frame) == {"y": [1], "when": ["01/02/2024"]}
    require_settled(frame, "y")
    with pytest.raises(gi.InputError, match="--date-order dmy"):
        require_settled(frame, "when")


@pytest.mark.parametrize(
    "written",
    [
        ["2024-02-01", "2024-01-31"],
        ["2024/2/1", "2024/01/31"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/2024", "1/31/2024"],
        ["2/1/24", "1/31/24"],
        ["01/02/24", "31/01/24"],
        ["1.2.2024", "31.01.2024"],
        ["1 Feb 2024", "31-JAN-24"],
        ["Feb. 1, 2024", "Wednesday, January 31st, 2024"],
        ["2024-02-01T00:00:00", "1/31/2024 12:00 AM"],
    ],
)
def test_spellings_of_dates(column, written):
    assert values(column([*written, "NA"])) == [
        pd.Timestamp("2024-02-01"),
        pd.Timestamp("2024-01-31"),
        None,
    ]


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-31T13:30:00Z",
        "2024-01-31 19:00:00+05:30",
        "2024-01-31 14:30:00 +0100",
        "2024-01-31 13:30:00 UTC",
        "31/01/2024 8:30 AM EST",
        "Wed, 31 Jan 2024 13:30:00 GMT",
        "Jan 31, 2024 3:30 PM GMT+2",
    ],
)
def test_times_with_zones_become_utc(column, written):
    read = column([written, "2024-07-01T00:00:00+02:00"])
    assert read.tolist() == [pd.Timestamp("2024-01-31 13:30Z"), pd.Timestamp("2024-06-30 22:00Z")]


def test_nanoseconds_are_kept(column):
    assert column(["2024-01-31 00:00:00.000000001"])[0].nanosecond == 1


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["01/01/2024", "01/02/2024"], "line 3, .*'01/02/2024' .* 01 February 2024 or 02 January"),
        (["01.02.2024"], r"date_order='dmy' \(--date-order dmy\) or date_order='mdy'"),
        (["24-01-15", "24-02-03"], "date_order='ymd'"),
        (["13/01/2024", "01/13/2024"], "line 3, .*Write every date in one order"),
        (["2024-01-31 10:00Z", "2024-01-31 11:00"], "line 3, .*--timezone UTC"),
        (["2024-01-31 10:00 IST"], "--timezone"),
    ],
)
def test_dates_are_never_guessed(column, written, expected):
    with pytest.raises(gi.InputError, match=expected):
        column(written)


def test_options_settle_dates(column):
    assert column(["01/02/2024"], date_order="dmy")[0] == pd.Timestamp("2024-02-01")
    assert column(["01/02/2024"], date_order="mdy")[0] == pd.Timestamp("2024-01-02")
    with pytest.raises(gi.InputError, match="'13/01/2024' is not a date under date_order='mdy'"):
        column(["13/01/2024"], date_order="mdy")
    ten = pd.Timestamp("2024-01-31 10:00Z")
    mixed = column(["2024-01-31 10:00Z", "2024-01-31 11:00"], timezone="Europe/Berlin")
    assert mixed.tolist() == [ten, ten]
    assert column(["2024-01-31 11:00"], timezone="Europe/Berlin")[0] == ten
    with pytest.raises(gi.InputError, match="ambiguous in timezone"):
        column(["2024-10-27 02:30"], timezone="Europe/Berlin")
