"""Test rows that equal a training row in every feature, where chance does not explain it."""

from dataclasses import dataclass
from functools import partial

from geinfer.leakage.checks.base import REMOVE_COPIES, Check, flagging, of_test, skipped
from geinfer.leakage.pairing import NO_FEATURES, Pairing
from geinfer.leakage.search.exact import exact_copies
from geinfer.records.audit import COPIES_CHECK, Finding
from geinfer.wording import counted

_MANY_MATCHES = 0.05
_FEW_IDENTIFY = 0.5
_COMPARE_IDS = (
    "Name the ids that the rows had at their source, unique across the sets, with id= (--id). "
    "Don't remove the matching rows: that would bias the estimate."
)


@dataclass(frozen=True, kw_only=True)
class CopyCounts:
    """Counts of test rows."""

    n_test: int
    n_features: int
    n_matching: int
    n_copies: int
    """The matching rows that chance does not explain."""
    n_excess: int = 0
    """Matches beyond what a random split gives, where no single row can be called a copy."""
    identifying_share: float | None = None
    """The share of test rows that would be unlikely to match by chance, if it was needed."""


def finding(counts: CopyCounts) -> Finding:
    """Word the counts and decide the status."""
    evidence = {name: value for name, value in vars(counts).items() if value is not None}
    found = partial(Finding, check=COPIES_CHECK, evidence=evidence)
    features = counted(counts.n_features, "feature")
    others = counts.n_matching - counts.n_copies
    if counts.n_copies:
        message = f"{of_test(counts.n_copies, counts.n_test)} copy a training row in {features}."
        if others:
            message += f" Another {others:,} match, which chance can explain."
        return found(status="leak", count=counts.n_copies, message=message, remedy=REMOVE_COPIES)
    if not others:
        message = f"No test row equals a training row in {features}."
        return found(status="none_found", count=0, message=message)
    message = f"{of_test(others, counts.n_test)} equal a training row in {features}"
    if counts.n_excess:
        message += (
            f", about {counts.n_excess:,} more than a random split gives. The rows are too alike "
            "to say which are the copies."
        )
        remedy = "Find the copies by their ids, or divide the original data again, and refit."
        return found(status="leak", count=counts.n_excess, message=message, remedy=remedy)
    message += ", which chance can explain."
    if (share := counts.identifying_share) is None:
        message = (
            f"{of_test(others, counts.n_test)} equal a training row in {features}. Chance can "
        )
        message += "explain those that were examined, but there are too many to examine them all."
        return found(status="inconclusive", count=0, message=message, remedy=_COMPARE_IDS)
    if others < _MANY_MATCHES * counts.n_test and share >= _FEW_IDENTIFY:
        return found(status="none_found", count=0, message=message)
    message += f" Only ids can tell whether they are copies; {share:.0%} of test rows identify."
    return found(status="inconclusive", count=0, message=message, remedy=_COMPARE_IDS)


def _run(pairing: Pairing) -> Finding:
    table = pairing.table
    if not table.features:
        return skipped(COPIES_CHECK, NO_FEATURES)
    found = exact_copies(table)
    counts = CopyCounts(
        n_test=table.n_queries,
        n_features=len(table.features),
        n_matching=found.n_matching,
        n_copies=len(found.copies),
        n_excess=found.n_excess,
        identifying_share=found.identifying_share,
    )
    copies = pairing.in_test(found.copies)
    pairing.copied[copies.rows] = True
    return flagging(finding(counts), copies)


CHECK: Check = Check(COPIES_CHECK, _run)
