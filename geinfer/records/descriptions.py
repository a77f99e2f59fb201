"""The tables that describe a test set and its predictions. They hold counts and shares, no rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from geinfer.records.base import Frozen

MOST_SHIFTS = 30
"""How many columns a summary describes for each training set."""


@dataclass(frozen=True, kw_only=True)
class Confusion(Frozen):
    """The rows of each true class, counted by their predicted class."""

    classes: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    shares: tuple[tuple[float, ...], ...] = ()
    """Where rows are weighted, each cell's share of the total weight."""

    def _inconsistencies(self) -> Iterator[str]:
        for table in (self.counts, self.shares or self.counts):
            if {len(table), *map(len, table)} != {len(self.classes)}:
                yield "the confusion table doesn't have a row and a column for each class"


@dataclass(frozen=True, kw_only=True)
class Risks(Frozen):
    """How the predicted probabilities are spread over the `n` rows with one outcome."""

    n: int
    mean: float
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    """The weighted share of these rows in each bin."""

    def _inconsistencies(self) -> Iterator[str]:
        if len(self.edges) != len(self.shares) + 1:
            yield "the predicted risks don't have a share for each bin"


@dataclass(frozen=True, kw_only=True)
class ColumnShift(Frozen):
    """How one column differs between a training set and the test set, with rows counted equally."""

    source: str
    """The name of the training set."""
    column: str
    train: str
    test: str
    """Each set in brief, such as a median with its quartiles."""
    psi: float
    """The population stability index."""
    chance: float
    """The index that two random samples of these sizes exceed one time in a hundred."""
