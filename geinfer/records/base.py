"""What every record can do: print, display, and turn into a frame, JSON or a file."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import TypeAdapter

from geinfer.io.writing import PathLike, record_format, write_record
from geinfer.records.frozen import Frozen
from geinfer.records.render.csv import safe_csv
from geinfer.records.render.document import Document
from geinfer.records.render.html import html_fragment, html_page
from geinfer.records.render.latex import latex
from geinfer.records.render.markdown import markdown
from geinfer.records.render.text import text

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2


class Record(Frozen, ABC):
    """The base of the frozen results.

    A subclass is a ``@dataclass(frozen=True, kw_only=True, repr=False)`` whose fields are plain
    values, tuples, ``Mapping[str, ...]`` and other frozen dataclasses. Its JSON follows from that.
    """

    kind: ClassVar[str]

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The record as a tidy frame."""

    @abstractmethod
    def _document(self) -> Document:
        """The content that every displayed form is made from."""

    def _inconsistencies(self) -> Iterator[str]:
        """The ways in which this record's own fields contradict each other; `load` reports them."""
        return iter(())

    def _input_paths(self) -> tuple[Path, ...]:
        """The inputs that the record itself names, which `save` spares in any later process too."""
        return ()

    def _stored(self) -> "Record":
        """The record as JSON holds it, for one that leaves out what it can rebuild on loading."""
        return self

    def to_json(self) -> str:
        """Strict JSON that `geinfer.load` reads back."""
        content = adapter(type(self)).dump_python(self._stored(), mode="json")
        header = {"format_version": FORMAT_VERSION, "kind": self.kind}
        return json.dumps(header | content, allow_nan=False, indent=2)

    def to_markdown(self) -> str:
        """GitHub-flavoured Markdown, without the figures."""
        return markdown(self._document())

    def to_latex(self) -> str:
        """LaTeX to ``\\input`` into a document that loads booktabs, without the figures."""
        return latex(self._document())

    def to_html(self) -> str:
        """One self-contained page, with the figures inline and no scripts."""
        return html_page(self._document())

    def save(self, path: PathLike) -> None:
        """Write the record as .json, .html, .md, .tex, .csv or .txt, by the extension of `path`.

        Only JSON can be loaded again. A write that fails leaves any earlier file whole.

        Raises:
            InputError: The extension is unknown, the folder is missing, or `path` is read-only
                or holds data that geinfer has read.
        """
        forms: dict[str, Callable[[], str]] = {
            ".json": self.to_json,
            ".html": self.to_html,
            ".md": self.to_markdown,
            ".tex": self.to_latex,
            ".csv": lambda: safe_csv(self.to_frame()),
            ".txt": self.__str__,
        }
        render = forms[record_format(path)]
        write_record(path, render().rstrip("\n") + "\n", self._input_paths())

    def __str__(self) -> str:
        return text(self._document())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html_fragment(self._document())


@cache
def adapter(record_type: type) -> TypeAdapter[Any]:
    """The converter between a record type and its JSON."""
    return TypeAdapter(record_type)
