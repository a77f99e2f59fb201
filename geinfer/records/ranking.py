"""Where each model stands, and what the best of them is worth."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from geinfer.records.base import Record
from geinfer.records.interval import Interval, bracketed, rounder_for
from geinfer.records.render.document import Document, Facts

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 8


class RankRange(NamedTuple):
    """The ranks that a model could truly have, where 1 is the best."""

    low: int
    high: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Best(Record):
    """The model that looks best, and its risk once that choice is allowed for.

    Choosing on the test set is tuning on it, so `naive_point` and `naive_interval` flatter the
    winner. Report `point` and `interval`.
    """

    kind: ClassVar[str] = "best"

    name: str
    metric: str
    point: float | None
    """Corrected by the bootstrap; None where that is turned off or there are too few rows."""
    interval: Interval | None
    """Valid after the choice."""
    naive_point: float
    naive_interval: Interval | None
    candidates: int
    """The distinct models that it was chosen from."""
    contenders: tuple[str, ...]
    """The models that can't be told from the best: no other is shown to beat them."""

    def to_frame(self) -> "pd.DataFrame":
        """A row each for the corrected and the naive estimate."""
        import pandas as pd

        rows = [
            (self.name, kind, point, getattr(ends, "low", None), getattr(ends, "high", None))
            for kind, point, ends in self._readings()
        ]
        frame = pd.DataFrame(rows, columns=["model", "estimate", "point", "low", "high"])
        return frame.astype({"point": float, "low": float, "high": float})

    def _readings(self) -> Iterator[tuple[str, float | None, Interval | None]]:
        yield "corrected", self.point, self.interval
        yield "naive", self.naive_point, self.naive_interval

    def _document(self) -> Document:
        write = rounder_for(self.naive_point, self.naive_interval, digits=3)
        corrected, naive = (
            f"{'' if point is None else write(point)} {bracketed(interval, write)}".strip()
            for _, point, interval in self._readings()
        )
        rivals = [name for name in self.contenders if name != self.name]
        shown = ", ".join(rivals[:_NAMES_SHOWN]) or "none"
        if len(rivals) > _NAMES_SHOWN:
            shown += f" and {len(rivals) - _NAMES_SHOWN:,} more"
        facts = [
            (f"{self.metric} as measured", naive),
            (f"allowing for the choice from {self.candidates:,}", corrected),
            ("others that could be the best", shown),
        ]
        return Document(f"Best on this data: {self.name}", [Facts(facts)])

    def _inconsistencies(self) -> Iterator[str]:
        for kind, point, interval in self._readings():
            if point is not None and interval is not None and point not in interval:
                yield f"the {kind} point {point!r} is outside its interval"
        if self.name not in self.contenders:
            yield "the best model is not among the contenders"


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The part of a comparison that needs a direction."""

    ranks: Mapping[str, RankRange]
    best: Best

    def _inconsistencies(self) -> Iterator[str]:
        for name, (low, high) in self.ranks.items():
            if not 1 <= low <= high <= len(self.ranks):
                yield f"the ranks of {name} are not a range within 1 to {len(self.ranks)}"
        if set(self.best.contenders) != {name for name, r in self.ranks.items() if r.low == 1}:
            yield "the contenders are not the models that could rank first"
