import datetime
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

import geinfer as gi
from tests.io.helpers import cells, notes

ROWS = [["id", "y", "p"], ["007", "NA", 0.125], ["008", "None", 1.234]]
TABLE = {"id": ["007", "008"], "y": ["NA", "None"], "p": [0.125, 1.234]}


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_table_with_a_title_a_margin_and_totals(workbook):
    rows = [["Results"], [], *ROWS[:2], [], ROWS[2], ["Total", None, "=SUM(D4:D6)"]]
    frame = gi.read(workbook(data=[[None, *row] for row in rows]))
    assert cells(frame) == TABLE
    assert re.search("starts at row 3.*empty row.*from row 7", notes(frame))


def test_the_only_sheet_with_a_table_is_chosen(workbook):
    frame = gi.read(workbook(notes=[["Read me"], ["Made today"]], data=ROWS, blank=[]))
    assert cells(frame) == TABLE
    assert "sheet 'data'" in notes(frame)


def test_several_tables_need_a_choice(workbook):
    path = workbook(train=[["a", "b"], [1, 2]], test=ROWS)
    with pytest.raises(gi.InputError, match=r"'train', 'test' .*--sheet train"):
        gi.read(path)
    for sheet in ("Test", 1, "1"):
        assert cells(gi.read(path, sheet=sheet)) == TABLE
    with pytest.raises(gi.InputError, match="no sheet 'tset'"):
        gi.read(path, sheet="tset")


def test_stored_values_and_text_share_a_column(workbook):
    day = datetime.datetime(2024, 1, 31)
    rows = [
        ["x", "when", "ok"],
        [1.234, day, True],
        ["2,5", "2024-01-31", "false"],
        ["#N/A", None, True],
    ]
    assert cells(gi.read(workbook(data=rows))) == {
        "x": [1.234, 2.5, None],
        "when": [day, day, None],
        "ok": [True, False, True],
    }


def test_dates_that_a_spreadsheet_half_converted_are_doubted(workbook):
    path = workbook(data=[["when"], [datetime.datetime(2024, 1, 2)], ["13/02/2024"]])
    with pytest.raises(gi.InputError, match=r"row 3, .*swapped day and month"):
        gi.read(path)


def test_a_gap_in_a_single_column_is_a_missing_value(workbook):
    assert cells(gi.read(workbook(data=[["y"], [1], [], [0]]))) == {"y": [1, None, 0]}


def test_a_formula_without_a_result_is_not_taken_for_a_gap(workbook):
    with pytest.raises(gi.InputError, match="cell B2: its formula has no saved result"):
        gi.read(workbook(data=[["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]))


def test_a_sheet_that_understates_its_size_is_read_whole(workbook, tmp_path):
    with (
        zipfile.ZipFile(workbook(data=ROWS)) as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'ref="A1:C3"', b'ref="A1:B2"'))
    assert cells(gi.read(tmp_path / "b.xlsx")) == TABLE


def test_a_truncated_workbook_is_refused(workbook, read_text):
    with pytest.raises(gi.InputError, match="truncated"):
        read_text(workbook(data=ROWS).read_bytes()[:-100], "cut.xlsx")


def with_formulas(path, results, total=False):
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b", "value"])
        for row, result in enumerate(results, 1):
            sheet.write_row(row, 0, [row * row, 1])
            sheet.write_formula(row, 2, f"=ABS(A{row + 1}-B{row + 1})", None, result)
        if total:
            sheet.write_row(len(results) + 1, 0, ["Total", "=SUM(B2:B4)"])
    return path


def test_the_zeros_saved_for_uncalculated_formulas_are_not_results(tmp_path):
    with pytest.raises(gi.InputError, match="cell C2: its formula has no saved result"):
        gi.estimate(with_formulas(tmp_path / "a.xlsx", [0, 0, 0]), metric="mean")
    given = with_formulas(tmp_path / "b.xlsx", [0, 3, 8], total=True)
    assert cells(gi.read(given)) == {"a": [1, 4, 9], "b": [1, 1, 1], "value": [0, 3, 8]}


def test_a_cell_merged_down_its_column_belongs_to_each_row(tmp_path):
    stored = {"site": list("aabbb"), "visit": [1, 2, 1, 2, 3], "value": [0.5, 1, 2, 4, 8]}
    pd.DataFrame(stored).set_index(["site", "visit"]).to_excel(tmp_path / "a.xlsx")
    assert cells(gi.read(tmp_path / "a.xlsx")) == stored


@pytest.mark.parametrize("levels", [None, ["model", "what"]])
@pytest.mark.parametrize("index", ["id", None])
def test_names_under_merged_cells_are_joined(tmp_path, levels, index):
    names = pd.MultiIndex.from_product([["a", "b"], ["p", "q"]], names=levels)
    frame = pd.DataFrame([[1, 2, 3, 4], [5, 6, 7, 8]], pd.Index([7, 9], name=index), names)
    frame.to_excel(tmp_path / "a.xlsx")
    read = cells(gi.read(tmp_path / "a.xlsx"))
    expected = {"a.p": [1, 5], "a.q": [2, 6], "b.p": [3, 7], "b.q": [4, 8]}
    assert expected.items() <= read.items()
    assert read.get("id") == ([7, 9] if index else None)


def test_a_merged_title_is_only_a_title(workbook):
    book = openpyxl.load_workbook(path := workbook(data=[["Results"], *ROWS]))
    book.active.merge_cells("A1:C1")
    book.save(path)
    assert cells(gi.read(path)) == TABLE
