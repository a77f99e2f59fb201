"""One partitioned set of an audit, and excerpts of it for the checks that need values."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.vectors import Vector, as_vector
from geinfer.distributed.audits.overlap import Keyed
from geinfer.distributed.sources import Source, stacked, starts_of
from geinfer.errors import InputError
from geinfer.leakage.datasets import Dataset

_SAMPLED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class PartitionedSet:
    """`outline` has the set's name and columns, and says which are no features."""

    source: Source
    outline: Dataset
    columns: Mapping[str, Hashable]
    """The column of each role."""
    seed: int

    @cached_property
    def starts(self) -> list[int]:
        """The position of each partition's first row, and then the number of rows."""
        first = self.source.table.columns[:1]
        starts = starts_of(self.source.read(first).map(len).gather(f"Counting {self.source.name}"))
        if not starts[-1]:
            raise InputError(f"{self.source.name} has no rows.")
        return starts

    def __len__(self) -> int:
        return self.starts[-1]

    def keyed(self, role: str) -> Keyed:
        """The values of a role."""
        label = self.columns[role]
        return Keyed(self.source.read([label]).map(partial(_cells, label)), self.starts)

    @cached_property
    def sample(self) -> IntArray:
        """The rows from which chance is judged: all of them, in a small set."""
        generator = np.random.default_rng(self.seed)
        return np.sort(generator.choice(len(self), min(len(self), _SAMPLED_ROWS), replace=False))

    def excerpt(self, rows: IntArray, labels: Sequence[Hashable] | None = None) -> Dataset:
        """These rows, which must ascend, in memory."""
        edges = pairwise(rows.searchsorted(self.starts))
        own = [rows[a:b] - start for (a, b), start in zip(edges, self.starts, strict=False)]
        parts = self.source.read(labels or self.source.table.columns).map_with(_taken, own)
        found = parts.where([len(each) > 0 for each in own]).gather(f"Reading {self.source.name}")
        return self.as_dataset(stacked(found).reset_index(drop=True))

    def as_dataset(self, frame: pd.DataFrame) -> Dataset:
        """Some of the set's rows, with its roles."""
        dataset = Dataset(self.outline.name, frame, reserved=set(self.outline.reserved))
        dataset.roles = {r: dataset.cells(c) for r, c in self.columns.items() if c in frame}
        return dataset


def _cells(label: Hashable, frame: pd.DataFrame) -> Vector:
    return as_vector(frame[label], str(label))


def _taken(frame: pd.DataFrame, rows: IntArray) -> pd.DataFrame:
    return frame.take(rows)
