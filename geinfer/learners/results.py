"""Out-of-fold results: what every resampling method reads, whoever did the fitting."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.data.observations import Observations
from geinfer.errors import NotEstimableError
from geinfer.learners.plans import Split
from geinfer.records.audit import Audit
from geinfer.records.estimate import RowCounts


@dataclass(frozen=True, kw_only=True, eq=False)
class OutOfFold:
    """Test predictions laid end to end, part after part. A part is one split's test rows."""

    data: Observations
    """An entry for each prediction."""
    row: IntArray
    """The row of the data set that each prediction is of."""
    sizes: IntArray
    """The predictions in each part."""
    n_train: IntArray
    """The training rows behind each part."""
    tags: Mapping[str, IntArray] = field(default_factory=dict)
    """For each part: its repeat and folds, or its pair and half; -1 where one doesn't apply."""
    n: int
    """The rows of the data set."""
    n_units: int
    """Its groups, or else its distinct times, or else its rows."""
    n_fits: int | None
    drawn: IntArray | None = None
    """Where fits predict their own training rows too, how often each was trained on."""
    within: BoolArray | None = None
    """The predictions in the slice that is asked about; None for all of them."""

    @cached_property
    def part(self) -> IntArray:
        """The part that each prediction is in."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def typical_n_train(self) -> int:
        """The mean training size."""
        return round(float(self.n_train.mean()))

    @property
    def predicted(self) -> bool:
        """False where the learner doesn't offer this kind of prediction."""
        return any(getattr(self.data, role) is not None for role in ("y_pred", "y_prob", "y_score"))

    def totals(self, values: FloatArray) -> FloatArray:
        """The sum over each part of a value for each prediction."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes)

    def each_row_once(self) -> Observations:
        """The first prediction of each row that was tested."""
        return self.data.take(np.unique(self.row, return_index=True)[1])

    def only(self, parts: BoolArray) -> Self:
        """The results of some of the parts."""
        return self.entries(parts[self.part])

    def inside(self) -> Self:
        """The slice's predictions alone."""
        return self if self.within is None else replace(self, within=None).entries(self.within)

    def entries(self, kept: BoolArray) -> Self:
        """Some of the predictions, in the parts that hold any."""
        if not kept.any():
            raise NotEstimableError("No split tested such rows.")
        sizes = np.bincount(self.part[kept], minlength=len(self.sizes))
        parts = sizes > 0
        return replace(
            self,
            data=self.data.take(kept),
            row=self.row[kept],
            drawn=None if self.drawn is None else self.drawn[kept],
            within=None if self.within is None else self.within[kept],
            sizes=sizes[parts],
            n_train=self.n_train[parts],
            tags={name: tag[parts] for name, tag in self.tags.items()},
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    """All that an estimate needs besides its metric."""

    results: OutOfFold
    audit: Audit
    rows: RowCounts
    positions: IntArray
    """Where each row of the data set stands in X, or first stands in the table."""
    columns: Mapping[str, str]
    notes: tuple[str, ...]
    """What was decided in reading and splitting the data."""
    splits: Sequence[Split] = ()
    """Absent, like the next two, where the fitting was done elsewhere."""
    group: IntArray | None = None
    """Of each row of the data set."""
    apparent: OutOfFold | None = None
    """The predictions of one fit to all the rows, for those same rows, if the method asks."""

    def of_slice(self, positions: IntArray) -> Self:
        """The same fits, asked only about the rows that stand at these `positions`."""
        inside = np.isin(self.positions, positions)
        return self._each(lambda results: replace(results, within=inside[results.row]))

    def read_as(self, reading: Callable[[Observations], Observations]) -> Self:
        """The same fits, with other predictions derived from theirs."""
        return self._each(lambda results: replace(results, data=reading(results.data)))

    def _each(self, change: Callable[[OutOfFold], OutOfFold]) -> Self:
        apparent = self.apparent and change(self.apparent)
        return replace(self, results=change(self.results), apparent=apparent)
