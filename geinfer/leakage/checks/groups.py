"""Groups, such as patients, that have rows in both sets."""

from functools import partial

from geinfer.data import keys
from geinfer.leakage.checks.base import Check, flagging, of_test, role_absent
from geinfer.leakage.checks.shared_keys import SharedKeys, shared_keys
from geinfer.leakage.pairing import Pairing
from geinfer.records.audit import Finding
from geinfer.wording import counted

NAME = "groups"


def finding(counts: SharedKeys) -> Finding:
    """Word the counts and decide the status."""
    found = partial(Finding, check=NAME, count=counts.n_rows, evidence=dict(vars(counts)))
    if counts.n_rows:
        return found(
            status="leak",
            message=f"{of_test(counts.n_rows, counts.n_test)} belong to "
            f"{counted(counts.n_keys, 'group')} seen in training.",
            remedy="Divide the data by group (geinfer.split with group=) and refit. If the sets "
            "only number their groups separately, give the groups distinct names.",
        )
    if counts.n_missing:
        return found(
            status="inconclusive",
            message="No group is in both sets, but it is missing in "
            f"{counted(counts.n_missing, 'row')}.",
            remedy="Fill in the missing groups.",
        )
    return found(status="none_found", message="No group is in both sets.")


def _run(pairing: Pairing) -> Finding:
    if (values := pairing.both("group")) is None:
        return role_absent(pairing, NAME, "group")
    encoded = keys.encode(*values, kind="groups")
    pairing.notes += encoded.notes
    counts, pairs = shared_keys(encoded)
    return flagging(finding(counts), pairs)


CHECK: Check = Check(NAME, _run)
