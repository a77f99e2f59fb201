"""The reader's options. Imports nothing heavy, so the command line can use it at start-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from geinfer.errors import InputError
from geinfer.options import Flag, check_choice, check_count

Format: TypeAlias = Literal["csv", "parquet", "feather", "json", "jsonl", "xlsx", "npy", "lines"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
Totals: TypeAlias = Literal["skip", "keep"]

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}


READ_FLAGS = {
    "format": Flag(Format, "The files' format, if their name and content don't show it."),
    "sep": Flag(str, "What separates fields: one character, or 'tab'.", "CHAR"),
    "decimal": Flag(str, "The decimal mark, '.' or ',', for numbers such as 1,234.", "CHAR"),
    "encoding": Flag(str, "The text encoding, such as cp1250 or shift_jis.", "NAME"),
    "sheet": Flag(str, "A workbook's sheet, or the key of a JSON file's table.", "NAME"),
    "header_row": Flag(int, "The header's line, counting from 1; 0 if there is no header.", "LINE"),
    "totals": Flag(Totals, "Whether to skip or keep rows that could be either totals or data."),
    "date_order": Flag(DateOrder, "The order of day, month and year in dates such as 01/02/2024."),
    "timezone": Flag(str, "The time zone, such as UTC, of times that don't state one.", "ZONE"),
    "as_text": Flag(
        list[str], "Read this column as text, not as numbers or dates. May be repeated.", "COLUMN"
    ),
    "verbatim": Flag(
        list[str],
        "Like --as-text, but an empty cell is empty text and not a missing value. May be repeated.",
        "COLUMN",
    ),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read`, checked. None means that the file's content decides."""

    format: Format | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    totals: Totals | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    as_text: bool | Sequence[str] = False
    verbatim: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, get_args(Format))
        if self.date_order is not None:
            check_choice("date_order", self.date_order, get_args(DateOrder))
        if self.totals is not None:
            check_choice("totals", self.totals, get_args(Totals))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ','; got {self.decimal!r}.")
        if self.header_row is not None:
            check_count("header_row", self.header_row)
        if self.timezone is not None:
            _check_timezone(self.timezone)
        for name in ("as_text", "verbatim"):
            if isinstance(columns := getattr(self, name), str):
                object.__setattr__(self, name, (columns,))
        if self.sep is not None:
            sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if not isinstance(sep, str) or len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
                raise InputError(f"sep must be one character, or 'tab'; got {self.sep!r}.")
            object.__setattr__(self, "sep", sep)

    def keeps_text(self, column: str) -> bool:
        """Whether the caller asked for this column as it is written."""
        if self.is_verbatim(column):
            return True
        if isinstance(self.as_text, bool):
            return self.as_text
        return column.casefold() in (name.strip().casefold() for name in self.as_text)

    def is_verbatim(self, column: str) -> bool:
        """Whether every cell of this column is text, even an empty one."""
        return _plain(column) in map(_plain, self.verbatim)


def with_verbatim(options: Mapping[str, Any], columns: Any) -> dict[str, Any]:
    """The reader's options, with one or several more columns kept verbatim."""
    listed = [[c] if isinstance(c, str) else c or () for c in (options.get("verbatim"), columns)]
    names = list(dict.fromkeys(str(name) for each in listed for name in each))
    return {**options, "verbatim": names} if names else dict(options)


def _plain(header: str) -> str:
    return "_".join(header.replace("-", " ").casefold().split())


def _check_timezone(name: str) -> None:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, OSError, TypeError, ValueError):
        raise InputError(
            f"Unknown timezone {name!r}. Give a name such as 'UTC' or 'Europe/Berlin'."
        ) from None


def option(name: str, value: object) -> str:
    """An option as both a keyword and a flag, for messages: ``sep=';' (--sep ';')``."""
    typed = str(value) if str(value).replace("_", "").isalnum() else repr(value)
    return f"{name}={value!r} (--{name.replace('_', '-')} {typed})"
