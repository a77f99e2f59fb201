"""What a check is, and the wording that checks share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from geinfer.leakage.pairing import Pairing
from geinfer.leakage.table import Pairs
from geinfer.records.audit import Finding
from geinfer.wording import counted

REMOVE_COPIES = (
    "Divide the data again with geinfer.split, which keeps copies on one side, and refit."
)


@dataclass(frozen=True)
class Check:
    """A named question about a pairing. The audit adds the source and ids to its finding."""

    name: str
    run: Callable[[Pairing], Finding]
    reads_training: bool = True
    """False for a check of the test set alone, which runs once however many sets there are."""


def skipped(check: str, reason: str) -> Finding:
    """The finding of a check that could not run."""
    return Finding(check=check, status="not_checked", count=0, message=reason)


def role_absent(pairing: Pairing, check: str, role: str) -> Finding:
    """The finding where a set lacks the role that a check reads."""
    if role not in pairing.test.roles and role not in pairing.train.roles:
        return skipped(check, f"No {role} column was given.")
    lacking = pairing.train if role in pairing.test.roles else pairing.test
    reason = f"There is no {role} column in {lacking.name}."
    # An id may have been named only to join the predictions with the labels.
    if role == "id" or role not in pairing.expected_roles:
        return skipped(check, reason)
    remedy = (
        f"Add the {role} column to {lacking.name}, under the name that it has in the other set; "
        f"for an array, {role!r}."
    )
    return Finding(check=check, status="inconclusive", count=0, message=reason, remedy=remedy)


def flagging(finding: Finding, pairs: Pairs) -> Finding:
    """The finding with its test rows and their partners, both as positions in their own sets."""
    rows, partners = pairs.rows.tolist(), pairs.partners.tolist()
    return replace(finding, test_rows=tuple(rows), train_rows=tuple(partners))


def of_test(count: int, n_test: int) -> str:
    """Such as ``3 of 10 test rows``."""
    return f"{count:,} of {counted(n_test, 'test row')}"
