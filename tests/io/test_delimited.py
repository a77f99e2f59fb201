"""Dialects, headers and what surrounds a table."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.io.helpers import cells, notes

CLEAN = "id,label,score\n1,cat,0.5\n2,dog,0.25\n3,cat,2.0\n"
TABLE = {"id": [1, 2, 3], "label": ["cat", "dog", "cat"], "score": [0.5, 0.25, 2.0]}
HEADER, ROWS = CLEAN.split("\n", 1)

QUIETLY_THE_SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("\n2", "\n  \n2"),
    "padded": CLEAN.replace(",", ", "),
    "padded and quoted": CLEAN.replace(",", ", ").replace("dog", '"dog"'),
    "spaced header": " id ,label  ,score \n" + ROWS,
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "separator ends every line": CLEAN.replace("\n", ",\n"),
    "separator ends the rows": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "separator ends the header": HEADER + ",\n" + ROWS,
    "empty columns": "".join(f",{line.replace(',', ',,', 1)}\n" for line in CLEAN.splitlines()),
    "bare separators below": CLEAN + ",,\n,,\n",
    "numpy header with spaces": "# " + CLEAN.replace(",", " "),
    "numpy header": "# " + CLEAN,
    "ctrl-z": CLEAN + "\x1a",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
}
THE_SAME_WITH_A_NOTE = {
    "title": ("Results\n" + CLEAN, "starts at line 2"),
    "title with commas": ("Results, final, really\n\n" + CLEAN, "starts at line 3"),
    "title over semicolons": (
        "Results, final\n" + CLEAN.replace(",", ";").replace(".", ","),
        "starts at line 2",
    ),
    "padded title": ("Results,,\n,,\n" + CLEAN, "starts at line 3"),
    "details": ("Model:,forest\nDate:,2024-01-01\nRows:,3\nSeed:,0\nBy:,me\n" + CLEAN, "line 6"),
    "comments": ("# made by, a, script\n# today\n" + CLEAN, "starts at line 3"),
    "group names": ("Row,Model,Model\n" + CLEAN, "starts at line 2"),
    "code fence": (f"```csv\n{CLEAN}```\n", "comment line"),
    "units": (HEADER + "\n,,[kg]\n" + ROWS, "units"),
    "no units": (HEADER + "\n,-,-\n" + ROWS, "units"),
    "markdown": (
        "| id | label | score |\n|---|---|---|\n"
        + "".join(f"| {row.replace(',', ' | ')} |\n" for row in ROWS.splitlines()),
        "rule",
    ),
    "empty row": (CLEAN.replace("\n2", "\n,,\n2"), "1 empty row, the first at line 3"),
    "totals": (CLEAN + "Total,,2.75\n", "totals or remarks below the table, from line 5"),
    "totals in a text column": (CLEAN + ",Grand Total,2.75\n", "from line 5"),
    "totals and means": (CLEAN + "\nSum,,2.75\nAverage,,0.92\n", "from line 6"),
    "totals and other statistics": (CLEAN + "Total,,2.75\nMax,,2\nSpread,1,0.9\n", "from line 5"),
    "a statistic alone": (CLEAN + "Accuracy,,0.67\n", "from line 5"),
    "any label after a blank line": (CLEAN + "\nHit rate,2,0.67\n", "from line 6"),
    "unlabelled means": (CLEAN + ",,\n,,0.92\n", "from line 6"),
    "short totals": (CLEAN + "Total: 3\n", "from line 5"),
    "unlabelled totals": (CLEAN + ",,2.75\n", "from line 5"),
    "footnote": (CLEAN + "\nSource: our own survey\n", "from line 6"),
    "padded footnote": (CLEAN + "Total,,2.75\n,,\nSource: our survey,,\n", "from line 5"),
    "psql": (CLEAN + "(3 rows)\n", "comment line"),
    "pandas index": (pd.DataFrame(TABLE).to_csv(), "row labels"),
    "pandas index twice": (
        pd.DataFrame({"Unnamed: 0": range(3), **TABLE}).to_csv(),
        "row labels",
    ),
    "write.csv": (
        '"","id","label","score"\n"1",1,"cat",0.5\n"2",2,"dog",0.25\n"3",3,"cat",2\n',
        "row labels",
    ),
    "write.table": (
        '"id" "label" "score"\n"1" 1 "cat" 0.5\n"2" 2 "dog" 0.25\n"3" 3 "cat" 2\n',
        "row labels",
    ),
}


@pytest.mark.parametrize("name", QUIETLY_THE_SAME)
def test_a_dialect_gives_the_clean_table(read_text, name):
    frame = read_text(QUIETLY_THE_SAME[name])
    pd.testing.assert_frame_equal(frame, pd.DataFrame(TABLE))
    assert not notes(frame)


@pytest.mark.parametrize("name", THE_SAME_WITH_A_NOTE)
def test_what_surrounds_a_table_is_skipped_and_noted(read_text, name):
    content, note = THE_SAME_WITH_A_NOTE[name]
    frame = read_text(content)
    pd.testing.assert_frame_equal(frame, pd.DataFrame(TABLE))
    assert note in notes(frame)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 fields where the header on line 1 has 2"),
        ("a,b,c\n1,2,3\n4,5", "line 3: the row has 2 fields .* truncated"),
        ("a,b,c\n1,2,3\n4", "line 3: the row has 1 field "),
        ("a,b,c\n1,2\n3,4\n5,6\n", "line 2: the row has 2 fields"),
        ("a;b;c\n1\n", "line 2: the row has 1 field "),
        ("id,y\n1,0,5\n2,0,7\n3,0,9\n", "line 2: the row has 3 fields"),
        ("a,b\nx,y,z\nu,v,w\nx,v,z\n", "line 2: the row has 3 fields"),
        ("a,b\n1,2\n1,0,\n3,4\n", "line 3: the row has 3 fields"),
        ('a,b\n"x\ny",1\n\n2\n3,4\n', "line 5: the row has 1 field "),
        ("a,b,c\n1,2,3\n#12,5\n", "line 3"),
        ('a,b\n1,x\n2,"cut o', "line 3: a quoted cell .* truncated"),
        ('a,b\n1,"x\n2,y\n3,"z"\n4,w\n', "line 2: a quoted cell"),
        ('"a,b\n1,2\n', "line 1: a quoted cell"),
        ("a,b,a\n1,2,3\n", "line 1: the header repeats 'a'"),
        ("a,b,a \nx,y,z\nu,v,w\n", "line 1: the header repeats 'a'"),
        ("Title\n\na,b,a\n1,2,3\n", "line 3: the header repeats 'a'"),
        ("a,b\nx,y\na,b\nx,x\n", "line 3: it repeats the header"),
        ("a,b\n1,2\n\n\ufeffa,b\n3,4\n", "line 4: it repeats the header"),
        ("0\n0.5\n1\n", r"line 1: .*header_row=1 \(--header-row 1\).*header_row=0"),
        ("", "it is empty"),
        ("\n \n", "holds no table"),
        (",,\n,,\n", "holds no table"),
        ("a,b\né,1\n".encode() + "é".encode()[:1], "truncated"),
        ("a,b\néé,1\n".encode() + b"\xe9,2\n", "--encoding"),
        (CLEAN.encode("utf-16")[:-1], "truncated"),
    ],
)
def test_a_fault_is_refused_with_its_line(read_text, content, expected):
    with pytest.raises(gi.InputError, match=expected):
        read_text(content)


def test_a_fault_far_down_a_large_file_has_its_line(read_text):
    rows = "".join(f"{i},{'x' * 40}\n" for i in range(120_000))
    assert len(read_text("a,b\n" + rows)) == 120_000
    with pytest.raises(gi.InputError, match="line 120002: the row has 3 fields"):
        read_text("a,b\n" + rows + "1,2,3\n4,5\n")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("y\n1\n\n0\n", {"y": [1, None, 0]}),
        ("y\r\ncat\r\n\r\n\r\ndog\r\n", {"y": ["cat", None, None, "dog"]}),
        ('y\n1\n""\n', {"y": [1, None]}),
        ("y\n\n1\n0\n\n\n", {"y": [None, 1, 0]}),
        ("y,\n1,\n,\n0,\n", {"y": [1, None, 0]}),
        ("y\n0,5\n1\n0,25\n", {"y": [0.5, 1, 0.25]}),
        ("y true\nNew York\nLos Angeles\n", {"y true": ["New York", "Los Angeles"]}),
        ("My results\n\nvalue\n1\n0\n", {"value": [1, 0]}),
        ("My results\nvalue\n0,5\n0,25\n", {"value": [0.5, 0.25]}),
        ("0.5\n0.25\n", {"0": [0.5, 0.25]}),
        ("3,4\n1,2\n", {"0": [3, 1], "1": [4, 2]}),
        ("cat,0.5\ndog,1\ncat,2\n", {"0": ["cat", "dog", "cat"], "1": [0.5, 1, 2]}),
        (",0\n0,5\n1,7\n", {"0": [5, 7]}),
        ("predict,0,1\n1,0.25,0.75\n", {"predict": [1], "0": [0.25], "1": [0.75]}),
        ("#,y\n1,a\n2,b\n", {"#": [1, 2], "y": ["a", "b"]}),
        ("a,,c\n1,2,3\n", {"a": [1], "Unnamed: 1": [2], "c": [3]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,b\n1,\n2,\n", {"a": [1, 2], "b": [None, None]}),
        ('a,b\n"x,\r\n""y""",5" disk\n', {"a": ['x,\r\n"y"'], "b": ['5" disk']}),
        ('"a\n",b\n1,2\n', {"a": [1], "b": [2]}),
        ('a\tb\n"so it\t1\nends\t2\n', {"a": ['"so it', "ends"], "b": [1, 2]}),
        ("a,b\nx;y,1\nu;v,2\n", {"a": ["x;y", "u;v"], "b": [1, 2]}),
        ("a, kg;b\n1,5;2\n", {"a, kg": [1.5], "b": [2]}),
        ("a,b\n the,1\nthe,2\n", {"a": [" the", "the"], "b": [1, 2]}),
        ("a,b\n1, the\n2, cat\n", {"a": [1, 2], "b": [" the", " cat"]}),
        ("tag,b\n#fun,1\n#sad,2\n", {"tag": ["#fun", "#sad"], "b": [1, 2]}),
        ("id,y\n1,0.5\n2,0.7\n3,\n", {"id": [1, 2, 3], "y": [0.5, 0.7, None]}),
        ("a,b\n7,1\nx y,2\nu v,\n", {"a": ["7", "x y", "u v"], "b": [1, 2, None]}),
        (
            "a,b,c\ngood,bad,1\nbad,good,3\naverage,good,2\n",
            {"a": ["good", "bad", "average"], "b": ["bad", "good", "good"], "c": [1, 3, 2]},
        ),
        ("name,n\nAnn,1\nBo,2\nMax,7\n", {"name": ["Ann", "Bo", "Max"], "n": [1, 2, 7]}),
        ("role,n\ny_true,1\ny_pred,2\n", {"role": ["y_true", "y_pred"], "n": [1, 2]}),
        ("a,b\n-,-\n1,2\n", {"a": [None, 1], "b": [None, 2]}),
        ("a,b\n1,1\n2,2\n3,3\n6,6\n", {"a": [1, 2, 3, 6], "b": [1, 2, 3, 6]}),
        ("a,b\ntotal,1\npart,0\ntotal,1\n", {"a": ["total", "part", "total"], "b": [1, 0, 1]}),
    ],
)
def test_data_that_resembles_something_else_stays_data(read_text, content, expected):
    assert cells(read_text(content)) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Model,forest\ny_true,y_pred\n1,0\n0,0\n", {"y_true": [1, 0], "y_pred": [0, 0]}),
        ("Model,forest\ny_true,y_pred\na,b\nb,b\n", {"y_true": ["a", "b"], "y_pred": ["b", "b"]}),
        ("Results\ny_true\ncat\ndog\n", {"y_true": ["cat", "dog"]}),
        ("Results\nvalue\n0.5\n1\n", {"value": [0.5, 1]}),
        ("y\n0.5\n1\n\nSource: our survey\n", {"y": [0.5, 1]}),
        ("y\ncat\ndog\n\nSource: our survey\n", {"y": ["cat", "dog"]}),
        ("id,y\nA 1,1\nA 2,0\n,\nSource: our survey,\n", {"id": ["A 1", "A 2"], "y": [1, 0]}),
        ("id,y\na,1\nb,0\nc,1\n\nAccuracy,0.5\n", {"id": ["a", "b", "c"], "y": [1, 0, 1]}),
        ("id,y\na,1\nb,0\nc,1\nTotal,2\nMax,1\n", {"id": ["a", "b", "c"], "y": [1, 0, 1]}),
        ("y\n" + "1\n0\n" * 12 + "12\n", {"y": [1, 0] * 12}),
    ],
)
def test_a_narrow_table_is_found_too(read_text, content, expected):
    frame = read_text(content)
    assert cells(frame) == expected
    assert "skipped" in notes(frame)


@pytest.mark.parametrize("remark", ["check this", "0.5"])
@pytest.mark.parametrize("row", ["{},1,0", "r{},cat,dog"])
def test_remarks_beside_some_rows_do_not_move_the_header(read_text, row, remark):
    lines = [f"{row.format(i)},{remark * (i in (2, 7))}" for i in range(10)]
    frame = read_text("\n".join(["item,a,b,", *lines]))
    assert (list(frame.columns[:3]), len(frame)) == (["item", "a", "b"], 10)


def test_last_rows_that_stand_apart_but_may_be_data_are_kept_and_noted(read_text):
    frame = read_text("a,b\n1,0\n0,0\n1,1\n\n0.9,0.1\n")
    assert len(frame) == 4
    assert "from line 6 on stand apart from the rest, and were kept" in notes(frame)


def test_a_last_row_that_only_sounds_like_a_total_is_kept_and_noted(read_text):
    frame = read_text("word,ok\nkind,1\nnice,0\nmean,1\n")
    assert len(frame) == 3
    assert "line 4 is labelled like a total, and was kept" in notes(frame)


@pytest.mark.parametrize("rows", [20, 3000])
def test_sums_without_a_label_are_found_under_plain_numbers(read_text, rows):
    data = np.random.default_rng(0).random((rows, 2))
    frame = pd.DataFrame([*data, data.sum(axis=0)], columns=["a", "b"])
    assert np.array_equal(read_text(frame.to_csv(index=False)), data)


def test_a_bare_na_is_missing_only_where_r_would_have_quoted_a_class(read_text):
    frame = read_text('"y","n"\n"NA",1\nNA,NA\n"a,NA,b",3\n')
    assert cells(frame) == {"y": ["NA", None, "a,NA,b"], "n": [1, None, 3]}
    assert cells(read_text('"y","n"\nNA,1\nEU,2\n'))["y"] == ["NA", "EU"]


def test_shuffled_row_labels_become_the_index(read_text):
    frame = read_text(",a\n7,x\n2,y\n")
    assert list(frame.columns) == ["a"]
    assert frame.index.tolist() == [7, 2]


def test_windows_1252_is_noted_and_another_encoding_can_be_named(read_text):
    frame = read_text("name\ncafé €\n".encode("cp1252"))
    assert cells(frame) == {"name": ["café €"]}
    assert "Windows-1252" in notes(frame)
    assert cells(read_text("name\nщи\n".encode("cp1251"), encoding="cp1251")) == {"name": ["щи"]}


@pytest.mark.parametrize("word", ["café", "µg", "€ 3", "ÉCOLE", "Łódź", "ą", "щи", "猫"])
@pytest.mark.parametrize("strays", [1, 50])
def test_utf8_mixed_with_windows_1252_is_refused(read_text, word, strays):
    plain = b"1,tea\n" * 2000
    content = b"id,y_true\n" + plain + f"2,{word}\n".encode() + plain + b"3,caf\xe9\n" * strays
    with pytest.raises(gi.InputError, match="--encoding"):
        read_text(content)


@pytest.mark.parametrize("text", ["„Maß“", "«\xa0café\xa0»", "voilà…”"])
def test_windows_1252_that_resembles_utf8_is_read(read_text, text):
    assert cells(read_text(f"name\n{text}\n".encode("cp1252"))) == {"name": [text]}


def test_options_override_what_would_be_found(read_text):
    assert cells(read_text("a:b\n1:2\n", sep=":")) == {"a": [1], "b": [2]}
    assert cells(read_text("x,y\na,b\nc,d\n", header_row=2)) == {"a": ["c"], "b": ["d"]}
    assert cells(read_text("0\n1\n", header_row=0)) == {"0": [0, 1]}
    assert cells(read_text("0\n1\n", header_row=1)) == {"0": [1]}
    assert cells(read_text("a,b\n1.10,2\n", as_text="A")) == {"a": ["1.10"], "b": [2]}
    assert cells(read_text(",a\n0,5%\n", as_text=True)) == {"": ["0"], "a": ["5%"]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sepp": ";"}, "Did you mean 'sep'"),
        ({"sep": ";;"}, "one character"),
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "klingon"}, "no text encoding"),
        ({"timezone": "Mars/Olympus"}, "Unknown timezone"),
        ({"header_row": 9}, "no table from line 9"),
    ],
)
def test_bad_options_are_refused(read_text, options, expected):
    with pytest.raises(gi.InputError, match=expected):
        read_text(CLEAN, **options)


def test_the_frame_can_be_edited(read_text):
    frame = read_text(CLEAN)
    frame.loc[0, ["id", "score"]] = 9
    assert frame["score"].tolist() == [9, 0.25, 2]


@pytest.mark.parametrize("first", [0, 1])
def test_a_column_of_zeros_and_ones_needs_no_header(read_text, first):
    assert cells(read_text(f"{first}\n1\n0\n1\n")) == {"0": [first, 1, 0, 1]}


def test_valid_utf8_is_never_taken_for_another_encoding(read_text):
    rng = np.random.default_rng(0)
    words = ["café", "€", "Zoë", "ñ", "£x", "“q”", "µg", "°C", "É", "½", "猫", "щи", "😀", "ą"]
    for _ in range(150):
        column = rng.choice(words, rng.integers(1, 6)).tolist()
        text = "\n".join(["y_true", *column])
        assert cells(read_text(text, as_text=True, header_row=1)) == {"y_true": column}


def test_the_first_row_of_a_file_without_a_header_is_not_lost(read_text):
    assert cells(read_text("img_9,0.5\nimg_10,0.7\n")) == {
        "0": ["img_9", "img_10"],
        "1": [0.5, 0.7],
    }
    classes = "cat,dog\ndog,dog\ncat,cat\n"
    with pytest.raises(gi.InputError, match="names or data"):
        read_text(classes)
    assert [len(read_text(classes, header_row=line)) for line in (0, 1)] == [3, 2]


def test_months_written_year_first_are_not_taken_for_days(read_text):
    months = "month\n23/12/01\n24/01/01\n24/02/01\n"
    with pytest.raises(gi.InputError, match="--date-order ymd"):
        read_text(months)
    assert read_text(months, date_order="ymd")["month"][0] == pd.Timestamp("2023-12-01")


def test_a_first_row_of_minus_signs_that_are_classes_is_kept(tmp_path):
    (path := tmp_path / "signs.csv").write_text("y_true,y_pred\n-,-\n+,-\n+,+\n")
    assert gi.read(path)["y_true"].tolist() == ["-", "+", "+"]


def test_text_that_is_gibberish_as_windows_1252_is_refused(read_text):
    with pytest.raises(gi.InputError, match="--encoding"):
        read_text(("id,y_true\n" + "1,собака\n" * 20).encode("cp1251"))
