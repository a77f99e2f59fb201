"""What a record has to say, apart from the form it is shown in.

Every string here is plain text. Escaping is the renderer's job.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone: TypeAlias = Literal["plain", "good", "caution", "bad"]


@dataclass(frozen=True)
class Heading:
    text: str
    minor: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Banner:
    """The one thing that a reader must not miss, and why."""

    headline: str
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Labelled values, one to a line."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    """The positions of the columns that are aligned as numbers."""
    tones: Mapping[str, Tone] = field(default_factory=dict)
    """The tone of any cell in the `toned` columns that has one of these texts."""
    toned: Sequence[int] = ()


@dataclass(frozen=True)
class Figure:
    """A plot, drawn only by the forms that can show one."""

    draw: Callable[["Axes"], object]
    caption: str
    height: float = 3.0
    """In inches."""
    beside: bool = False
    """Whether to stand beside the table just before it, where there is room."""


@dataclass(frozen=True)
class SignOff:
    """Lines to write on, shown only by the page that is made to be printed."""

    statement: Callable[[], str]
    lines: Sequence[str]


Block: TypeAlias = Heading | Banner | Paragraph | Bullets | Facts | Table | Figure | SignOff


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
