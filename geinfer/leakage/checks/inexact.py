"""The finding that the searches for inexact copies have in common."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from geinfer.leakage.chance.verdict import Matches, merged
from geinfer.leakage.checks.base import REMOVE_COPIES, flagging, of_test
from geinfer.leakage.pairing import Pairing
from geinfer.records.audit import Finding, Scalar
from geinfer.wording import counted


def inexact_finding(
    check: str,
    pairing: Pairing,
    by_kind: Mapping[str, Matches],
    *,
    likeness: str,
    evidence: Mapping[str, Scalar],
) -> Finding:
    """Report the copies that no earlier check found. `likeness` is such as "nearly copy"."""
    n_test, n_before = len(pairing.test), np.count_nonzero(pairing.copied)
    everything = merged(list(by_kind.values()))
    copies = pairing.in_test(everything.copies)
    copies = copies.take(~pairing.copied[copies.rows])
    counts = {}
    for kind, matches in by_kind.items():
        rows = pairing.in_test(matches.copies).rows
        counts[kind] = int(np.count_nonzero(~pairing.copied[rows]))
        pairing.copied[rows] = True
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
            message=f"{of_test(n_doubtful, n_test)} stand in small families of very "
            "similar training rows, as augmented rows or repeated measurements do.",
            remedy="If each family has one origin, name it as group= and split by it.",
        )
    message = f"No {'other ' if n_before else ''}test rows {likeness} a training row"
    if everything.n_coincidences:
        message += f", but for {counted(everything.n_coincidences, 'row')} that chance can explain"
    return found(status="none_found", count=0, message=message + ".")
