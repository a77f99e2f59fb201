"""An audit of partitioned sets."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from geinfer.data.columns import find_column, match_column
from geinfer.distributed.audits.checks import CHECKS, PartitionedPairing
from geinfer.distributed.audits.sets import PartitionedSet
from geinfer.distributed.parts import Workspace
from geinfer.distributed.sources import Source, source_of
from geinfer.leakage.checks.base import skipped
from geinfer.leakage.checks.registry import CHECKS as ALL_CHECKS
from geinfer.leakage.datasets import TEST, Dataset, named_training
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.pairing import require_columns
from geinfer.leakage.running import (
    beyond_files,
    check_options,
    concluded,
    ids_of,
    selected_checks,
    settled_by_ids,
    unselected,
)
from geinfer.leakage.scope import blind_spots
from geinfer.records.audit import Audit, Finding, Scalar

_IN_MEMORY_ONLY = "This check does not run on partitioned data."


class Columns(NamedTuple):
    """What the sets' columns are for."""

    roles: Mapping[str, Hashable]
    required: Collection[str] = ()
    """The roles that every set must have."""
    expected: frozenset[str] = frozenset()
    """Those that the caller named."""
    reserved: Collection[Hashable] = ()
    """Other columns that are no features."""


def partitioned_sets(
    train: Any, test: Source, columns: Columns, workspace: Workspace
) -> list[PartitionedSet]:
    """The training sets, and then the test set."""
    sources = {
        name: source_of(data, name, workspace) for name, data in named_training(train).items()
    }
    return [
        _with_roles(name, source, columns, workspace.options.seed)
        for name, source in (sources | {TEST: test}).items()
    ]


def audit_sets(sets: list[PartitionedSet], columns: Columns, options: AuditOptions) -> Audit:
    """Run the selected checks that can run, and list the others as not checked."""
    *training, test = sets
    selected = selected_checks(options)
    check_options(options, test.outline)
    require_columns([each.outline for each in sets], options)
    findings, notes = [], []
    for train in training:
        pairing = PartitionedPairing(train, test, options, columns.expected)
        own = [
            replace(_with_ids(check(pairing), train, test), source=train.outline.name)
            for name, check in CHECKS.items()
            if name in selected
        ]
        findings += settled_by_ids(own, columns.expected)
        findings += blind_spots(pairing.sampled, own, selected=selected)
        notes += [*pairing.sampled.notes, *pairing.notes]
    others = [check.name for check in ALL_CHECKS if check.name in selected - CHECKS.keys()]
    findings += [skipped(name, _IN_MEMORY_ONLY) for name in others]
    return concluded(
        [*findings, *unselected(selected), *beyond_files()],
        options,
        n_test=len(test),
        n_train={each.outline.name: len(each) for each in training},
        notes=notes,
    )


def _with_roles(name: str, source: Source, columns: Columns, seed: int) -> PartitionedSet:
    assert source.table.frame is not None
    outline, found = Dataset(name, source.table.frame), {}
    for role, wanted in columns.roles.items():
        if role in columns.required:
            find_column(outline.frame, wanted, source.name)
        if (label := match_column(outline.frame.columns, wanted, source.name)) is not None:
            outline.assign(role, label, required=True)
            found[role] = label
    outline.reserve([*columns.reserved, *source.levels])
    return PartitionedSet(source, outline, found, seed)


def _with_ids(finding: Finding, train: PartitionedSet, test: PartitionedSet) -> Finding:
    return replace(
        finding, test_ids=_ids(test, finding.test_rows), train_ids=_ids(train, finding.train_rows)
    )


def _ids(owner: PartitionedSet, rows: tuple[int, ...]) -> tuple[Scalar, ...]:
    if not rows or "id" not in owner.columns:
        return ()
    distinct, places = np.unique(rows, return_inverse=True)
    return ids_of(owner.excerpt(distinct, [owner.columns["id"]]), places)
