"""The one runner: every check on every pair of sets, gathered into an audit."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real

import numpy as np

from geinfer.data.frames import reading_notes
from geinfer.errors import InputError
from geinfer.leakage.checks import ids, predictions, target
from geinfer.leakage.checks.base import Check, Result, flagging, skipped
from geinfer.leakage.checks.registry import CHECKS
from geinfer.leakage.datasets import Dataset, require_columns
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.scope import blind_spots
from geinfer.leakage.set_pair import Obstacle, SetPair
from geinfer.leakage.table import Pairs
from geinfer.notes import Note, in_words
from geinfer.options import check_choice
from geinfer.progress import progress_bar
from geinfer.records.audit import COPIES_CHECK, Audit, Finding, audit_of

FITTED_STATE = "fitted_state"
"""A finding about a learner, which no check of the data makes."""

_BEYOND_FILES = {
    "preprocessing": "The data can't show if scaling, imputation or resampling used test rows.",
    "feature_selection": "The data can't show whether features were chosen on all the data.",
    "test_reuse": "The data can't show whether this test set guided earlier choices.",
}
_UNSELECTED = Obstacle(
    "Left out by checks=.", "Run every check, by leaving out checks= (--checks)."
)
_UNACCEPTABLE = ("leak", "inconclusive")


def run_audit(
    pairs: Sequence[SetPair], *, progress: bool | None = False, others: Iterable[Finding] = ()
) -> Audit:
    """Audit pairs that share their test set and options. `others` were found outside the data."""
    options, test = pairs[0].options, pairs[0].test
    known = [check.name for check in CHECKS]
    selected = _names(known if options.checks is None else options.checks, known)
    if not selected:
        raise InputError(f"checks is empty. Choose from: {', '.join(known)}.")
    accept = _names(options.accept or (), [*known, FITTED_STATE])
    _check_options(options, test)
    require_columns([*(pair.train for pair in pairs), test], options)
    findings: list[Finding] = []
    sensitivity: dict[str, float] = {}
    not_run: dict[tuple[str, str], None] = {}
    notes: list[Note] = [note for pair in pairs for note in reading_notes(pair.train.frame)]
    if pairs[0].shows_own_progress:
        progress = False
    with progress_bar("Auditing", len(pairs) * len(CHECKS), progress) as advance:
        for pair in pairs:
            due, missed = {}, {}
            for check in CHECKS:
                if (
                    obstacle := pair.obstacle(check.needs)
                    if check.name in selected
                    else _UNSELECTED
                ):
                    not_run[check.name, obstacle.reason] = None
                    if check.applies(pair):
                        missed[check.name] = obstacle.remedy
                elif check.reads_training or pair is pairs[0]:
                    due[check.name] = check
            advance(len(CHECKS) - len(due))
            results = _run_checks(pair, due, advance)
            own = [result.finding for result in results]
            for kind, share in (item for r in results for item in r.sensitivity.items()):
                sensitivity[kind] = min(share, sensitivity.get(kind, 1.0))
            of_test_alone = [finding for finding in findings if finding.source is None]
            unseen = blind_spots(pair, [*of_test_alone, *own], missed)
            own += [replace(finding, source=pair.train.name) for finding in unseen]
            findings += map(pair.reported, _settled_by_ids(own, pair.named_roles))
            notes += [*pair.compared.notes, *(note for r in results for note in r.notes)]
    findings += [*others, *(skipped(*each) for each in (*not_run, *_BEYOND_FILES.items()))]
    accepted = {f.check: None for f in findings if f.check in accept and f.status == "suspect"}
    graver = [f.check for f in findings if f.check in accept and f.status in _UNACCEPTABLE]
    notes += [
        f"Only a suspect finding can be accepted, so that of {check} still counts."
        for check in graver
    ]
    if target.NAME in accepted and predictions.NAME not in accepted:
        findings = [_explained_by_target(finding) for finding in findings]
    n_train = {pair.train.name: pair.n_train for pair in pairs if pair.n_train is not None}
    return audit_of(
        findings,
        n_test=pairs[0].n_test,
        n_train=n_train,
        notes=in_words(notes),
        accepted=accepted,
        sensitivity=sensitivity,
    )


def _run_checks(
    pair: SetPair, checks: Mapping[str, Check], advance: Callable[[int], None]
) -> list[Result]:
    """Each check's finding. A check gets the copies that it declares it depends on, and no more."""
    searches = [name for name, check in checks.items() if check.defers_to is not None]

    @cache
    def result(name: str) -> Result:
        check = checks[name]
        first = [s for s in searches if check.defers_to is None or s in check.defers_to]
        copied = np.unique(
            np.array([row for s in first for row in result(s).finding.test_rows], np.intp)
        )
        excerpt = pair.first_split() if check.needs == "any_split" else None
        found = (
            check.run(excerpt.pair, excerpt.among(copied)) if excerpt else check.run(pair, copied)
        )
        whole = Result(*found) if isinstance(found, tuple) else Result(found)
        finding = whole.finding
        if excerpt and finding.test_rows:
            flagged = Pairs(np.array(finding.test_rows), np.array(finding.train_rows))
            finding = flagging(finding, excerpt.outward(flagged))
        advance(1)
        source = pair.train.name if check.reads_training else None
        return whole._replace(finding=replace(finding, source=source))

    return [result(name) for name in checks]


def _explained_by_target(finding: Finding) -> Finding:
    """Where a legitimate feature gives the label, good predictions are to be expected."""
    if (finding.check, finding.status) != (predictions.NAME, "suspect"):
        return finding
    message = f"{finding.message} The feature that you accepted under {target.NAME} explains that."
    return replace(finding, status="none_found", count=0, message=message, remedy=None)


def _settled_by_ids(findings: Sequence[Finding], named: Collection[str]) -> list[Finding]:
    """Matches that chance explains are coincidences, if ids that the caller named all differ."""
    counts = next((f.evidence for f in findings if f.check == ids.NAME), {})
    if "id" not in named or (counts.get("n_rows"), counts.get("n_missing")) != (0, 0):
        return list(findings)
    message = "The features can't tell a copy from a coincidence, but the ids all differ."
    return [
        replace(f, status="none_found", message=message, remedy=None)
        if (f.check, f.status) == (COPIES_CHECK, "inconclusive")
        else f
        for f in findings
    ]


def _names(given: str | Collection[str], known: Sequence[str]) -> set[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in names:
        check_choice("check", name, known)
    return set(names)


def _check_options(options: AuditOptions, test: Dataset) -> None:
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
