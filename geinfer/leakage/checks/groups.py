"""Groups, such as patients, that have rows in both sets."""

from dataclasses import replace
from functools import partial

from geinfer.arrays import IntArray
from geinfer.data.roles import GROUP_ROLES
from geinfer.leakage.checks.base import Check, Found, flagging, of_test, role_absent
from geinfer.leakage.search.shared_keys import SharedKeys
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import Finding
from geinfer.wording import counted

NAME = "groups"


def _finding(counts: SharedKeys, n_test: int) -> Finding:
    """Word the counts and decide the status."""
    found = partial(Finding, check=NAME, count=counts.n_rows, evidence=counts.evidence(n_test))
    if counts.n_rows:
        return found(
            status="leak",
            message=f"{of_test(counts.n_rows, n_test)} belong to "
            f"{counted(counts.n_keys, 'group')} seen in training.",
            remedy="Split the data again by group, with geinfer.split and group= (--group), and "
            "refit. If these are different groups that each set numbers in its own way, give them "
            "distinct names.",
        )
    if counts.n_missing:
        return found(
            status="inconclusive",
            message="No group is in both sets, but the group is missing in "
            f"{counted(counts.n_missing, 'row')}.",
            remedy="Fill in the missing groups.",
        )
    return found(status="none_found", message="No group is in both sets.")


def _run(pair: SetPair, copied: IntArray) -> Found:
    # Of crossed units, training may lack some, such as the seed of a run.
    units = {n: pair.shared_keys(role) for n, role in enumerate(GROUP_ROLES, 1) if pair.both(role)}
    if not units:
        return role_absent(pair, NAME, "group")
    place, worst = max(units.items(), key=lambda unit: (unit[1].n_rows, unit[1].n_missing))
    finding = _finding(worst, pair.n_test)
    if GROUP_ROLES[1] in pair.test.roles and finding.status != "none_found":
        finding = replace(finding, message=f"In column {place} of group=: {finding.message}")
    return flagging(finding, worst.pairs), [n for shared in units.values() for n in shared.notes]


CHECK = Check(NAME, _run, "counts", applies=lambda pair: "group" in pair.test.roles)
