"""The labels behind ``train=``, which say how far an unseen label can lie from a prediction."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from geinfer.data.frames import InputFrame, is_table
from geinfer.data.observations import TrainLabels
from geinfer.data.vectors import as_numbers
from geinfer.io.shards import stays_on_disk


@dataclass(frozen=True, eq=False)
class TrainingSets:
    """One set or several by name. A file is read only once its labels are asked for."""

    train: Any = None

    def labels(self, column: Hashable) -> TrainLabels | None:
        """The finite numbers in that column of the sets that have it, one set after another."""
        found = ((table, table.find(column)) for table in self._tables)
        parts = [as_numbers(table.whole(label)) for table, label in found if label is not None]
        numbers = np.concatenate([np.empty(0), *parts])
        rows = np.flatnonzero(np.isfinite(numbers))
        if not len(rows):
            return None
        least, most = int(rows[numbers[rows].argmin()]), int(rows[numbers[rows].argmax()])
        return TrainLabels(len(rows), float(numbers[least]), float(numbers[most]), least, most)

    @cached_property
    def _tables(self) -> list[InputFrame]:
        named = isinstance(self.train, Mapping) and any(
            is_table(data) or getattr(data, "ndim", 1) == 2 for data in self.train.values()
        )
        sets = self.train.values() if named else [self.train]
        return [InputFrame.of(data, "train") for data in sets if _can_be_read_again(data)]


def _can_be_read_again(data: object) -> bool:
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        return (path.is_file() or path.is_dir()) and not stays_on_disk(path)
    return is_table(data) and not hasattr(data, "read_all")
