"""Turning a partition into `Observations` whose classes are those of the whole data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.assignment import Assignment
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import observe
from geinfer.data.probabilities import Preference, most_probable
from geinfer.data.vectors import Vector
from geinfer.distributed.parts import ROW
from geinfer.distributed.rows.join import UNSCORED
from geinfer.distributed.rows.plan import TRUTH, WEIGHT, predicted_names

# Enough for the rules that ask how many rows a class has.
_ROWS_PER_CLASS = 10


class Variety(NamedTuple):
    """What the kept rows of a partition hold."""

    codes: dict[str, IntArray]
    """For each column of classes, the codes that occur."""
    example: FloatArray | None
    """A scored row's prediction; of several probabilities, the row furthest from summing to 1."""

    @classmethod
    def of(cls, predicted: Sequence[str], coded: Sequence[str], frame: pd.DataFrame) -> "Variety":
        """Look at one partition."""
        codes = {name: frame[name].dropna().unique().astype(np.int64) for name in coded}
        scored = frame[~frame[UNSCORED]] if UNSCORED in frame else frame
        matrix = scored[list(predicted)].to_numpy()
        if not len(matrix):
            return cls(codes, None)
        return cls(codes, matrix[_furthest(matrix) if len(predicted) > 1 else 0].copy())

    @classmethod
    def merged(cls, parts: Sequence["Variety"]) -> "Variety":
        """All the partitions together, of which one must have a scored row."""
        codes = {n: np.unique(np.concatenate([p.codes[n] for p in parts])) for n in parts[0].codes}
        examples = np.array([part.example for part in parts if part.example is not None])
        return cls(codes, examples[_furthest(examples)])


@dataclass(frozen=True, eq=False)
class Observer:
    """Observes a partition together with a few stand-in rows that have every class.

    Whatever is decided from the set of classes is then decided alike in every partition.
    """

    assignment: Assignment
    classes: Mapping[str, Vector]
    variety: Variety
    preference: Preference | None = None

    @property
    def takes_most_probable(self) -> bool:
        """Whether classes are predicted from the probability of each."""
        assignment = self.assignment
        several = len(assignment.predicted) > 1 or assignment.probability_classes is not None
        return assignment.need == "classes" and assignment.predicted[0].role == "y_prob" and several

    def stand_ins(self, n_rows: int) -> tuple[Observations, list[str]]:
        """The stand-in rows alone, and the notes on data that has `n_rows`."""
        length = max(min(n_rows, _ROWS_PER_CLASS * self._n_stand_ins), self._n_stand_ins)
        data, notes = self._observe(None, length)
        data, note = self._predicting(data)
        return data, [*notes, *note]

    def __call__(self, frame: pd.DataFrame) -> Observations:
        """The partition's rows, without their groups."""
        data = self._predicting(self._rows(frame))[0]
        unscored = frame[UNSCORED].to_numpy() if UNSCORED in frame else None
        weight = frame[WEIGHT].to_numpy() if WEIGHT in frame else None
        return replace(data, weight=weight, unscored=unscored)

    def preference_in(self, frame: pd.DataFrame) -> Preference:
        """One partition's part of what breaks ties between the most probable classes."""
        data = self._rows(frame)
        return Preference.of(present(data.y_prob), present(data.y_true), frame[ROW].to_numpy())

    def preferring(self, parts: Sequence[Preference]) -> "Observer":
        """An observer that breaks ties as all the partitions together say."""
        tied, totals, counts, first_rows = zip(*parts, strict=True)
        merged = Preference(
            sum(tied), np.sum(totals, 0), np.sum(counts, 0), np.min(first_rows, axis=0)
        )
        return replace(self, preference=merged)

    @property
    def _n_stand_ins(self) -> int:
        return max(map(len, self.variety.codes.values()), default=0)

    def _rows(self, frame: pd.DataFrame) -> Observations:
        data = self._observe(frame, self._n_stand_ins)[0]
        return data.take(np.arange(self._n_stand_ins, data.n)) if self._n_stand_ins else data

    def _observe(self, frame: pd.DataFrame | None, length: int) -> tuple[Observations, list[str]]:
        def column(name: str, example: float) -> Vector:
            values: AnyArray = np.empty(0) if frame is None else frame[name].to_numpy()
            if frame is not None and UNSCORED in frame and name != TRUTH:
                values = np.where(frame[UNSCORED], example, values)
            if length:
                stand_ins = np.resize(self.variety.codes.get(name, example), length)
                values = np.concatenate([stand_ins, values])
            return self.classes[name][values.astype(np.intp)] if name in self.classes else values

        assignment = self.assignment
        examples = zip(predicted_names(assignment), present(self.variety.example), strict=True)
        predicted = [column(name, example) for name, example in examples]
        y_true = column(TRUTH, np.nan) if TRUTH in assignment.fields else None
        if self.takes_most_probable:
            assignment = replace(assignment, need="probabilities")
        return observe(assignment, y_true, predicted)

    def _predicting(self, data: Observations) -> tuple[Observations, list[str]]:
        if not self.takes_most_probable:
            return data, []
        y_pred, note = most_probable(present(data.y_prob), present(data.y_true), self.preference)
        return replace(data, y_pred=y_pred, y_prob=None), [note]


def _furthest(matrix: FloatArray) -> int:
    return int(np.abs(matrix.sum(axis=1) - 1).argmax())
