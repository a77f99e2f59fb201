"""A generated frame, written in any mix of dialects, gives the estimate that it gave in memory."""

import csv
import gzip
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import geinfer as gi

CLASSES = [("no", "yes"), ("NA", "None"), ("naïve", "größer; a, b"), (False, True), (1, 2)]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%dT%H:%M:%S+02:00"]


@dataclass
class Dialect:
    sep: str
    decimal: str
    thousands: bool
    encoding: str
    newline: str
    dates: str
    shouting: bool
    title: bool
    gaps: bool
    totals: bool
    index: bool
    compressed: bool


dialects = st.builds(
    Dialect,
    sep=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    dates=st.sampled_from(DATES),
)


@st.composite
def frames(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(15, 40))
    classes = np.array(draw(st.sampled_from(CLASSES)))
    ids = [[f"{row:03}" for row in range(n)], 2**53 + np.arange(n)][draw(st.booleans())]
    return pd.DataFrame(
        {
            "id": ids,
            "day": pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.permutation(n), unit="D"),
            "y_true": classes[np.arange(n) % 2],
            "y_pred": classes[rng.permutation(n) % 2],
            "value": rng.normal(0, 3000, n).round(draw(st.sampled_from([2, 12]))),
        }
    )


def written(frame, dialect):
    def cell(value):
        if isinstance(value, float):
            text = format(value, "," if dialect.thousands else "")
            return text.translate(str.maketrans(".,", ",.")) if dialect.decimal == "," else text
        if isinstance(value, pd.Timestamp):
            return value.strftime(dialect.dates)
        return str(value).upper() if dialect.shouting and isinstance(value, bool) else value

    rows = [[f" {name.upper()} " if dialect.shouting else name for name in frame]]
    rows += [[cell(value) for value in row] for row in frame.astype(object).to_numpy()]
    rows += [["Total", "", "", "", cell(float(frame["value"].sum().round(2)))]] * dialect.totals
    if dialect.index:
        labels = ["", *range(len(frame)), ""]
        rows = [[label, *row] for label, row in zip(labels, rows, strict=False)]
    if dialect.gaps:
        rows = [[*row, ""] for row in rows]
        rows.insert(5, [""] * len(rows[0]))
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=dialect.sep, lineterminator=dialect.newline)
    writer.writerows([["Results of the trial"], []] * dialect.title + rows)
    content = text.getvalue().encode(dialect.encoding)
    return gzip.compress(content) if dialect.compressed else content


def estimates(data):
    found = (
        gi.estimate(data, metric="error", n_resamples=0),
        gi.estimate(data, metric="mean", time="day", n_resamples=0),
    )
    return [(each.n, each.point, each.interval) for each in found]


@settings(max_examples=150)
@given(frames(), dialects)
def test_every_dialect_of_csv_gives_the_same_estimate(frame, dialect):
    read = gi.read(io.BytesIO(written(frame, dialect)))
    assert estimates(read) == estimates(frame)
    assert read.iloc[:, 0].astype(str).tolist() == frame["id"].astype(str).tolist()


@given(frames(), st.sampled_from(["parquet", "feather", "json", "jsonl", "xlsx"]))
def test_every_format_gives_the_same_estimate(frame, format):
    # Workbooks and pandas' JSON keep 15 digits.
    frame, file = (
        frame.assign(id=frame["id"].astype(str), value=frame["value"].round(2)),
        io.BytesIO(),
    )
    if format.startswith("json"):
        frame.to_json(file, orient="records", lines=format == "jsonl", date_format="iso")
    else:
        frame.to_excel(file, index=False) if format == "xlsx" else getattr(frame, f"to_{format}")(
            file
        )
    assert estimates(gi.read(io.BytesIO(file.getvalue()))) == estimates(frame)
