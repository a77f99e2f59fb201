"""What every step of one read shares: the file's name, the options, and what was decided."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from geinfer.errors import InputError
from geinfer.io.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class HeaderNames:
    """Column names, in lower case, that the caller expects. They help to find the header."""

    distinctive: frozenset[str] = frozenset()
    """Names that mark their row as the header."""
    common: frozenset[str] = frozenset()
    """Names that are ordinary words too, and mark a header only above one column of numbers."""


@dataclass
class Context:
    path: str
    options: ReadOptions
    header_names: HeaderNames = field(default_factory=HeaderNames)
    notes: list[str] = field(default_factory=list)
    ambiguous: dict[str, str] = field(default_factory=dict)
    """For each column that was left as text, the error to raise if it is used."""
    numbered_from: int | None = None
    """0 or 1, if the file's saved row labels just counted up from there."""
    sep: str | None = None
    """What stands between the fields of a delimited file."""
    has_header: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    """What only some formats have to say about the table, for the frame's attributes."""

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else self.path

    def note(self, decision: str) -> None:
        """Tell the user of a decision. Notes end up in saved records, so they quote no data."""
        self.notes.append(f"{PurePath(self.name).name}: {decision}")

    def error(self, problem: str, where: str | None = None) -> InputError:
        return InputError(self.message(problem, where))

    def message(self, problem: str, where: str | None = None) -> str:
        return f"{self.name}, {where}: {problem}" if where else f"{self.name}: {problem}"


def quoted(value: object, limit: int = 60) -> str:
    """A value for a message: escaped, and cut if it is long."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(values: list[str], limit: int = 8) -> str:
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + more


class AmbiguityError(Exception):
    """Raised while typing a column: a cell that shows the ambiguity, and what to say after it."""

    def __init__(self, cell: str | None, problem: str) -> None:
        super().__init__(cell, problem)
        self.cell = cell
        self.problem = problem


def require_settled(frame: "pd.DataFrame", *columns: Hashable) -> None:
    """Refuse any of `columns` that `read_deferring` could not settle."""
    ambiguous = frame.attrs.get("geinfer", {}).get("ambiguous", {})
    if problems := [ambiguous[column] for column in columns if column in ambiguous]:
        raise InputError(*problems)
