import json

import pandas as pd
import pytest

import geinfer as gi
from tests.io.helpers import cells

FRAME = pd.DataFrame({"y": ["NA", "None", "a"], "p": [0.5, 0.25, 1.0], "n": [1, 2, 3]})


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split"])
@pytest.mark.parametrize("name", ["table.json", "table"])
def test_each_shape_that_pandas_saves(read_text, orient, name):
    pd.testing.assert_frame_equal(read_text(FRAME.to_json(orient=orient, indent=1), name), FRAME)


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_json(orient="table", index=False),
        FRAME.to_json(orient="records", lines=True),
        json.dumps(FRAME.to_dict("list")),
        json.dumps([list(FRAME), *FRAME.to_numpy().tolist()]),
        json.dumps({"model": "m", "rows": FRAME.to_dict("records")}),
        "// made by hand\n"
        + "\r\n".join(json.dumps(row, indent=1) for row in FRAME.to_dict("records")),
    ],
)
def test_other_shapes(read_text, content):
    pd.testing.assert_frame_equal(read_text(content, "table.json"), FRAME)


def test_records_under_their_ids(read_text):
    frame = read_text('{"q1": {"ok": 1, "by": "a"}, "q7": {"ok": 0, "by": "b"}}', "t.json")
    assert cells(frame) == {"id": ["q1", "q7"], "ok": [1, 0], "by": ["a", "b"]}


def test_a_sample_log_with_nested_lists_and_mixed_fields(read_text):
    lines = [
        {
            "doc_id": 0,
            "doc": {"subject": "law", "meta": {"level": 1}},
            "target": 2,
            "acc": 1.0,
            "resps": [["a"]],
            "pair": [1, 2],
        },
        {
            "doc_id": 1,
            "doc": {"subject": "art", "meta": None},
            "target": "B",
            "acc": False,
            "resps": [[-1.5, True]],
            "cut": "\ud83d",
        },
    ]
    frame = read_text("\n".join(map(json.dumps, lines)), "samples.jsonl")
    assert cells(frame) == {
        "doc_id": [0, 1],
        "doc.subject": ["law", "art"],
        "doc.meta.level": [1, None],
        "target": ["2", "B"],
        "acc": [1.0, 0.0],
        "resps": [[["a"]], [[-1.5, True]]],
        "pair": [[1, 2], None],
        "cut": [None, "\\ud83d"],
    }


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([2**53 + 1, None], [2**53 + 1, None]),
        ([2**53 + 1, 5.0], [2**53 + 1, 5]),
        ([2**70, 1], [str(2**70), "1"]),
        ([0.1 + 0.2, "0,5", "n/a"], [0.1 + 0.2, 0.5, None]),
        ([1.234, "1.234,5"], [1.234, 1234.5]),
        (["007", 7], ["007", "7"]),
        ([True, "FALSE"], [True, False]),
        (["a", float("nan")], ["a", None]),
        (["x\u2028y", ""], ["x\u2028y", None]),
    ],
)
def test_values_are_kept(read_text, stored, expected):
    content = "\n".join(json.dumps({"x": value}, ensure_ascii=False) for value in stored)
    assert cells(read_text(content, "t.jsonl")) == {"x": expected}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": ', "line 3: .* truncated"),
        ('{"a": 1}\n{"a": "cut', "line 2: .* truncated"),
        ('{"a": 1}\n{"a": 2\n{"a": 3}\n', "starts on line 2"),
        ('{"a": 1}\n{"a": 2,}\n', "line 2: .*stray comma"),
        ('{"a": 1}\n\n{"a": 2, "a": 3}\n', "line 3: an object repeats the key 'a'"),
        ('{"a": 1}\n[1]\n', "line 2: .*same shape"),
        ('{"a.b": 1, "a": {"b": 2}}\n', "both called 'a.b'"),
        ('{"a": [1, 2], "b": [1]}', "'a' has 2, 'b' has 1"),
        ('{"val": [{"a": 1}], "test": [{"a": 2}]}', "--sheet val"),
        ('{"d": "1/1/2024"}\n{"d": "1/2/2024"}\n', "line 2, column 'd'"),
        ("[]", "no records"),
    ],
)
def test_faults(read_text, content, expected):
    with pytest.raises(gi.InputError, match=expected):
        read_text(content, "t.json")


def test_a_key_chooses_among_tables(read_text):
    assert cells(read_text('{"val": [{"a": 1}], "test": [{"a": 2}]}', "t.json", sheet="test")) == {
        "a": [2]
    }
