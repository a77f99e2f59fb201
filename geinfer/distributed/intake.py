"""From partitioned frames and roles to validated rows that stay where they are."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.classes import Preference, most_probable
from geinfer.data.frames import InputFrame
from geinfer.data.joining import count_notes, no_shared_id
from geinfer.data.layouts.base import Layout, LayoutInput
from geinfer.data.layouts.folds import find_folds, names_split
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import (
    CLASSES,
    NUMBERS,
    PROBABILITIES,
    Assignment,
    observe,
    placeholder_labels,
)
from geinfer.data.rules import MODERATE, SOME_WEIGHT, Problems, merge_problems
from geinfer.data.training import TrainingSets
from geinfer.data.vectors import Vector, listed
from geinfer.distributed import unsupported
from geinfer.distributed.join import UNSCORED, Joined, Matching, joined, repeated_ids
from geinfer.distributed.parts import ROW, Parts
from geinfer.distributed.sources import Source, stacked
from geinfer.distributed.survey import (
    GROUP,
    ID,
    TRUTH,
    WEIGHT,
    PartitionedInputs,
    predicted_names,
    survey,
)
from geinfer.errors import InputError
from geinfer.notes import Note
from geinfer.options import Missing
from geinfer.records.estimate import RowCounts
from geinfer.wording import counted

# Enough for the rules that ask how many rows a class has.
_ROWS_PER_CLASS = 10
_MOST_SPLITS = 1000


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
        if "threshold" in assignment.settings:
            return False
        return assignment.need == CLASSES and assignment.predicted[0].role != "y_pred" and several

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
            assignment = replace(assignment, need=PROBABILITIES)
        return observe(assignment, y_true, predicted)

    def _predicting(self, data: Observations) -> tuple[Observations, list[str]]:
        if not self.takes_most_probable:
            return data, []
        y_pred, note = most_probable(present(data.y_prob), present(data.y_true), self.preference)
        return replace(data, y_pred=y_pred, y_prob=None, log_prob=None), [note]


def _furthest(matrix: FloatArray) -> int:
    return int(np.abs(matrix.sum(axis=1) - 1).argmax())


@dataclass(frozen=True, kw_only=True, eq=False)
class BoundPartitions:
    """The kept rows of one evaluation."""

    frames: Parts[pd.DataFrame]
    like: pd.DataFrame
    """The columns and types of `frames`."""
    observer: Observer
    stand_ins: Observations
    """A few rows that have every class, for questions about the classes alone."""
    counts: RowCounts
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        """The number of kept rows."""
        return self.counts.scored + self.counts.counted_as_worst

    @property
    def grouped(self) -> bool:
        """Whether the rows have groups."""
        return GROUP in self.like


class _Report(NamedTuple):
    n_given: int
    n_kept: int
    n_unscored: int
    largest_weight: float
    matching: Matching
    n_without_design: dict[str, int]
    variety: Variety
    like: pd.DataFrame


def bind_partitions(
    data: PartitionedInputs, missing: Missing, training: TrainingSets | None = None
) -> BoundPartitions:
    """Validate every partition and join the frames. An `InputError` lists every fault."""
    for side in data.sides:
        _require_one_test_set(data, side.source)
    problems = Problems()
    surveys = [survey(side, data.assignment.need, missing) for side in data.sides]
    problems.add(*(problem for each in surveys for problem in each.problems))
    problems.raise_if_any()

    assignment = data.assignment
    classes = {name: values for each in surveys for name, values in each.classes.items()}
    dropping_notes = []
    if missing == "drop" and TRUTH in classes:
        # Of probabilities, only the number of columns matters here.
        predicted = [classes.get(name, np.zeros(1)) for name in predicted_names(assignment)]
        names, marked = placeholder_labels(assignment, classes[TRUTH], predicted)
        if names:
            codes = np.flatnonzero(marked).tolist()
            surveys = [replace(each, placeholders=codes) for each in surveys]
            dropping_notes = [
                f"The label {listed(names)} is never predicted, and was taken as missing."
            ]
    parts = joined(data, surveys, missing).kept("Pairing rows")
    report = partial(_report, predicted_names(assignment), list(classes))
    reports = parts.map(report).gather("Pairing rows")
    if assignment.prediction_ids is None:
        for side, seen in zip(data.sides, surveys, strict=True):
            if ID in side.fields:
                problems.add(*repeated_ids(side, seen))
    else:
        problems.add(*_problems_with_ids(reports, missing))
    problems.raise_if_any()
    counts = _counts(reports)
    _require_usable_rows(data, reports, counts)

    frames = parts.map(_frame).where(each.n_kept > 0 for each in reports)
    observer = Observer(assignment, classes, Variety.merged([each.variety for each in reports]))
    if observer.takes_most_probable:
        observer = observer.preferring(frames.map(observer.preference_in).gather("Breaking ties"))
    stand_ins, outcome_notes = observer.stand_ins(counts.scored)
    if training is not None and assignment.need == NUMBERS:
        labels = training.labels(assignment.fields[TRUTH].label)
        stand_ins = replace(stand_ins, train_labels=labels)
    id_notes = next((each.matching.notes for each in reports if each.matching.notes), ())
    return BoundPartitions(
        frames=frames,
        like=max(reports, key=lambda each: each.n_kept).like,
        observer=observer,
        stand_ins=stand_ins,
        counts=counts,
        notes=(*assignment.notes, *id_notes, *dropping_notes, *count_notes(counts), *outcome_notes),
    )


def _require_one_test_set(data: PartitionedInputs, source: Source) -> None:
    """Refuse rows that a column marks as several folds, or as training and test rows together."""
    for label in filter(names_split, source.table.columns):
        values = source.read([label]).map(partial(_some_values, label)).gather("Reading splits")
        table = InputFrame.of(stacked(values).drop_duplicates(ignore_index=True), source.name)
        given = data.inputs.given
        try:
            shown = LayoutInput(table, table, data.inputs.sources, given, data.assignment.need)
            mixed = find_folds(shown, Layout()) is not None
        except InputError:
            mixed = True
        if mixed:
            raise unsupported(
                f"Column {label!r} in {source.name} names several folds or parts of a split "
                f"({listed(table.cells(label))}), which are not told apart",
                "Keep only the held-out rows or, if one model saw none of them, drop that column.",
            )


def _some_values(label: Hashable, frame: pd.DataFrame) -> pd.DataFrame:
    return frame[[label]].dropna().astype(str).drop_duplicates().head(_MOST_SPLITS)


def _frame(part: Joined) -> pd.DataFrame:
    return part.frame


def _report(predicted: Sequence[str], coded: Sequence[str], part: Joined) -> _Report:
    frame = part.frame
    return _Report(
        part.n_given,
        len(frame),
        int(frame[UNSCORED].sum()) if UNSCORED in frame else 0,
        float(frame[WEIGHT].to_numpy().max(initial=0)) if WEIGHT in frame else 1.0,
        part.matching,
        part.n_without_design,
        Variety.of(predicted, coded, frame),
        frame.iloc[:0].copy(),
    )


def _problems_with_ids(reports: Sequence[_Report], missing: Missing) -> Iterator[Note]:
    yield from merge_problems(each for part in reports for each in part.matching.repeated)
    unmatched = merge_problems(each for part in reports for each in part.matching.unmatched)
    n_labels = sum(part.n_given for part in reports)
    if n_labels == sum(part.matching.unmatched[0].count for part in reports):
        firsts = [
            (each.subject, ", ".join(str(id) for _, id in each.examples)) for each in unmatched
        ]
        yield no_shared_id(n_labels, firsts)
    elif missing == "raise":
        yield from unmatched


def _counts(reports: Sequence[_Report]) -> RowCounts:
    given, kept = sum(each.n_given for each in reports), sum(each.n_kept for each in reports)
    worst = sum(each.n_unscored for each in reports)
    return RowCounts(
        given=given,
        scored=kept - worst,
        dropped=given - kept,
        counted_as_worst=worst,
        unmatched_predictions=sum(
            lacking.count for each in reports for lacking in each.matching.unmatched[1:]
        ),
    )


def _require_usable_rows(
    data: PartitionedInputs, reports: Sequence[_Report], counts: RowCounts
) -> None:
    fields = data.assignment.fields
    if not counts.scored:
        raise InputError("No row has both a label and a prediction.")
    for role in reports[0].n_without_design:
        if lacking := sum(each.n_without_design[role] for each in reports):
            raise InputError(
                f"{fields[role].name} is unknown for {counted(lacking, 'label')} with no "
                "prediction. Put that column in the labels."
            )
    largest = max(each.largest_weight for each in reports)
    if MODERATE.broken(np.array([largest])).any():
        raise InputError(f"{fields[WEIGHT].name} {MODERATE.complaint}. {MODERATE.remedy}")
    if not largest:
        raise InputError(f"{fields[WEIGHT].name} is 0 in every complete row. {SOME_WEIGHT.remedy}")
