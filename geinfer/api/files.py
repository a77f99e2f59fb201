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
    """Read a table from a file, without changing its values.

    Every geinfer function reads a path in this way. Call `read` yourself to see the table, or to
    settle something that the file leaves in doubt.

    It reads CSV and similar text (also compressed), Parquet, Feather, JSON, JSON Lines, xlsx, .npy,
    and the logs of Inspect and lm-evaluation-harness. The format, encoding, separator, header and
    column types are found from the content. A class called "NA" is not taken for a missing value,
    an id such as 007 keeps its zeros, and no number loses a digit.

    Args:
        path: A file, a folder of Parquet files or logs, an open file, or "-" for standard input.
        format: "csv", "parquet", "feather", "json", "jsonl", "xlsx" or "npy". With "lines", each
            line of a plain text file is a row.
        sep: The character between fields, or "tab".
        decimal: The decimal mark, "." or ",", for numbers such as 1,234 that fit both.
        encoding: The text's encoding. A byte-order mark in the file overrides it.
        sheet: A workbook's sheet, by name or by position from 0. In a JSON file, the key that
            holds the table.
        header_row: The line or row that holds the column names, counted from 1. Give 0 if there
            is no header.
        totals: Whether to "skip" or "keep" rows that may be totals and may be data.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
        timezone: The zone of times that state none, such as "Europe/Berlin".
        as_text: Columns to keep as text, or True for all. Parquet, Feather and .npy files keep
            their own types.
        verbatim: Columns that a metric of text will score. Each cell is kept exactly, an empty
            cell is empty text, and no row is skipped. A file without a table's extension is then
            read as lines.

    Returns:
        The table. ``frame.attrs["geinfer"]["notes"]`` lists what was decided for you, such as a
        title or a row of totals that was skipped.

    Raises:
        InputError: The file is absent, damaged or too large, its rows differ in length, or a
            column can be read in two ways. The message gives the line and the option to set.

    Examples:
        >>> import io, geinfer as gi
        >>> gi.read(io.StringIO("id;price\\n007;1.204,5\\n")).to_dict("list")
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
