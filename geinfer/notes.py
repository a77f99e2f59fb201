"""What a result has to say. Code acts on typed facts, and words are made from them last."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TypeAlias, TypeVar


class Fact(ABC):
    """A note or problem that code recognises by its class. Subclasses are frozen dataclasses."""

    @abstractmethod
    def __str__(self) -> str:
        """The sentences that a user reads."""


Note: TypeAlias = str | Fact
"""Plain text is for the reader alone."""

_Kind = TypeVar("_Kind", bound=Fact)


def facts_of(kind: type[_Kind], notes: Iterable[Note]) -> list[_Kind]:
    """The notes of one kind."""
    return [note for note in notes if isinstance(note, kind)]


def in_words(notes: Iterable[Note]) -> tuple[str, ...]:
    """The notes as a record holds them, each once."""
    return tuple(dict.fromkeys(map(str, notes)))
