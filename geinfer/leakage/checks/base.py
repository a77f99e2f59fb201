"""What a check is, and the wording that checks share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from geinfer.arrays import IntArray
from geinfer.leakage.search.matches import Matches, merged
from geinfer.leakage.set_pair import Needs, SetPair
from geinfer.leakage.table import Pairs
from geinfer.notes import Note
from geinfer.records.audit import Finding, Scalar
from geinfer.wording import counted

REMOVE_COPIES = (
    "Divide the data again with geinfer.split (the split command), which keeps copies on one "
    "side, and refit."
)


class Result(NamedTuple):
    """All that a check can return."""

    finding: Finding
    notes: Sequence[Note] = ()
    sensitivity: Mapping[str, float] = {}
    """For each kind of copy that the check planted, the share that it found."""


Found: TypeAlias = Finding | tuple[Finding, Sequence[Note]] | Result
"""A finding, with any notes for the audit."""


@dataclass(frozen=True)
class Check:
    """A named question about a pair of sets. The runner adds the source and ids to its finding."""

    name: str
    run: Callable[[SetPair, IntArray], Found]
    """Takes the pair, and the test rows that other checks find to be copies. It changes neither."""
    needs: Needs = "any_split"
    applies: Callable[[SetPair], bool] = lambda pair: True
    """Whether it could find a leak in this pair, so that the audit can't pass without it."""
    defers_to: tuple[str, ...] | None = None
    """Set on a search for copies: the searches under which a row that both find is reported."""
    reads_training: bool = True
    """False for a check of the test set alone, which runs once however many sets there are."""


def has_features(pair: SetPair) -> bool:
    """Whether the sets share some column to compare."""
    return bool(pair.table.features)


def skipped(check: str, reason: str) -> Finding:
    """The finding of a check that could not run."""
    return Finding(check=check, status="not_checked", count=0, message=reason)


def role_absent(pair: SetPair, check: str, role: str) -> Finding:
    """The finding where a set lacks the role that a check reads."""
    if role not in pair.test.roles and role not in pair.train.roles:
        return skipped(check, f"No {role} column was given.")
    lacking = pair.train if role in pair.test.roles else pair.test
    reason = f"There is no {role} column in {lacking.name}."
    # An id may have been named only to join the predictions with the labels.
    if role == "id" or role not in pair.named_roles:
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


def inexact_finding(
    check: str,
    pair: SetPair,
    copied: IntArray,
    by_kind: Mapping[str, Matches],
    *,
    likeness: str,
    evidence: Mapping[str, Scalar],
) -> Finding:
    """Report the copies that are not among `copied`. `likeness` is such as "nearly copy"."""
    n_test, n_before = pair.n_test, len(copied)
    counts, parts = {}, []
    for kind, matches in by_kind.items():
        new = pair.across(matches.copies).one_each()
        new = new.take(~np.isin(new.rows, copied))
        counts[kind], copied = len(new), np.union1d(copied, new.rows)
        parts.append(Matches(new, pair.across(matches.doubtful), matches.n_coincidences))
    everything = merged(parts)
    copies = everything.copies
    evidence = {**evidence, **counts, "explained_by_chance": everything.n_coincidences}
    found = partial(Finding, check=check, evidence=evidence)
    if len(copies):
        kinds = ", ".join(f"{kind.replace('_', ' ')}: {n:,}" for kind, n in counts.items() if n)
        message = f"{of_test(len(copies), n_test)} {likeness} a training row ({kinds})."
        leak = found(status="leak", count=len(copies), message=message, remedy=REMOVE_COPIES)
        return flagging(leak, copies)
    if n_doubtful := len(everything.doubtful):
        return found(
            status="suspect",
            count=n_doubtful,
            message=f"{of_test(n_doubtful, n_test)} are each very similar to a few training "
            "rows, as augmented rows or repeated measurements would be.",
            remedy="If the similar rows come from one source, such as a photo or a person, name "
            "its column with group= (--group) and split by it.",
        )
    message = f"No {'other ' if n_before else ''}test rows {likeness} a training row"
    if everything.n_coincidences:
        message += f", except {counted(everything.n_coincidences, 'row')} that chance can explain"
    return found(status="none_found", count=0, message=message + ".")
