"""The plan for a test set."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from geinfer.options import Alternative
from geinfer.records.base import Record
from geinfer.records.render.document import Block, Bullets, Document, Facts
from geinfer.wording import counted, percent, plain_number

if TYPE_CHECKING:
    import pandas as pd

Goal: TypeAlias = Literal["width", "below", "above", "difference", "smallest_difference"]


@dataclass(frozen=True, kw_only=True, repr=False)
class SampleSize(Record):
    """A plan for a test set: how many rows a goal needs, or what a number of rows can detect.

    ``int(plan)`` is `n`, and a plan can be used wherever Python wants a whole number. A field that
    doesn't apply to the goal is None.

    Attributes:
        n: The number of test rows in all, including any that a pilot already has.
        n_groups: The number of groups that those rows make.
        n_with_proxy: After a pilot with a proxy, the rows that need the proxy. `n` is then how many
            of them need a true label.
        goal: What was planned for: ``"width"``, ``"below"``, ``"above"``, ``"difference"`` or
            ``"smallest_difference"``.
        width: The interval's width from end to end.
        threshold: The value that the metric is to be shown below or above.
        difference: The difference to detect, or the smallest that `n` rows can detect.
        power: The chance of success with `n` rows. It is at least what you asked for.
        allowed_errors: The most rows that can be wrong with the goal still reached.
        assumed: What the plan takes to be true, in words.
        design_effect: How many rows are as informative as one independent row.
        confidence_level, alternative: Those of the interval or test that the plan is for.
        method: The name of that interval or test.
        notes: Cautions about the plan.

    Examples:
        If the true error rate is 0.5%, this many rows show it to be below 1% nine times in ten:

        >>> import geinfer as gi
        >>> plan = gi.sample_size(below=0.01, rate=0.005, power=0.9)
        >>> plan.n
        2546
    """

    kind: ClassVar[str] = "sample_size"

    n: int
    goal: Goal
    confidence_level: float
    alternative: Alternative
    method: str
    width: float | None = None
    threshold: float | None = None
    difference: float | None = None
    power: float | None = None
    allowed_errors: int | None = None
    assumed: str
    design_effect: float = 1.0
    n_groups: int | None = None
    n_with_proxy: int | None = None
    notes: tuple[str, ...] = ()

    def __int__(self) -> int:
        return self.n

    def __index__(self) -> int:
        return self.n

    def to_frame(self) -> "pd.DataFrame":
        """A data frame of one row, with a column for every field but the notes.

        Examples:
            >>> import geinfer as gi
            >>> gi.sample_size(below=0.01).to_frame()["n"].tolist()
            [299]
        """
        import pandas as pd

        names = [field.name for field in fields(self) if field.name != "notes"]
        return pd.DataFrame([{name: getattr(self, name) for name in names}])

    def _document(self) -> Document:
        rows = counted(self.n, "test row")
        if self.n_with_proxy is not None:
            rows = f"{counted(self.n, 'labelled row')}, of {self.n_with_proxy:,} with a proxy,"
        if self.n_groups is not None:
            rows += f" in {counted(self.n_groups, 'group')}"
        asked = self.width or self.difference or self.threshold or 0
        size = plain_number(asked) if self.goal == "smallest_difference" else f"{asked:.10g}"
        purpose = {
            "width": f"give an interval {size} wide",
            "below": f"can show a value below {size}",
            "above": f"can show a value above {size}",
            "difference": f"can detect a difference of {size}",
            "smallest_difference": f"can detect a difference of {size} or more",
        }[self.goal]
        blocks: list[Block] = [Facts(list(self._facts()))]
        if self.notes:
            blocks.append(Bullets(self.notes))
        return Document(f"{rows} {purpose}", blocks)

    def _facts(self) -> Iterator[tuple[str, str]]:
        sides = "two-sided" if self.alternative == "two-sided" else "one-sided"
        yield "assumes", self.assumed
        yield "confidence", f"{percent(self.confidence_level)}, {sides}"
        if self.power is not None:
            yield "power", f"{self.power:.1%}"
        if self.allowed_errors is not None:
            yield "errors allowed", f"{self.allowed_errors:,}"
        if self.design_effect != 1:
            yield "design effect", plain_number(self.design_effect)
        yield "method", self.method

    def _inconsistencies(self) -> Iterator[str]:
        if not 1 <= (self.n_groups or 1) <= self.n:
            yield f"n ({self.n}) is below 1 or below the number of groups"
        if self.power is not None and not 0 <= self.power <= 1:
            yield f"the power {self.power!r} is not between 0 and 1"
