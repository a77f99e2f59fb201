"""Test rows that copy a training row but for bookkeeping, spelling, coding or small changes."""

from dataclasses import replace

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data.vectors import listed
from geinfer.leakage.checks.base import Check, has_features, inexact_finding, of_test, skipped
from geinfer.leakage.search.close import TOLERANCE
from geinfer.leakage.search.near import near_copies
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import COPIES_CHECK, Finding, Scalar

NAME = "near_copies"

_FEW_WITHOUT_TEXT = 0.05


def _run(pair: SetPair, copied: IntArray) -> Finding:
    if not pair.table.features:
        return skipped(NAME, pair.no_features)
    found = near_copies(pair.table)
    if not found.by_kind:
        return skipped(NAME, "The features are all text or bookkeeping.")
    evidence: dict[str, Scalar] = {"tolerance_in_sd": TOLERANCE}
    if found.set_aside:
        evidence["bookkeeping_columns"] = ", ".join(found.set_aside)
    if found.recoded:
        evidence["unlike_columns"] = ", ".join(found.recoded)
    result = inexact_finding(
        NAME, pair, copied, found.by_kind, likeness="nearly copy", evidence=evidence
    )
    if not found.recoded:
        return result
    unlike = f"The sets may differ in the codes or units of {listed(found.recoded)}"
    if result.status == "none_found" and found.n_unsure:
        return replace(
            result,
            status="suspect",
            count=found.n_unsure,
            message=f"{of_test(found.n_unsure, pair.n_test)} match a training row in all "
            f"but {listed(found.recoded)}, as altered copies or one entity's other records would.",
            remedy="Audit both sets in the same codes and units, or name the entity as group=.",
        )
    if result.status != "none_found" or not found.blinded or _have_text(pair):
        return replace(
            result, message=f"{result.message} {unlike}, so the search ran without them too."
        )
    return replace(
        result,
        status="inconclusive",
        message=f"{unlike}, and without them the rows are too alike to show a copy.",
        remedy="Audit both sets as they were before any encoding or scaling.",
    )


def _have_text(pair: SetPair) -> bool:
    """Whether nearly every test row has prose, in which another check would see a copy."""
    table = pair.table
    texts = (each.values[table.first_query :] for each in table.features if each.kind == "text")
    return any(np.isnan(text).mean() < _FEW_WITHOUT_TEXT for text in texts)


CHECK = Check(NAME, _run, "table", applies=has_features, defers_to=(COPIES_CHECK,))
