"""The audit of an evaluation whose predictions and labels are already bound."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data import keys
from geinfer.data.binding import Bound
from geinfer.data.frames import Data
from geinfer.data.roles import AUDITED_ROLES
from geinfer.data.vectors import Vector, as_vector, listed, take_or_missing
from geinfer.errors import InputError
from geinfer.leakage.checks.repeats import repeats_within
from geinfer.leakage.datasets import (
    TEST,
    Dataset,
    Predictions,
    SetRoles,
    dataset_of,
    encoded_features,
    require_columns,
)
from geinfer.leakage.features import encode_feature
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.runner import run_audit
from geinfer.leakage.set_pair import OpenPairs, pairs_in_memory
from geinfer.options import Options
from geinfer.records.audit import Audit, Finding

_UNPAIRED = "The flagged rows of test= can't be matched with predictions. Give both an id column."


def audit_evaluation(
    rows: Bound,
    roles: Mapping[str, Any],
    train: Data | Mapping[str, Data],
    test: Data | None,
    *,
    options: Options,
    audit_options: AuditOptions,
    open_pairs: OpenPairs | None,
    load_test: bool,
) -> Audit:
    """Compare `train` with `test`, or else with the joined predictions and labels."""
    set_roles = set_roles_of(rows, roles)
    held_out: Data | Dataset
    if test is None or load_test:
        held_out, paired = held_out_of(rows, set_roles, test)
    else:
        held_out, paired = test, False
    open_pairs = open_pairs or pairs_in_memory
    with open_pairs(train, held_out, set_roles, audit_options, options) as pairs:
        audit = run_audit(pairs, progress=options.progress)
    if test is None:
        findings = [
            replace(each, test_rows=tuple(rows.joined_positions[list(each.test_rows)].tolist()))
            for each in audit.findings
        ]
        return replace(audit, findings=tuple(findings))
    if paired or ("id" in pairs[0].test.roles and "id" in rows.joined_roles):
        return audit
    return replace(audit, paired=False, notes=(*audit.notes, _UNPAIRED))


def repeats_in_evaluation(
    rows: Bound,
    roles: Mapping[str, Any],
    test: Data | None,
    *,
    seed: int,
    audit_options: AuditOptions,
) -> Finding:
    """The copies within `test`, or else within the evaluated rows. It needs no training data."""
    held_out = held_out_of(rows, set_roles_of(rows, roles), test)[0]
    require_columns([held_out], audit_options)
    return repeats_within(held_out, encoded_features([held_out], audit_options)[0], seed)


def named_roles(roles: Mapping[str, object]) -> frozenset[str]:
    """The roles that say which rows belong together, of those that the caller gave."""
    return frozenset(role for role in ("id", "group", "time") if roles.get(role) is not None)


def flagged_among(audit: Audit, rows: Bound) -> BoolArray:
    """Which of the kept rows the audit flagged: by position, or by id if `test` was reordered."""
    found = [finding for finding in audit.findings if finding.test_rows]
    positions = np.concatenate([finding.test_rows for finding in found])
    by_position = np.isin(rows.positions, positions) & audit.paired
    ids = rows.role_values("id")
    if ids is None or not found[0].test_ids:
        return by_position
    kept, flagged = keys.encode(ids, [id for finding in found for id in finding.test_ids]).codes
    by_id = np.isin(kept, flagged[flagged >= 0])
    # Where ids repeat, positions say more, provided that they point at the same ids.
    return (
        by_position
        if np.array_equal(np.unique(kept[by_position]), np.unique(kept[by_id]))
        else by_id
    )


def set_roles_of(rows: Bound, roles: Mapping[str, Any]) -> SetRoles:
    """What each role's column would be called in the other frames. A Series brings its name."""
    names: dict[str, Hashable] = {"id": "id", "y_true": "y_true", **rows.joined_roles}
    for role, given in roles.items():
        if role in names and isinstance(given, pd.Series) and given.name is not None:
            names[role] = given.name
    return SetRoles(
        given={role: names[role] for role in AUDITED_ROLES if role in names},
        optional=AUDITED_ROLES,
        named=named_roles(roles),
        reserved=[*rows.non_features, *rows.joined_roles.values(), *names.values()],
    )


def held_out_of(rows: Bound, roles: SetRoles, test: Data | None) -> tuple[Dataset, bool]:
    """The test set, and whether its rows can be matched with the predictions."""
    joined = dataset_of(
        rows.joined(), TEST, replace(roles, given={**roles.given, **rows.joined_roles})
    )
    if test is None:
        return replace(joined, predictions=_predictions(rows)), True
    own = replace(dataset_of(test, TEST, roles), predictions=_predictions(rows))
    if (partner := _partners(own, joined, rows)) is None:
        return own, False
    # A separate frame of features borrows the roles that only the labels have.
    borrowed = {role: take_or_missing(values, partner) for role, values in joined.roles.items()}
    own = replace(own, roles={**borrowed, **own.roles})
    return own, "id" in own.roles or np.array_equal(rows.joined_positions, partner)


def _partners(test: Dataset, joined: Dataset, rows: Bound) -> IntArray | None:
    """The evaluated row, or -1, for each row of a separate frame; None if they don't pair up."""
    partner: IntArray
    if "id" in test.roles and "id" in joined.roles:
        ours, theirs = keys.encode(test.roles["id"], joined.roles["id"]).codes
        if len(absent := np.flatnonzero(~np.isin(theirs, ours))):
            raise InputError(
                f"{test.title} lacks {len(absent):,} of the evaluated ids, such as "
                f"{listed(joined.roles['id'][absent], 3)}, so those rows can't be audited. "
                "Give test= a row for each."
            )
        row_of = np.full(max(ours.max(), theirs.max()) + 2, -1)
        row_of[theirs] = np.arange(len(theirs))
        partner = row_of[ours]
    elif len(test) == len(joined):
        partner = np.arange(len(test))
        _require_same_order(test, rows)
        _require_same_labels(test, joined)
    elif len(test) < len(joined):
        raise InputError(
            f"{test.title} has {len(test):,} rows, but {len(joined):,} are evaluated, so some "
            "can't be audited. Give test= a row for each."
        )
    else:
        return None
    return partner


def _require_same_order(test: Dataset, rows: Bound) -> None:
    ours, theirs = test.frame.index, rows.joined_index
    if theirs is not None and not ours.equals(theirs) and set(ours) == set(theirs):
        raise InputError(
            f"{test.title} has the index of the evaluated rows in another order. Without ids, rows "
            "pair by position: put them in one order, or give both an id column."
        )


def _require_same_labels(test: Dataset, joined: Dataset) -> None:
    if "y_true" in test.roles and "y_true" in joined.roles:
        both = encode_feature("", [test.roles["y_true"], joined.roles["y_true"]], as_text=False)
        ours, theirs = np.split(both.values, 2)
        # The labels may have been recoded; rows out of order break even that correspondence.
        recodings = pd.DataFrame({"ours": ours, "theirs": theirs}).dropna().drop_duplicates()
        if recodings["ours"].duplicated().any():
            raise InputError(
                f"The labels in {test.title} are not in the order of the evaluated rows. Without "
                "ids, rows pair by position: put them in one order, or give both an id column."
            )


def _predictions(rows: Bound) -> Predictions | None:
    seen = rows.observations
    if seen.y_true is None or seen.proxy is not None:
        return None
    y_pred: Vector | None = seen.y_pred
    score = seen.y_score
    if seen.y_prob is not None and seen.y_prob.shape[1] == 2:
        score = seen.y_prob[:, 1]
    elif seen.y_prob is not None and y_pred is None:
        y_pred = seen.y_prob.argmax(axis=1)
    if y_pred is None and score is None:
        return None
    return Predictions(as_vector(seen.y_true, "y_true"), y_pred, score)
