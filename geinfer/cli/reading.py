"""The reader's flags, given to a command by one decorator.

@reads_files
def command(predictions: Path, ..., *, read: Reader) -> None:
    frame = read(predictions)
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, overload

import typer

from geinfer.cli.shared_flags import with_flags
from geinfer.io.options import DateOrder, Format, ReadOptions, Totals

if TYPE_CHECKING:
    import pandas as pd


def _flag(kind: Any, description: str, metavar: str | None = None) -> Any:
    return Annotated[kind, typer.Option(metavar=metavar, help=description, show_default=False)]


_FLAGS = {
    "format": _flag(Format | None, "The files' format, if their name and content don't show it."),
    "sep": _flag(str | None, "What separates fields: one character, or 'tab'.", "CHAR"),
    "decimal": _flag(str | None, "The decimal mark, '.' or ','. Settles 1,234.", "CHAR"),
    "encoding": _flag(str | None, "The text encoding, such as cp1250 or shift_jis.", "NAME"),
    "sheet": _flag(str | None, "A workbook's sheet, or the key of a JSON file's table.", "NAME"),
    "header_row": _flag(int | None, "The header's line, from 1; 0 if there is none.", "LINE"),
    "totals": _flag(Totals | None, "What to do with rows that may be totals or may be data."),
    "date_order": _flag(DateOrder | None, "The order of day, month and year. Settles 01/02/2024."),
    "timezone": _flag(str | None, "The zone of times that give none, such as UTC.", "ZONE"),
    "as_text": _flag(list[str] | None, "Keep this column as written. May be repeated.", "COLUMN"),
}


@dataclass(frozen=True)
class Reader:
    """Reads files with the flags that were given. `options` holds just those, as JSON values."""

    options: ReadOptions

    @overload
    def __call__(self, path: str | Path) -> "pd.DataFrame": ...
    @overload
    def __call__(self, path: None) -> None: ...
    def __call__(self, path: str | Path | None) -> "pd.DataFrame | None":
        """The file's table; "-" is standard input, and an absent file stays absent."""
        from geinfer.data.files import read_deferring

        return None if path is None else read_deferring(path, **self.options)

    @contextmanager
    def on(self, scheduler: str | None) -> Iterator[Callable[[Path | None], Any]]:
        """A reader that leaves Parquet in partitions, if it is large or a scheduler is named."""
        from geinfer.distributed.routing import InParts, connected, is_parquet, is_too_large

        def source(path: Path | None) -> Any:
            if path is not None and (is_parquet(path) if scheduler else is_too_large(path)):
                return InParts(path)
            return self(path)

        with nullcontext() if scheduler is None else connected(scheduler):
            yield source


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `read` parameter with the reader's flags, and pass it a `Reader`."""
    return with_flags(command, "read", _FLAGS, lambda given: Reader(cast(ReadOptions, given)))
