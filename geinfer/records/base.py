"""What every record can do: stay unchanged, display itself, and become a frame, JSON or a file."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from pydantic import TypeAdapter

from geinfer.io.writing import PathLike, record_format, write_record
from geinfer.records.render.document import Document
from geinfer.records.render.html import html_fragment, html_page
from geinfer.records.render.markup import latex, markdown
from geinfer.records.render.text import safe_csv, text

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2

K = TypeVar("K")
V = TypeVar("V")

_ATOMS = frozenset({type(None), bool, int, float, str})


class FrozenDict(dict[K, V]):
    """A read-only, hashable mapping. It is a dict so that json, pandas and pydantic take it."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A record can't be changed. Take a copy of the mapping with dict(...).")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class Frozen:
    """A base for frozen dataclasses that freezes what their fields hold.

    Mappings become read-only, lists become tuples and NumPy scalars become plain numbers. A
    subclass with its own ``__post_init__`` calls this one.
    """

    def __post_init__(self) -> None:
        _freeze_fields(self)


def _freeze_fields(instance: object) -> None:
    kind: Any = type(instance)
    for name in _field_names(kind):
        value = getattr(instance, name)
        if type(value) not in _ATOMS:
            object.__setattr__(instance, name, _frozen(value))


@cache
def _field_names(dataclass_type: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(dataclass_type))


def _frozen(value: Any) -> Any:
    kind = type(value)
    if kind in _ATOMS or kind is FrozenDict or isinstance(value, Frozen):
        return value
    if kind is tuple or kind is list:
        return tuple(value if _ATOMS.issuperset(map(type, value)) else map(_frozen, value))
    if isinstance(value, Mapping):
        return FrozenDict({_frozen(key): _frozen(item) for key, item in value.items()})
    if kind.__module__ == "numpy" and value.ndim == 0:
        return value.item()
    if is_dataclass(value):
        _freeze_fields(value)
    return value


class Record(Frozen, ABC):
    """What every result can do: print itself, display in a notebook, and be saved or converted.

    The numbers that it displays are rounded to what their intervals support. Data frames and JSON
    keep every digit.
    """

    # A subclass is a @dataclass(frozen=True, kw_only=True, repr=False) whose fields are plain
    # values, tuples, Mapping[str, ...] and other frozen dataclasses. Its JSON follows from that.

    kind: ClassVar[str]

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The numbers as a pandas data frame, with every digit. Each record has its own columns.

        Examples:
            >>> import geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> result.to_frame()["point"].tolist()
            [3.0]
        """

    @abstractmethod
    def _document(self) -> Document:
        """The content that every displayed form is made from."""

    def _printed(self) -> Document:
        """What is shown on a screen, for a record that can outgrow one. Saved forms are whole."""
        return self._document()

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
        """The whole record as JSON text, which `geinfer.load` can read back from a file.

        Examples:
            >>> import json, geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> json.loads(result.to_json())["point"]
            3.0
        """
        content = adapter(type(self)).dump_python(self._stored(), mode="json")
        header = {"format_version": FORMAT_VERSION, "kind": self.kind}
        return json.dumps(header | content, allow_nan=False, indent=2)

    def to_markdown(self) -> str:
        """The record as GitHub-flavoured Markdown, without its figures.

        Examples:
            >>> import geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> "| recommended |" in result.to_markdown()
            True
        """
        return markdown(self._document())

    def to_latex(self) -> str:
        """The record as LaTeX to include in a document that loads booktabs, without its figures.

        Examples:
            >>> import geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> "tabular" in result.to_latex()
            True
        """
        return latex(self._document())

    def to_html(self) -> str:
        """The record as one web page, which holds its figures and has no scripts.

        Examples:
            >>> import geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> result.to_html().splitlines()[0].lower()
            '<!doctype html>'
        """
        return html_page(self._document())

    def save(self, path: PathLike) -> None:
        """Write the record to a file. If the write fails, any earlier file is left whole.

        Args:
            path: The file. Its extension chooses the form: .json, .html, .md, .tex, .csv or .txt.
                Only JSON can be loaded again.

        Raises:
            InputError: The extension is unknown, the folder is missing, or the file is read-only
                or holds data that geinfer has read.

        Examples:
            >>> import tempfile, geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     result.save(f"{folder}/mean.json")
            ...     gi.load(f"{folder}/mean.json") == result
            True
        """
        forms: dict[str, Callable[[], str]] = {
            ".json": self.to_json,
            ".html": self.to_html,
            ".md": self.to_markdown,
            ".tex": self.to_latex,
            ".csv": lambda: safe_csv(self.to_frame()),
            ".txt": lambda: text(self._document()),
        }
        render = forms[record_format(path)]
        write_record(path, render().rstrip("\n") + "\n", self._input_paths())

    def __str__(self) -> str:
        return text(self._printed())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html_fragment(self._printed())


@cache
def adapter(record_type: type) -> TypeAdapter[Any]:
    """The converter between a record type and its JSON."""
    return TypeAdapter(record_type)
