"""What a summary was computed from, and whether it still follows from that."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from geinfer.records.base import Frozen, Record
from geinfer.records.render.document import Banner, Block, Bullets, Document, Paragraph, Table
from geinfer.records.requirements import Verdict
from geinfer.wording import counted

if TYPE_CHECKING:
    import pandas as pd
InputStatus: TypeAlias = Literal["unchanged", "changed", "missing"]
_MOST_SHOWN = 20
# Enough to pick a folder from among its neighbours, and too few to give its name away.
_CHECKSUM_DIGITS = 3


@dataclass(frozen=True, kw_only=True)
class Input(Frozen):
    """One file, table or array that a summary was computed from.

    Attributes:
        name: The argument that it was, such as ``"labels"``. One of several training sets is
            ``"train:NAME"``.
        sha256: The checksum of a file's bytes, as ``sha256sum`` gives it. For data in memory, the
            checksum of its values.
        path: The file's relative path, or None for data in memory.
        location: The file's absolute path. Only a summary made in format 1 holds it.
        trail: A short checksum of each name in the file's absolute path. It lets `geinfer.verify`
            find the file without the summary giving the path away.
    """

    name: str
    sha256: str
    path: str | None = None
    location: str | None = None
    trail: str | None = None

    def _inconsistencies(self) -> Iterator[str]:
        if not re.fullmatch("[0-9a-f]{64}", self.sha256):
            yield f"the digest of {self.name} is not a SHA-256"


@dataclass(frozen=True, kw_only=True)
class Provenance(Frozen):
    """Everything that is needed to compute a summary again.

    Attributes:
        inputs: The files, tables and arrays, each with its checksum.
        options: The other arguments of `geinfer.summarize`.
        read_options: The options with which the files were read.
        unsaved: The arguments that JSON can't hold, such as a function. A summary that has any
            can't be computed again.
        seed: The seed of everything random.
        versions: The versions of geinfer, Python and the main libraries.
        made_in_format: The file format of the release that computed the summary, even if a later
            release has saved it since.
        date: The day on which the summary was computed, in UTC, as in ``"2026-03-14"``.
    """

    inputs: tuple[Input, ...]
    options: Mapping[str, Any]
    read_options: Mapping[str, Any]
    unsaved: tuple[str, ...]
    seed: int
    versions: Mapping[str, str]
    made_in_format: int = 1
    date: str | None = None


@dataclass(frozen=True, kw_only=True)
class CheckedInput(Frozen):
    """Whether one input is still what the summary was computed from.

    Attributes:
        name: The argument that it was, such as ``"labels"``.
        path: The file, or None for data in memory.
        status: ``"unchanged"``, ``"changed"`` or ``"missing"``.
    """

    name: str
    path: str | None
    status: InputStatus


@dataclass(frozen=True, kw_only=True)
class Discrepancy(Frozen):
    """A value in a saved summary that came out differently when it was computed again.

    Attributes:
        field: Where it stands in the summary, such as ``"estimates.auc.point"``.
        saved: The saved value, as text.
        recomputed: The new value, as text.
    """

    field: str
    saved: str
    recomputed: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Verification(Record):
    """Whether a summary still follows from its inputs, and if not, what differs.

    It is true only if `verified` is, so ``assert gi.verify(path)`` is a test.

    Attributes:
        verified: True if no input has changed and there are no `differences` or `problems`.
        verdict: The saved summary's verdict. A summary can be verified and still not be met.
        inputs: Whether each input is unchanged, changed or missing.
        differences: The values that came out differently.
        problems: The ways in which the summary contradicts itself, or why it could not be computed
            again.
        changes: For a summary from another release, the bounds and other values that differ only
            because the methods have changed. They don't count against it.
        n_numbers: How many numbers were compared.
        notes: Anything else that is worth knowing about the check.

    Examples:
        The last value has changed since the summary was made:

        >>> import geinfer as gi
        >>> summary = gi.summarize(value=[1, 2, 3, 4])
        >>> result = gi.verify(summary, inputs={"value": [1, 2, 3, 5]})
        >>> result.verified, result.inputs[0].status
        (False, 'changed')
    """

    kind: ClassVar[str] = "verification"

    verified: bool
    verdict: Verdict | None
    inputs: tuple[CheckedInput, ...]
    differences: tuple[Discrepancy, ...]
    problems: tuple[str, ...]
    n_numbers: int
    notes: tuple[str, ...]
    changes: tuple[Discrepancy, ...] = ()

    def __bool__(self) -> bool:
        return self.verified

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each of the `differences`, and then for the `changes`.

        Examples:
            >>> import geinfer as gi
            >>> summary = gi.summarize(value=[1, 2, 3, 4])
            >>> result = gi.verify(summary, inputs={"value": [1, 2, 3, 5]})
            >>> list(result.to_frame())
            ['field', 'saved', 'recomputed']
        """
        import pandas as pd

        columns = ["field", "saved", "recomputed"]
        rows = [vars(each) for each in (*self.differences, *self.changes)]
        return pd.DataFrame(rows, columns=columns)

    def _document(self) -> Document:
        inputs = [(each.name, each.status, each.path or "in memory") for each in self.inputs]
        blocks: list[Block] = [self._banner(), Table(("input", "status", "file"), inputs)]
        for title, values in (("field", self.differences), ("changed by methods", self.changes)):
            if rows := [(d.field, d.saved, d.recomputed) for d in values[:_MOST_SHOWN]]:
                blocks.append(Table((title, "saved", "recomputed"), rows))
            if (hidden := len(values) - _MOST_SHOWN) > 0:
                blocks.append(Paragraph(f"The JSON form lists the other {hidden:,}."))
        return Document("", [*blocks, Bullets(self.notes)])

    def _banner(self) -> Banner:
        if self.verified:
            verdict = f" Its verdict is: {self.verdict.replace('_', ' ')}." if self.verdict else ""
            text = f"The inputs are unchanged, and give the summary's {self.n_numbers:,} numbers."
            if self.changes:
                verdict += f" Today's methods change {counted(len(self.changes), 'other value')}."
            return Banner("Verified", text + verdict, "good")
        reasons = [
            f"{counted(count, 'input')} {status}."
            for status in ("changed", "missing")
            if (count := sum(each.status == status for each in self.inputs))
        ]
        if self.differences:
            reasons.append(f"{counted(len(self.differences), 'value')} came out differently.")
        elif not self.problems:
            reasons.append("Every number came out the same.")
        return Banner("Not verified", " ".join([*reasons, *self.problems]), "bad")

    def _inconsistencies(self) -> Iterator[str]:
        unchanged = all(each.status == "unchanged" for each in self.inputs)
        if self.verified != (unchanged and not self.differences and not self.problems):
            yield f"verified is {self.verified}, which the inputs and differences contradict"


def trail_to(location: Path) -> str:
    """A short checksum of each name on the way from the root to a file."""
    return "-".join(map(_checksum, location.parts[1:]))


def originals(recorded: Input) -> Iterator[Path]:
    """The file where it was when the summary was made, if it is still there."""
    if recorded.location is not None:
        yield Path(recorded.location)
    if recorded.trail is not None:
        yield from follow_trail(Path(Path.cwd().anchor), recorded.trail.split("-"))


def follow_trail(folder: Path, steps: Sequence[str]) -> Iterator[Path]:
    """The paths below `folder` whose names have these checksums."""
    if not steps:
        yield folder
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return
    for entry in entries:
        if _checksum(entry.name) == steps[0]:
            yield from follow_trail(entry, steps[1:])


def _checksum(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:_CHECKSUM_DIGITS]
