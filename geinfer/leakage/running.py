"""Running the selected checks against each training set, and gathering their findings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.sources import reading_notes
from geinfer.errors import InputError
from geinfer.leakage.checks import ids, predictions, target
from geinfer.leakage.checks.base import skipped
from geinfer.leakage.checks.registry import BEYOND_FILES, CHECKS
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.pairing import Pairing, require_columns
from geinfer.leakage.scope import blind_spots
from geinfer.options import check_choice
from geinfer.progress import progress_bar
from geinfer.records.audit import COPIES_CHECK, Audit, Finding, Scalar, audit_of

_KNOWN = [check.name for check in CHECKS]
_UNACCEPTABLE = ("leak", "inconclusive")


def run_checks(
    training: Sequence[Dataset],
    test: Dataset,
    options: AuditOptions,
    *,
    seed: int,
    progress: bool | None,
    expected_roles: frozenset[str] = frozenset(),
    positions: IntArray | None = None,
) -> Audit:
    """Audit `test` against each set. `positions` are where its rows stand in the caller's frame."""
    selected = selected_checks(options)
    check_options(options, test)
    require_columns([*training, test], options)
    findings: list[Finding] = []
    notes = [note for dataset in training for note in reading_notes(dataset.frame)]
    with progress_bar("Auditing", len(training) * len(CHECKS), progress) as advance:
        for train in training:
            pairing = Pairing(train, test, options, seed, expected_roles)
            own = []
            for check in CHECKS:
                if check.name in selected and (check.reads_training or train is training[0]):
                    found = _with_ids(check.run(pairing), pairing, positions)
                    own.append(replace(found, source=train.name if check.reads_training else None))
                advance(1)
            findings += settled_by_ids(own, expected_roles)
            relevant = [f for f in findings if f.source in (None, train.name)]
            findings += blind_spots(pairing, relevant, selected=selected)
            notes += pairing.notes
    findings += [*unselected(selected), *beyond_files()]
    n_train = {train.name: len(train) for train in training}
    return concluded(findings, options, n_test=len(test), n_train=n_train, notes=notes)


def concluded(
    findings: Sequence[Finding],
    options: AuditOptions,
    *,
    n_test: int,
    n_train: Mapping[str, int],
    notes: Iterable[str],
) -> Audit:
    """The audit of these findings, with the suspicions that `accept` names set aside."""
    names = _check_names(options.accept or ())
    accepted = {f.check: None for f in findings if f.check in names and f.status == "suspect"}
    graver = [f.check for f in findings if f.check in names and f.status in _UNACCEPTABLE]
    notes = [*notes, *(f"accept= takes only suspect findings, so {c} stands." for c in graver)]
    if target.NAME in accepted and predictions.NAME not in accepted:
        findings = [_explained_by_target(finding) for finding in findings]
    return audit_of(
        findings, n_test=n_test, n_train=n_train, notes=dict.fromkeys(notes), accepted=accepted
    )


def _explained_by_target(finding: Finding) -> Finding:
    """Where a legitimate feature gives the label, good predictions are to be expected."""
    if (finding.check, finding.status) != (predictions.NAME, "suspect"):
        return finding
    message = f"{finding.message} The accepted finding of {target.NAME} explains that."
    return replace(finding, status="none_found", count=0, message=message, remedy=None)


def settled_by_ids(findings: Sequence[Finding], named: Collection[str]) -> list[Finding]:
    """Matches that chance explains are coincidences, if ids that the caller named all differ."""
    counts = next((f.evidence for f in findings if f.check == ids.NAME), {})
    if "id" not in named or (counts.get("n_rows"), counts.get("n_missing")) != (0, 0):
        return list(findings)
    message = "Some test rows equal a training row, as chance can explain, but their ids differ."
    return [
        replace(f, status="none_found", message=message, remedy=None)
        if (f.check, f.status) == (COPIES_CHECK, "inconclusive")
        else f
        for f in findings
    ]


def selected_checks(options: AuditOptions) -> set[str]:
    """The names of the checks to run."""
    wanted = options.checks
    if not (names := _check_names(_KNOWN if wanted is None else wanted)):
        raise InputError(f"checks is empty. Choose from: {', '.join(_KNOWN)}.")
    return names


def _check_names(given: str | Collection[str]) -> set[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in names:
        check_choice("check", name, _KNOWN)
    return set(names)


def unselected(selected: set[str]) -> list[Finding]:
    """A finding for each check that was left out."""
    return [skipped(c.name, "Left out by checks=.") for c in CHECKS if c.name not in selected]


def beyond_files() -> list[Finding]:
    """A finding for each kind of leakage that no data set can show."""
    return [skipped(name, reason) for name, reason in BEYOND_FILES.items()]


def check_options(options: AuditOptions, test: Dataset) -> None:
    _check_names(options.accept or ())
    if options.embargo is not None and "time" not in test.roles:
        raise InputError("An embargo needs a time column. Name it with time= (--time).")
    embeddings, cosine = options.embeddings, options.min_cosine
    if getattr(embeddings, "ndim", 0) > 1:
        raise InputError(
            "Give embeddings as a pair of arrays, (train, test), or name their column."
        )
    if cosine is not None and embeddings is None:
        raise InputError("min_cosine needs embeddings. Give them with embeddings= (--embeddings).")
    if cosine is not None and not (isinstance(cosine, Real) and 0 < cosine <= 1):
        raise InputError(f"min_cosine must be above 0 and at most 1; got {cosine!r}.")


def _with_ids(finding: Finding, pairing: Pairing, positions: IntArray | None) -> Finding:
    if not finding.test_rows:
        return finding
    rows = np.array(finding.test_rows)
    return replace(
        finding,
        test_rows=tuple((rows if positions is None else positions[rows]).tolist()),
        test_ids=ids_of(pairing.test, rows),
        train_ids=ids_of(pairing.train, np.array(finding.train_rows)),
    )


def ids_of(dataset: Dataset, rows: IntArray) -> tuple[Scalar, ...]:
    if "id" not in dataset.roles:
        return ()
    return tuple(map(_plain, pd.Series(dataset.roles["id"][rows]).tolist()))


def _plain(value: object) -> Scalar:
    """An id as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return None if pd.isna([value]).all() else str(value)
