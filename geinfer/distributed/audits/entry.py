"""The three ways into an audit of partitioned data, each with its own source of roles."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from geinfer.data.aligned import Aligned
from geinfer.data.columns import header_key
from geinfer.data.roles import ROLE_NAMES, Roles
from geinfer.data.sources import Data
from geinfer.distributed.audits.running import Columns, audit_sets, partitioned_sets
from geinfer.distributed.parts import Workspace, workspace_for
from geinfer.distributed.rows.plan import Plan, require_names
from geinfer.distributed.sources import Source, source_of
from geinfer.leakage.behind_estimate import AUDITED_ROLES, UNPAIRED, named_roles, role_names
from geinfer.leakage.datasets import TEST
from geinfer.leakage.options import AUDIT_OPTION_NAMES, AuditOptions
from geinfer.leakage.pairing import require_common_columns
from geinfer.options import OPTION_NAMES, Options, sort_keywords
from geinfer.records.audit import Audit

_FOUND_BY_NAME: dict[str, Hashable] = {"id": "id", "y_true": "y_true"}
_PREDICTIONS = ("y_pred", "y_prob", "y_score")


def audit_in_parts(train: Any, test: Any, **keywords: Any) -> Audit:
    """`geinfer.audit`."""
    roles, common, options = sort_keywords(keywords, ROLE_NAMES, OPTION_NAMES, AUDIT_OPTION_NAMES)
    given = {role: name for role, name in roles.items() if name is not None}
    for role, name in given.items():
        require_names(role, name)
    named = {role: given[role] for role in AUDITED_ROLES if role in given}
    with workspace_for(Options(**common)) as workspace:
        held_out = source_of(test, TEST, workspace)
        columns = Columns(
            _FOUND_BY_NAME | named, named, named_roles(given), _predictions(held_out, given)
        )
        sets = partitioned_sets(train, held_out, columns, workspace)
        for each in sets[:-1]:
            require_common_columns(each.outline, sets[-1].outline)
        return audit_sets(sets, columns, AuditOptions(**options))


def audit_plan(
    plan: Plan, train: Any, test: Any, workspace: Workspace, options: AuditOptions
) -> Audit:
    """Behind an estimate of partitioned data. The test set is by default the labels."""
    options = AuditOptions(**options) if isinstance(options, dict) else options
    fields = plan.assignment.fields
    held_out = plan.labels.source if test is None else source_of(test, TEST, workspace)
    predicted = [field.label for field in plan.assignment.predicted]
    columns = Columns(
        _FOUND_BY_NAME | {role: fields[role].label for role in AUDITED_ROLES if role in fields},
        expected=named_roles(plan.inputs.given),
        reserved=[*_predictions(held_out, {}), *predicted, *(f.label for f in fields.values())],
    )
    return audit_sets(partitioned_sets(train, held_out, columns, workspace), columns, options)


def audit_aligned(
    rows: Aligned,
    roles: Roles,
    train: Data | Mapping[str, Data],
    test: Data | None,
    *,
    options: Options,
    audit_options: AuditOptions,
) -> Audit:
    """Behind an estimate in memory, whose training data is partitioned."""
    names = role_names(rows, roles)
    columns = Columns(
        {role: names[role] for role in AUDITED_ROLES if role in names},
        expected=named_roles(roles),
        reserved=[*rows.non_features, *rows.joined_roles.values(), *names.values()],
    )
    with workspace_for(options) as workspace:
        held_out = source_of(rows.joined() if test is None else test, TEST, workspace)
        sets = partitioned_sets(train, held_out, columns, workspace)
        audit = audit_sets(sets, columns, audit_options)
    if test is not None:
        paired = "id" in sets[-1].columns and "id" in rows.joined_roles
        return audit if paired else replace(audit, notes=(*audit.notes, UNPAIRED))
    findings = [
        replace(each, test_rows=tuple(rows.joined_positions[list(each.test_rows)].tolist()))
        for each in audit.findings
    ]
    return replace(audit, findings=tuple(findings))


def _predictions(test: Source, given: Mapping[str, Any]) -> list[Hashable]:
    """The columns that hold predictions, by their default names or as given."""
    names = [c for c in test.table.columns if header_key(c).startswith("y_prob_")]
    for role in _PREDICTIONS:
        own = given.get(role, role)
        names += own.values() if isinstance(own, Mapping) else [own]
    return names
