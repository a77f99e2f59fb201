"""Test rows that equal a training row in every feature, where chance does not explain it."""

from functools import partial

from geinfer.arrays import IntArray
from geinfer.leakage.checks.base import (
    REMOVE_COPIES,
    Check,
    Found,
    Result,
    flagging,
    has_features,
    of_test,
    skipped,
)
from geinfer.leakage.set_pair import EqualRows, SetPair
from geinfer.records.audit import COPIES_CHECK, Finding

_MANY_MATCHES = 0.05
_FEW_FOUND = 0.5
_COMPARE_IDS = (
    "If the rows had ids at their source, unique across the sets, name that column with id= "
    "(--id). Don't remove the matching rows: that would bias the estimate."
)


def _finding(counts: EqualRows, n_test: int, n_features: int) -> Finding:
    """Word the counts and decide the status."""
    evidence: dict[str, float] = {
        "n_test": n_test,
        "n_features": n_features,
        "n_matching": counts.n_matching,
        "n_copies": counts.n_copies,
        "n_excess": 0 if counts.n_copies else counts.n_excess,
    }
    found = partial(Finding, check=COPIES_CHECK, evidence=evidence)
    features = f"all {n_features:,} features" if n_features > 1 else "the one feature compared"
    others = counts.n_matching - counts.n_copies
    if counts.n_copies:
        message = f"{of_test(counts.n_copies, n_test)} copy a training row in {features}."
        if others:
            message += f" Another {others:,} match, which chance can explain."
        return found(status="leak", count=counts.n_copies, message=message, remedy=REMOVE_COPIES)
    message = f"{of_test(others, n_test)} equal" if others else "No test row equals"
    message += f" a training row in {features}"
    if counts.n_excess:
        message += (
            f", about {counts.n_excess:,} more than a random split gives. The rows are too alike "
            "to say which are the copies."
        )
        remedy = "Find the copies by their ids, or divide the original data again, and refit."
        return found(status="leak", count=counts.n_excess, message=message, remedy=remedy)
    if not counts.all_judged:
        message += ". Chance can explain those that were examined, but there are too many to "
        message += "examine them all."
        return found(status="inconclusive", count=0, message=message, remedy=_COMPARE_IDS)
    if counts.n_unexplained:
        message += ". Equal rows are rare in this data, so these may be copies or coincidences."
        remedy = f"{REMOVE_COPIES} Or, if the rows had ids at their source, name that column with "
        remedy += "id= (--id)."
        return found(status="inconclusive", count=0, message=message, remedy=remedy)
    message += ", which chance can explain." if others else "."
    if others < _MANY_MATCHES * n_test and counts.sensitivity.get("exact", 1) >= _FEW_FOUND:
        return found(status="none_found", count=0, message=message)
    message += " The rows are too few or too alike to tell a copy from a coincidence without ids."
    return found(status="inconclusive", count=0, message=message, remedy=_COMPARE_IDS)


def _run(pair: SetPair, copied: IntArray) -> Found:
    if not pair.table.features:
        return skipped(COPIES_CHECK, pair.no_features)
    equal = pair.equal_rows()
    finding = _finding(equal, pair.n_test, len(pair.table.features))
    return Result(flagging(finding, equal.copies), equal.notes, equal.sensitivity)


CHECK = Check(COPIES_CHECK, _run, "counts", applies=has_features, defers_to=())
