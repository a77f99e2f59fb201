"""The tables that describe a test set and its predictions. They hold counts and shares, no rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from geinfer.records.base import Frozen

MOST_SHIFTS = 30
"""How many columns a summary describes for each training set."""


@dataclass(frozen=True, kw_only=True)
class Confusion(Frozen):
    """The rows of each true class, counted by their predicted class.

    Attributes:
        classes: The classes, in the order of the table's rows and columns.
        counts: The number of rows, as ``counts[true][predicted]``.
        shares: If the rows are weighted, each cell's share of the total weight.
    """

    classes: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    shares: tuple[tuple[float, ...], ...] = ()

    def _inconsistencies(self) -> Iterator[str]:
        for table in (self.counts, self.shares or self.counts):
            if {len(table), *map(len, table)} != {len(self.classes)}:
                yield "the confusion table doesn't have a row and a column for each class"


@dataclass(frozen=True, kw_only=True)
class Risks(Frozen):
    """How the predicted probabilities are spread over the rows of one true class.

    Attributes:
        n: The number of those rows.
        mean: Their mean probability.
        edges: The edges of the bins.
        shares: The weighted share of the rows in each bin.
    """

    n: int
    mean: float
    edges: tuple[float, ...]
    shares: tuple[float, ...]

    def _inconsistencies(self) -> Iterator[str]:
        if len(self.edges) != len(self.shares) + 1:
            yield "the predicted risks don't have a share for each bin"


@dataclass(frozen=True, kw_only=True)
class ColumnShift(Frozen):
    """How one column differs between a training set and the test set. Rows count equally.

    Attributes:
        source: The name of the training set.
        column: The name of the column.
        train, test: The column in each set, in brief, such as a median with its quartiles.
        psi: The population stability index.
        chance: An index so high that a random split of these sizes exceeds it, in any of the
            columns, at most about one time in a hundred.
    """

    source: str
    column: str
    train: str
    test: str
    psi: float
    chance: float
