from types import SimpleNamespace

import pandas as pd
import pytest

import geinfer as gi
from tests.leakage.helpers import finding, stacked
from validation.leakage.real import CASES


def test_what_files_cannot_show_is_listed_as_not_checked(train, fresh):
    result = gi.audit(train, fresh)
    unchecked = {each.check for each in result.findings if each.status == "not_checked"}
    assert {"preprocessing", "feature_selection", "test_reuse", "groups"} <= unchecked
    assert "can't rule it out" in str(result)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"group": "patient"}, "patient"),
        ({"features": ["normal", "hieght"]}, "hieght"),
        ({"ignore": "nothing"}, "nothing"),
        ({"checks": "copies"}, "exact_copies"),
        ({"embargo": 3}, "time"),
        ({"group": ([1], [2])}, "1,000 rows"),
    ],
)
def test_options_that_cannot_apply_are_errors(train, fresh, keywords, message):
    with pytest.raises(gi.InputError, match=message):
        gi.audit(train, fresh, **keywords)


def test_frames_that_cannot_be_compared_are_errors(train, fresh):
    with pytest.raises(gi.InputError, match="no columns in common"):
        gi.audit(train, fresh.add_suffix("_x"))
    with pytest.raises(gi.InputError, match="no rows"):
        gi.audit(train, fresh[:0])


def test_a_column_that_cannot_be_compared_is_listed_and_hides_nothing(train, fresh):
    test = stacked(train[:2], fresh)
    result = gi.audit(
        *(rows.assign(extra=[SimpleNamespace(a=1)] * len(rows)) for rows in (train, test))
    )
    assert finding(result, "columns").evidence == {"column": "extra"}
    assert len(result.flagged) == 2


def test_the_frames_are_left_as_they_were(train, fresh):
    before = train.copy(), fresh.copy()
    gi.audit(train, fresh, y_true="member", group="city")
    pd.testing.assert_frame_equal(train, before[0])
    pd.testing.assert_frame_equal(fresh, before[1])


@pytest.mark.parametrize(
    ("name", "status", "check", "count"),
    [
        ("heart", "leak", "exact_copies", 198),
        ("heart, deduplicated", "none_found", "exact_copies", 0),
        ("wine", "leak", "exact_copies", 72),
        ("Titanic", "inconclusive", "exact_copies", 0),
        ("Wisconsin", "leak", "ids", 4),
        ("Parkinsons, group named", "leak", "groups", 1175),
        ("Parkinsons", "suspect", "entities", 1175),
        ("bike", "leak", "target", 2),
    ],
)
def test_real_data(real_data, name, status, check, count):
    result = CASES[name].audit(real_data)
    assert (result.status, finding(result, check).count) == (status, count)
    assert result.flagged.empty == (status != "leak")


def test_banking77s_normalised_matches_are_all_flagged(real_data):
    case = CASES["banking77"]
    train, test = (
        part["text"].str.lower().str.replace(r"[^\w\s]", "", regex=True).str.split().str.join(" ")
        for part in case.divide(gi.read(real_data / case.file))
    )
    (matching,) = test.isin(train).to_numpy().nonzero()
    assert len(matching) == 11
    assert set(matching) <= set(case.audit(real_data).flagged["test_row"])
