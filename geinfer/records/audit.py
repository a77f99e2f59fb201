"""The result of looking for leakage."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias, get_args

from geinfer.records.base import Record
from geinfer.records.render.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Heading,
    Paragraph,
    Table,
    Tone,
)
from geinfer.wording import counted

if TYPE_CHECKING:
    import pandas as pd

Status: TypeAlias = Literal["leak", "suspect", "inconclusive", "none_found", "not_checked"]
Scalar: TypeAlias = bool | int | float | str | None

COPIES_CHECK = "exact_copies"
CONTENT_CHECKS = ("text", "images")
REPEATS_CHECK = "test_copies"
_PAIRS_SHOWN = 3
_OF_EACH_ROW = ("test_id", "train_id", "test_file", "train_file", "train_record")
_KINDS = {
    "exact": "exact copies",
    "jittered": "jittered ones",
    "rounded": "rounded ones",
    "one_cell": "those with a cell changed",
    "two_cells": "those with two changed",
}
_TONES: dict[str, Tone] = {
    "leak": "bad",
    "suspect": "caution",
    "inconclusive": "caution",
    "caution": "caution",
    "accepted": "caution",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What one of an audit's checks found, against one training or tuning set.

    Attributes:
        check: The name of the check, as ``checks=`` and ``accept=`` take it.
        status: What the check concluded. It takes the same values as an audit's status.
        count: How many test rows the finding is about. For a finding about columns, how many
            columns.
        message: What was found, in words.
        remedy: What to do about it, if anything.
        source: The name of the training or tuning set, or None if the check reads the test set
            alone.
        evidence: The figures behind the finding, by name.
        caution: True for something that is worth knowing but is not a leak, such as a shift in a
            column's distribution. It doesn't affect the audit's status.
        test_rows: The flagged test rows, as positions counted from 0.
        train_rows: For each flagged row, the position of a row in `source` that it matches.
        test_ids, train_ids: The ids of those rows, if the data has ids.
        test_files, train_files: The file that holds each of those rows, if its set was read from
            several files.
        train_records: Each matching training row's line or row in its file, counted from 1.

    Examples:
        The second test row belongs to the same person as the first training row:

        >>> import pandas as pd, geinfer as gi
        >>> train, test = pd.DataFrame({"who": ["a", "b"]}), pd.DataFrame({"who": ["c", "a"]})
        >>> findings = gi.audit(train, test, group="who").findings
        >>> [(f.check, f.test_rows, f.train_rows) for f in findings if f.status == "leak"]
        [('groups', (1,), (0,))]
    """

    check: str
    status: Status
    count: int
    message: str
    remedy: str | None = None
    source: str | None = None
    evidence: Mapping[str, Scalar] = field(default_factory=dict)
    caution: bool = False
    test_rows: tuple[int, ...] = field(default=(), repr=False)
    train_rows: tuple[int, ...] = field(default=(), repr=False)
    test_ids: tuple[Scalar, ...] = field(default=(), repr=False)
    train_ids: tuple[Scalar, ...] = field(default=(), repr=False)
    test_files: tuple[str, ...] = field(default=(), repr=False)
    train_files: tuple[str, ...] = field(default=(), repr=False)
    train_records: tuple[int, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Audit(Record):
    """The result of a search for leakage: what each check found, and the rows that it flagged.

    An audit is true only if it looked for copies and found no leakage, so ``assert audit`` is a
    test. That is also when ``geinfer audit`` exits with 0. No audit proves that there is no leak.

    Attributes:
        status: The most serious status among the findings that you didn't accept. ``"leak"`` means
            that the sets share rows, groups or times. ``"suspect"`` means that the data looks like
            a leak but can't prove one. ``"inconclusive"`` means that the audit can't tell. The
            other two are ``"none_found"`` and ``"not_checked"``.
        findings: What each check found.
        accepted: The checks that you named in ``accept=``.
        sensitivity: For each kind of copy, such as ``"exact"`` or ``"jittered"``, the share that
            the audit would find in this data. It is measured by planting copies of training rows
            as 5% of the test rows, and fewer copies are harder to find. With several training sets
            it is the lowest share. It is empty if nothing was planted.
        n_test: The number of test rows.
        n_train: The number of rows in each training or tuning set, by its name.
        paired: False if the flagged rows are those of a ``test=`` table whose rows could not be
            matched to the predictions.
        notes: What was decided for you, such as columns that were not compared.

    Examples:
        >>> import numpy as np, pandas as pd, geinfer as gi
        >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)))
        >>> gi.audit(rows[:80], rows[80:]).status
        'none_found'
        >>> gi.audit(rows[:80], rows[70:]).status
        'leak'
    """

    kind: ClassVar[str] = "audit"

    status: Status
    findings: tuple[Finding, ...]
    n_test: int | None = None
    n_train: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()
    paired: bool = True
    sensitivity: Mapping[str, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.status == "none_found" and copies_were_checked(self)

    @property
    def flagged(self) -> "pd.DataFrame":
        """A data frame of the flagged test rows, each with a training row that it matches.

        Its columns are ``test_row``, ``source``, ``train_row`` and ``check``. Rows are positions,
        counted from 0, in the tables as you passed them. If the data has ids, ``test_id`` and
        ``train_id`` follow. If it was read from several files, so do ``test_file``, ``train_file``
        and ``train_record``. A test row appears once for each training set, under the most serious
        check that flagged it.
        """
        import pandas as pd

        found = sorted((finding for finding in self.findings if finding.test_rows), key=_gravity)
        columns: dict[str, pd.Series] = {
            "test_row": pd.Series([row for f in found for row in f.test_rows], dtype="int64"),
            "source": pd.Series([f.source for f in found for _ in f.test_rows], dtype=str),
            "train_row": pd.Series([row for f in found for row in f.train_rows], dtype="int64"),
            "check": pd.Series([f.check for f in found for _ in f.test_rows], dtype=str),
        }
        for name in _OF_EACH_ROW:
            parts = [getattr(f, f"{name}s") or (None,) * len(f.test_rows) for f in found]
            values = [value for part in parts for value in part]
            if any(value is not None for value in values):
                # Beside a gap, pandas would turn whole numbers into floats.
                columns[name] = pd.Series(values, dtype=object if None in values else None)
        frame = pd.DataFrame(columns).drop_duplicates(["test_row", "source"])
        return frame.sort_values("test_row", kind="stable", ignore_index=True)

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each finding. The flagged rows are in `flagged`.

        Examples:
            >>> import numpy as np, pandas as pd, geinfer as gi
            >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)))
            >>> list(gi.audit(rows[:80], rows[70:]).to_frame())
            ['check', 'source', 'status', 'count', 'message', 'remedy']
        """
        import pandas as pd

        names = ("check", "source", "status", "count", "message", "remedy")
        return pd.DataFrame({name: [getattr(f, name) for f in self.findings] for name in names})

    def _document(self, *, for_signer: bool = False) -> Document:
        def named(code: str) -> str:
            return code.replace("_", " ") if for_signer else code

        blocks: list[Block] = [verdict_line(self, for_signer=for_signer), *sensitivity_lines(self)]
        if self.n_test is not None:
            sizes = [(name, counted(n, "row")) for name, n in self.n_train.items()]
            blocks.append(Facts([("test", counted(self.n_test, "row")), *sizes]))
        if ran := [f for f in self.findings if f.status != "not_checked"]:
            rows = [
                (self._label(f, named), named(self._standing(f)), f"{f.count:,}", f.message)
                for f in sorted(ran, key=_gravity)
            ]
            headers = ("check", "status", "count", "finding")
            blocks.append(Table(headers, rows, numeric=(2,), tones=_TONES, toned=(1,)))
        pending = [f for f in ran if f.remedy and not _is_accepted(f, self.accepted)]
        if advice := [
            f"{self._label(f, named)}: {f.remedy}{_pairs(f)}"
            + ("" if for_signer else self._way_out(f))
            for f in pending
        ]:
            blocks += [Heading("What to do"), Bullets(advice)]
        if (ran or self.n_test is not None) and (unchecked := list(self._unchecked(named))):
            blocks += [Heading("Not checked"), Bullets(unchecked)]
        if self.notes:
            blocks += [Heading("Notes"), Bullets(self.notes)]
        return Document(f"Leakage audit: {self.status}", blocks)

    def _standing(self, finding: Finding) -> str:
        if _is_accepted(finding, self.accepted):
            return "accepted"
        return "caution" if finding.caution else finding.status

    def _way_out(self, finding: Finding) -> str:
        if finding.status != "suspect":
            return ""
        name = finding.check
        return f" If it proves harmless, pass accept=[{name!r}] (--accept {name})."

    def _label(self, finding: Finding, named: Callable[[str], str]) -> str:
        several = len(self.n_train) > 1 and finding.source is not None
        return named(finding.check) + (f" ({finding.source})" if several else "")

    def _unchecked(self, named: Callable[[str], str]) -> Iterator[str]:
        checks_by_reason: dict[str, dict[str, None]] = {}
        for finding in self.findings:
            if finding.status == "not_checked":
                checks_by_reason.setdefault(finding.message, {})[finding.check] = None
        for reason, checks in checks_by_reason.items():
            yield f"{', '.join(map(named, checks))}: {reason}"

    def _inconsistencies(self) -> Iterator[str]:
        if self.status != _gravest(self.findings, self.accepted):
            yield f"the audit's status {self.status!r} is not the gravest of its findings"
        for finding in self.findings:
            n = len(finding.test_rows)
            sizes = {len(getattr(finding, f"{name}s")) for name in _OF_EACH_ROW}
            if len(finding.train_rows) != n or not sizes <= {0, n}:
                yield f"the flagged rows of {finding.check} don't each have one partner"
            if finding.count < n:
                yield f"{finding.check} flags more rows than it counts"
        if not all(0 <= share <= 1 for share in self.sensitivity.values()):
            yield "a share in the audit's sensitivity is not between 0 and 1"


def audit_of(
    findings: Iterable[Finding],
    *,
    n_test: int | None = None,
    n_train: Mapping[str, int] | None = None,
    notes: Iterable[str] = (),
    accepted: Collection[str] = (),
    sensitivity: Mapping[str, float] | None = None,
) -> Audit:
    """An audit has the gravest status among its findings, but for the `accepted` suspicions."""
    findings = tuple(findings)
    return Audit(
        status=_gravest(findings, accepted),
        findings=findings,
        n_test=n_test,
        n_train=dict(n_train or {}),
        notes=tuple(notes),
        accepted=tuple(accepted),
        sensitivity=dict(sensitivity or {}),
    )


def not_checked(reason: str) -> Audit:
    """The audit of an estimate whose training data is unknown. `reason` is a full sentence."""
    return audit_of((Finding(check="independence", status="not_checked", count=0, message=reason),))


def copies_were_checked(audit: Audit) -> bool:
    """Whether features or embeddings were searched for copies, in every training set."""
    searched = {
        finding.source
        for finding in audit.findings
        if finding.check in (COPIES_CHECK, *CONTENT_CHECKS, "embeddings")
        and finding.status != "not_checked"
    }
    sources = {finding.source for finding in audit.findings if finding.check == COPIES_CHECK}
    return bool(searched) and sources - {None} <= searched


def design_effect_of_copies(audit: Audit, n: int) -> float:
    """How many times copies within the test set may understate a variance on `n` of its rows.

    The audit doesn't say which rows they are, so all the copies are taken to be among these.
    """
    found = next((f.evidence for f in audit.findings if f.check == REPEATS_CHECK), {})
    effect, most, n_test = (
        float(found.get(name) or 1) for name in ("design_effect", "most_copies", "n_test")
    )
    return min(1 + (effect - 1) * max(n_test / max(n, 1), 1), most)


def verdict_line(audit: Audit, *, for_signer: bool = False) -> Paragraph:
    """What the audit means for an estimate, in a sentence or two."""
    deciding = [
        finding
        for finding in audit.findings
        if finding.status == audit.status and not _is_accepted(finding, audit.accepted)
    ]
    checks = ", ".join(dict.fromkeys(finding.check for finding in deciding))
    checks = checks.replace("_", " ") if for_signer else checks
    if audit.status == "leak":
        n = len({row for finding in deciding for row in finding.test_rows})
        rows = counted(n or max(finding.count for finding in deciding), "test row")
        return Paragraph(
            "Leak: a number from this test set is not a valid estimate of the risk. "
            f"The training data overlaps {rows} ({checks}).",
            "bad",
        )
    if audit.status == "not_checked":
        # That copies can't be compared matters more than that no id was given.
        deciding.sort(key=lambda finding: finding.check != COPIES_CHECK)
        reason = deciding[0].message if deciding else ""
        return Paragraph(f"Independence was not checked. {reason}".strip(), "caution")
    if audit.status == "suspect":
        text = f"Leakage is suspected ({checks}). {deciding[0].message}"
    elif audit.status == "inconclusive":
        text = f"The check of independence was inconclusive ({checks}). {deciding[0].message}"
    else:
        text = "No leakage was found by the checks that ran; they can't rule it out."
    if not copies_were_checked(audit):
        text += " Copied rows were not checked."
    if audit.accepted:
        text += f" Suspected, but accepted by the user: {', '.join(audit.accepted)}."
    cautions = dict.fromkeys(finding.message for finding in audit.findings if finding.caution)
    clear = audit and not cautions and not audit.accepted
    return Paragraph(" ".join([text, *cautions]), "good" if clear else "caution")


def sensitivity_lines(audit: Audit) -> list[Paragraph]:
    """What the audit could have missed, if it measured that."""
    if not audit.sensitivity:
        return []
    *most, last = (
        f"{share:.0%} of {_KINDS.get(kind, kind)}" for kind, share in audit.sensitivity.items()
    )
    shares = f"{', '.join(most)} and {last}" if most else last
    quiet = audit.status != "leak" and not any(finding.test_rows for finding in audit.findings)
    return [Paragraph(f"{'No copies found. ' * quiet}On this data the audit would find {shares}.")]


def _is_accepted(finding: Finding, accepted: Collection[str]) -> bool:
    return finding.status == "suspect" and finding.check in accepted


def _gravest(findings: tuple[Finding, ...], accepted: Collection[str]) -> Status:
    found = {"none_found" if _is_accepted(f, accepted) else f.status for f in findings}
    statuses: tuple[Status, ...] = get_args(Status)
    return next((status for status in statuses if status in found), "not_checked")


def _gravity(finding: Finding) -> tuple[int, bool]:
    return get_args(Status).index(finding.status), not finding.caution


def _pairs(finding: Finding) -> str:
    places = zip(finding.train_files[:_PAIRS_SHOWN], finding.train_records, strict=False)
    partners = [f"{file} record {record}" for file, record in places] or finding.train_rows
    pairs = zip(finding.test_rows[:_PAIRS_SHOWN], partners, strict=False)
    shown = ", ".join(f"{test} and {train}" for test, train in pairs)
    return f" First pairs of test and {finding.source} rows: {shown}." if shown else ""
