"""Partitioned sets as the audit's pairs. Every row is counted, and some are read into memory."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.binding import bind_set
from geinfer.data.frames import Data
from geinfer.data.keys import encode_times, hash_values
from geinfer.data.roles import AUDITED_ROLES
from geinfer.data.vectors import Vector, as_series, as_vector
from geinfer.distributed import overlap
from geinfer.distributed.overlap import SOME_LISTED, Keyed
from geinfer.distributed.parts import Workspace, workspace_for
from geinfer.distributed.sources import Source, source_of, stacked, starts_of
from geinfer.distributed.survey import PartitionedInputs, require_names
from geinfer.errors import InputError
from geinfer.estimators.independence import Auditor, report_leak
from geinfer.leakage.corpus import is_nested, written
from geinfer.leakage.datasets import TEST, Dataset, SetRoles, named_training, shared_labels
from geinfer.leakage.evaluation import named_roles
from geinfer.leakage.options import AuditOptions, Embargo
from geinfer.leakage.runner import run_audit
from geinfer.leakage.search.rows import row_copies
from geinfer.leakage.search.shared_keys import SharedKeys
from geinfer.leakage.set_pair import EqualRows, Excerpt, Needs, Obstacle, SetPair, ids_of
from geinfer.leakage.table import Pairs, cell_hashes, joined
from geinfer.leakage.times import EarlyRows, early_rows
from geinfer.options import Options
from geinfer.records.audit import Audit, Finding, Scalar

_SAMPLED_ROWS = 20_000
_IN_MEMORY_ONLY = Obstacle(
    "This check does not run on partitioned data.",
    "To run them, load the data into memory with .compute() or geinfer.read, or leave out "
    "--scheduler.",
)


@dataclass(frozen=True, eq=False)
class PartitionedSet:
    """One set of an audit. `reserved` names the columns that are no features."""

    name: str
    source: Source
    reserved: Sequence[Hashable]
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
        frame = stacked(found).reset_index(drop=True)
        roles = {role: _cells(c, frame) for role, c in self.columns.items() if c in frame}
        return Dataset(self.name, frame, roles, self.reserved)

    def ids(self, rows: Sequence[int]) -> tuple[Scalar, ...]:
        """The ids of these rows, if the set has ids."""
        if not rows or "id" not in self.columns:
            return ()
        distinct, places = np.unique(rows, return_inverse=True)
        return ids_of(self.excerpt(distinct, [self.columns["id"]]), places.tolist())


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionedPair(SetPair):
    """`train` and `test` are samples of `sets`."""

    sets: tuple[PartitionedSet, PartitionedSet]

    shows_own_progress: ClassVar[bool] = True

    def obstacle(self, needs: Needs) -> Obstacle | None:
        return None if needs == "counts" else _IN_MEMORY_ONLY

    @property
    def n_train(self) -> int:
        return len(self.sets[0])

    @property
    def n_test(self) -> int:
        return len(self.sets[1])

    def shared_keys(self, role: str) -> SharedKeys:
        seen, sought = (each.keyed(role) for each in self.sets)
        return overlap.overlap(seen, sought, "ids" if role == "id" else "groups")

    def early_rows(self) -> EarlyRows:
        seen, sought = (each.keyed("time") for each in self.sets)
        parts = seen.keys.map_with(_latest, seen.starts).gather("Reading times")
        latest = pd.concat([part for part, _ in parts if len(part)] or [parts[0][0]])
        compare = partial(_early_in_part, latest, self.options.embargo)
        found = sought.keys.map_with(compare, sought.starts).gather("Comparing times")
        pairs = joined(part.pairs for part in found)
        return EarlyRows(
            pairs=pairs.take(np.arange(min(len(pairs), overlap.MOST_LISTED))),
            n_not_later=sum(part.n_not_later for part in found),
            n_in_embargo=sum(part.n_in_embargo for part in found),
            n_missing=sum(part.n_missing for part in found) + sum(n for _, n in parts),
            notes=(SOME_LISTED,) * (len(pairs) >= overlap.MOST_LISTED),
        )

    def equal_rows(self) -> EqualRows:
        seen, sought = self._hashed()
        shared = overlap.overlap(seen, sought, "ids")
        excerpt = self.around(shared.pairs)
        unseen = self.n_train / len(excerpt.train_rows) * self.n_test / len(excerpt.test_rows)
        table = replace(excerpt.pair.table, unseen=unseen)
        found = excerpt.pair.equal_rows_in(row_copies(table, planting=True))
        all_listed = len(shared.pairs) == shared.n_rows
        return replace(
            found,
            copies=excerpt.outward(found.copies),
            n_copies=shared.counted(found.n_copies),
            n_matching=found.n_matching if all_listed else shared.n_rows,
            all_judged=all_listed,
            notes=() if all_listed else (SOME_LISTED,),
        )

    def around(self, pairs: Pairs) -> Excerpt:
        train, test = self.sets
        seen, sought = np.union1d(train.sample, pairs.partners), np.union1d(test.sample, pairs.rows)
        pair = SetPair(train.excerpt(seen), test.excerpt(sought), self.options, self.seed)
        return Excerpt(pair, seen, sought)

    def reported(self, finding: Finding) -> Finding:
        train, test = self.sets
        return replace(
            finding, test_ids=test.ids(finding.test_rows), train_ids=train.ids(finding.train_rows)
        )

    def _hashed(self) -> list[Keyed]:
        # Dates that both sets hold as text are compared as text.
        is_time = {f.name: f.kind == "time" and f.levels is None for f in self.table.features}
        shared = shared_labels([self.train, self.test], self.options)
        labels = [each for each in shared if str(each[-1]) in is_time]
        times = [is_time[str(label)] for _, label in labels]
        return [
            Keyed(
                each.source.read(own).map(partial(_row_hashes, own, times)),
                each.starts,
                hashes=True,
            )
            for each, own in zip(self.sets, zip(*labels, strict=True), strict=True)
        ]


@contextmanager
def pairs_in_parts(
    train: Data | Mapping[str, Data],
    test: Data | Dataset,
    roles: SetRoles,
    audit_options: AuditOptions,
    options: Options,
) -> Iterator[Sequence[SetPair]]:
    """The `OpenPairs` of sets among which some are partitioned."""
    for role, name in {**roles.given, **roles.predictions}.items():
        if name is not None:
            require_names(role, name)
    with workspace_for(options) as workspace:
        if isinstance(test, Dataset):
            held_out = _of_dataset(test, workspace)
        else:
            held_out = _of_source(TEST, source_of(test, TEST, workspace), roles, options.seed)
        yield _pairs(train, held_out, roles, audit_options, workspace)


def audit_plan(plan: PartitionedInputs, auditor: Auditor, workspace: Workspace) -> Audit:
    """The audit behind an estimate of partitioned data. The test set is by default the labels."""
    if auditor.train is None:
        return auditor.unaudited()
    fields, options = plan.assignment.fields, workspace.options
    labels = {role: fields[role].label for role in AUDITED_ROLES if role in fields}
    roles = SetRoles(
        given={"id": None, "y_true": None, **labels},
        optional=AUDITED_ROLES,
        named=named_roles(plan.inputs.given),
        predictions=dict.fromkeys(("y_pred", "y_prob", "y_score")),
        reserved=[field.label for field in (*plan.assignment.predicted, *fields.values())],
    )
    test = plan.labels.source if auditor.test is None else source_of(auditor.test, TEST, workspace)
    held_out = _of_source(TEST, test, roles, options.seed)
    audit = run_audit(_pairs(auditor.train, held_out, roles, auditor.options, workspace))
    report_leak(audit, options.on_leak)
    return audit


def _pairs(
    train: Data | Mapping[str, Data],
    test: PartitionedSet,
    roles: SetRoles,
    options: AuditOptions,
    workspace: Workspace,
) -> list[SetPair]:
    roles = replace(roles, predictions={}, reserved=test.reserved)
    training = [
        _of_source(name, source_of(data, name, workspace), roles, test.seed)
        for name, data in named_training(train).items()
    ]
    sample = test.excerpt(test.sample)
    return [
        PartitionedPair(
            each.excerpt(each.sample), sample, options, test.seed, roles.named, sets=(each, test)
        )
        for each in training
    ]


def _of_source(name: str, source: Source, roles: SetRoles, seed: int) -> PartitionedSet:
    assert source.table.frame is not None
    given = {**roles.given, **roles.predictions}
    bound = bind_set(source.table.frame, source.name, given, optional=roles.optional)
    columns = {role: bound.columns[role] for role in roles.given if role in bound.columns}
    reserved = [*bound.taken, *roles.reserved, *source.levels]
    return PartitionedSet(name, source, reserved, columns, seed)


def _of_dataset(data: Dataset, workspace: Workspace) -> PartitionedSet:
    """A set in memory, whose roles become columns of their own."""
    columns = {role: f"<{role}>" for role in data.roles}
    added = [as_series(data.roles[role], label) for role, label in columns.items()]
    frame = pd.concat([data.frame.reset_index(drop=True), *added], axis=1)
    source, reserved = source_of(frame, data.name, workspace), [*data.reserved, *columns.values()]
    return PartitionedSet(data.name, source, reserved, columns, workspace.options.seed)


def _row_hashes(labels: Sequence[Hashable], times: Sequence[bool], frame: pd.DataFrame) -> Vector:
    """Equal rows have equal hashes. A match is only a candidate, to be confirmed by value."""
    total = np.zeros(len(frame), dtype=np.uint64)
    for column, (label, is_time) in enumerate(zip(labels, times, strict=True)):
        cells = _cells(label, frame)
        if cells.dtype.kind == "O" and not isinstance(cells.dtype, pd.StringDtype):
            cells = _flattened(cells)
        total += cell_hashes(hash_values(cells, times=is_time), column)
    return total.view(np.int64)


def _flattened(cells: Vector) -> Vector:
    """Lists and structs as the text that stands for them in memory too."""
    if not any(map(is_nested, cells)):
        return cells
    return np.array([written(cell) if is_nested(cell) else cell for cell in cells], dtype=object)


def _latest(times: Vector, start: int) -> tuple["pd.Series[Any]", int]:
    """The latest time, under its row's position; and how many are missing."""
    encoded = encode_times(times)
    (codes,) = encoded.codes
    rows = np.array([codes.argmax()]) if len(encoded.values) else codes[:0]
    return pd.Series(encoded.values[codes[rows]], start + rows), int((codes < 0).sum())


def _early_in_part(
    latest: "pd.Series[Any]", embargo: Embargo | None, times: Vector, start: int
) -> EarlyRows:
    if not len(times):
        return EarlyRows(pairs=joined([]), n_not_later=0)
    found = early_rows(as_vector(latest if len(latest) else [None], "time"), times, embargo)
    listed = found.pairs.take(np.arange(min(len(found.pairs), overlap.MOST_LISTED)))
    partners = latest.index.to_numpy(np.intp)[listed.partners]
    return replace(found, pairs=Pairs(start + listed.rows, partners))


def _cells(label: Hashable, frame: pd.DataFrame) -> Vector:
    return as_vector(frame[label], str(label))


def _taken(frame: pd.DataFrame, rows: IntArray) -> pd.DataFrame:
    return frame.take(rows)
