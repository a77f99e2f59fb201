"""Reading a file as every other function reads it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

import pandas as pd

from geinfer.data.frames import read_deferring
from geinfer.io.context import require_settled
from geinfer.io.options import DateOrder, Format, ReadOptions, Totals
from geinfer.io.reader import File
from geinfer.options import checks_keywords, given


@checks_keywords
def read(
    path: File,
    *,
    format: Format | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    totals: Totals | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    as_text: bool | Sequence[str] = False,
    verbatim: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a table as it was saved or typed, without changing its values.

    Reads CSV and its relatives (also compressed), Parquet, Feather, JSON, JSON Lines, xlsx, .npy,
    and the logs of Inspect and lm-evaluation-harness.

    The format, encoding, separator, header and each column's type are found from the content.
    Classes called "NA", ids like 007 or above 2**53, and every bit of a float are kept.

    Args:
        path: A file, a folder of Parquet or logs, an open file, or "-" for standard input.
        format: "csv", "parquet", "feather", "json", "jsonl", "xlsx", "npy", or "lines" for plain
            text with a segment a line.
        sep: The one character between fields, or "tab".
        decimal: "." or ",": the decimal mark of numbers that fit both, such as 1,234.
        encoding: The text's encoding, unless it has a byte-order mark.
        sheet: A workbook's sheet, by name or position from 0; or the key of a JSON file's table.
        header_row: The header's line or row, from 1; 0 if there is no header.
        totals: "skip" or "keep", for rows that may be totals or may be data.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
        timezone: The zone of times that give none, such as "Europe/Berlin".
        as_text: Columns to keep as they are written, or True for all. Parquet, Feather and .npy
            keep their own types.
        verbatim: Columns for a metric of text. Every cell is kept exactly, an empty one is empty
            text, and no row is skipped. A file without a table's extension is then read as lines.

    Returns:
        The table. ``frame.attrs["geinfer"]["notes"]`` lists what the reader decided, such as a
        title or a row of totals that it skipped.

    Raises:
        InputError: The file is absent, damaged, ragged or past a limit, or a column can be read
            in two ways. The message gives the line, and the option that settles it.

    >>> import io
    >>> read(io.StringIO("id;price\\n007;1.204,5\\n")).to_dict("list")
    {'id': ['007'], 'price': [1204.5]}
    """
    options = given([field.name for field in fields(ReadOptions)], locals())
    if as_text is False:  # A summary saves the options that were given, to replay them.
        del options["as_text"]
    if not verbatim:
        options.pop("verbatim", None)
    frame = read_deferring(path, **options)
    require_settled(frame, *frame.attrs["geinfer"]["ambiguous"])
    return frame
