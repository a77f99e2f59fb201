"""The record that `verify` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from geinfer.records.base import Record
from geinfer.records.frozen import Frozen
from geinfer.records.render.document import Banner, Block, Bullets, Document, Paragraph, Table
from geinfer.records.requirements import Verdict
from geinfer.wording import counted

if TYPE_CHECKING:
    import pandas as pd

InputStatus: TypeAlias = Literal["unchanged", "changed", "missing"]

_MOST_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class CheckedInput(Frozen):
    """Whether an input still has the digest that the summary holds."""

    name: str
    path: str | None
    status: InputStatus


@dataclass(frozen=True, kw_only=True)
class Difference(Frozen):
    """A value of the saved summary that recomputing did not give again."""

    field: str
    saved: str
    recomputed: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Verification(Record):
    """Whether a summary follows from its inputs, and if not, what differs."""

    kind: ClassVar[str] = "verification"

    verified: bool
    verdict: Verdict | None
    """The saved summary's verdict. A verified summary may well be one that is not met."""
    inputs: tuple[CheckedInput, ...]
    differences: tuple[Difference, ...]
    problems: tuple[str, ...]
    """How the summary contradicts itself, or why it could not be recomputed."""
    n_numbers: int
    """How many numbers were compared."""
    notes: tuple[str, ...]
    changes: tuple[Difference, ...] = ()
    """For a summary from another release, the bounds and other results of a method that today's
    methods give differently. They don't count against it."""

    def __bool__(self) -> bool:
        return self.verified

    def to_frame(self) -> "pd.DataFrame":
        """A row for each difference, and then for each change."""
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
