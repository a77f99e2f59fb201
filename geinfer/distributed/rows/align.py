"""From partitioned frames and roles to validated rows that stay where they are."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.data.kept import KeptRows
from geinfer.data.layouts.base import Layout, Sight
from geinfer.data.layouts.splits import find_folds, names_split
from geinfer.data.observations import Observations
from geinfer.data.outcomes import placeholder_labels
from geinfer.data.pairing import no_shared_id
from geinfer.data.problems import Problems
from geinfer.data.rules import MODERATE, SOME_WEIGHT, UNIQUE
from geinfer.data.tables import Table
from geinfer.data.vectors import listed
from geinfer.distributed.parts import Parts
from geinfer.distributed.routing import unsupported
from geinfer.distributed.rows.faults import Fault
from geinfer.distributed.rows.join import UNSCORED, Joined, Matching, joined, repeated_ids
from geinfer.distributed.rows.observing import Observer, Variety
from geinfer.distributed.rows.plan import GROUP, ID, TRUTH, WEIGHT, Plan, predicted_names
from geinfer.distributed.rows.survey import survey
from geinfer.distributed.sources import Source, stacked
from geinfer.errors import InputError
from geinfer.options import Missing
from geinfer.records.rows import RowCounts
from geinfer.wording import counted

_MOST_SPLITS = 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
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


def align(plan: Plan, missing: Missing) -> Rows:
    """Validate every partition and join the frames. An `InputError` lists every fault."""
    for side in plan.sides:
        _require_one_test_set(plan, side.source)
    problems = Problems()
    scores = plan.assignment.need == "scores"
    surveys = [
        survey(side, classes=plan.has_classes, scores=scores, missing=missing)
        for side in plan.sides
    ]
    problems.add(*(problem for each in surveys for problem in each.problems))
    problems.raise_if_any()

    assignment = plan.assignment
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
    parts = joined(plan, surveys, missing).kept("Pairing rows")
    report = partial(_report, predicted_names(assignment), list(classes))
    reports = parts.map(report).gather("Pairing rows")
    if assignment.prediction_ids is None:
        for side, seen in zip(plan.sides, surveys, strict=True):
            if ID in side.fields:
                problems.add(*repeated_ids(side, seen).as_complaint(side.fields[ID], UNIQUE))
    else:
        problems.add(*_problems_with_ids(plan, [each.matching for each in reports], missing))
    problems.raise_if_any()
    counts = _counts(reports)
    _require_usable_rows(plan, reports, counts)

    frames = parts.map(_frame).where(each.n_kept > 0 for each in reports)
    observer = Observer(assignment, classes, Variety.merged([each.variety for each in reports]))
    if observer.takes_most_probable:
        observer = observer.preferring(frames.map(observer.preference_in).gather("Breaking ties"))
    stand_ins, outcome_notes = observer.stand_ins(counts.scored)
    nowhere = dict.fromkeys(("label_rows", "prediction_rows", "scored_rows", "unscored"))
    kept_notes = KeptRows(labels=plan.inputs.labels, counts=counts, **nowhere).notes()
    id_notes = next((each.matching.notes for each in reports if each.matching.notes), ())
    return Rows(
        frames=frames,
        like=max(reports, key=lambda each: each.n_kept).like,
        observer=observer,
        stand_ins=stand_ins,
        counts=counts,
        notes=(*assignment.notes, *id_notes, *dropping_notes, *kept_notes, *outcome_notes),
    )


def _require_one_test_set(plan: Plan, source: Source) -> None:
    """Refuse rows that a column marks as several folds, or as training and test rows together."""
    for label in filter(names_split, source.table.columns):
        values = source.read([label]).map(partial(_some_values, label)).gather("Reading splits")
        table = Table.of(stacked(values).drop_duplicates(ignore_index=True), source.name)
        given = plan.inputs.given
        try:
            sight = Sight(table, table, plan.inputs.sources, given, plan.assignment.need)
            mixed = find_folds(sight, Layout()) is not None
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


def _problems_with_ids(plan: Plan, parts: Sequence[Matching], missing: Missing) -> Iterator[str]:
    fields = [side.fields[ID] for side in plan.sides]
    ids = [Fault.merged(part.ids[side] for part in parts) for side in (0, 1)]
    unmatched = [Fault.merged(part.unmatched[side] for part in parts) for side in (0, 1)]
    for side, field in enumerate(fields):
        yield from Fault.merged(part.repeated[side] for part in parts).as_complaint(field, UNIQUE)
    if unmatched[0].n_rows == ids[0].n_rows:
        labels, predictions = (
            each._replace(examples=each.examples[:3]).quoted(field)
            for each, field in zip(ids, fields, strict=True)
        )
        yield no_shared_id(labels, predictions, ids[0].n_rows)
    elif missing == "raise":
        yield from unmatched[0].as_unmatched(fields[0], "label")
        yield from unmatched[1].as_unmatched(fields[1], "prediction")


def _counts(reports: Sequence[_Report]) -> RowCounts:
    given, kept = sum(each.n_given for each in reports), sum(each.n_kept for each in reports)
    worst = sum(each.n_unscored for each in reports)
    return RowCounts(
        given=given,
        scored=kept - worst,
        dropped=given - kept,
        counted_as_worst=worst,
        unmatched_predictions=sum(each.matching.unmatched[1].n_rows for each in reports),
    )


def _require_usable_rows(plan: Plan, reports: Sequence[_Report], counts: RowCounts) -> None:
    fields = plan.assignment.fields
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
