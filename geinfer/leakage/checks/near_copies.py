"""Test rows that copy a training row but for bookkeeping, spelling, coding or small changes."""

from dataclasses import replace

import numpy as np

from geinfer.data.vectors import listed
from geinfer.leakage.checks.base import Check, of_test, skipped
from geinfer.leakage.checks.inexact import inexact_finding
from geinfer.leakage.pairing import NO_FEATURES, Pairing
from geinfer.leakage.search.close import TOLERANCE
from geinfer.leakage.search.near import near_copies
from geinfer.records.audit import Finding, Scalar

NAME = "near_copies"

_FEW_WITHOUT_TEXT = 0.05


def _run(pairing: Pairing) -> Finding:
    if not pairing.table.features:
        return skipped(NAME, NO_FEATURES)
    found = near_copies(pairing.table)
    if not found.by_kind:
        return skipped(NAME, "The features are all text or bookkeeping.")
    evidence: dict[str, Scalar] = {"tolerance_in_sd": TOLERANCE}
    if found.set_aside:
        evidence["bookkeeping_columns"] = ", ".join(found.set_aside)
    if found.recoded:
        evidence["unlike_columns"] = ", ".join(found.recoded)
    result = inexact_finding(
        NAME, pairing, found.by_kind, likeness="nearly copy", evidence=evidence
    )
    if not found.recoded:
        return result
    unlike = f"The sets may differ in the codes or units of {listed(found.recoded)}"
    if result.status == "none_found" and found.n_unsure:
        return replace(
            result,
            status="suspect",
            count=found.n_unsure,
            message=f"{of_test(found.n_unsure, len(pairing.test))} match a training row in all "
            f"but {listed(found.recoded)}, as altered copies or one entity's other records would.",
            remedy="Audit both sets in the same codes and units, or name the entity as group=.",
        )
    if result.status != "none_found" or not found.blinded or _have_text(pairing):
        return replace(
            result, message=f"{result.message} {unlike}, so the search ran without them too."
        )
    return replace(
        result,
        status="inconclusive",
        message=f"{unlike}, and without them the rows are too alike to show a copy.",
        remedy="Audit both sets as they were before any encoding or scaling.",
    )


def _have_text(pairing: Pairing) -> bool:
    """Whether nearly every test row has prose, in which another check would see a copy."""
    table = pairing.table
    texts = (each.values[table.first_query :] for each in table.features if each.kind == "text")
    return any(np.isnan(text).mean() < _FEW_WITHOUT_TEXT for text in texts)


CHECK: Check = Check(NAME, _run)
