"""A confidence interval that remembers its level and method."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, TypeAlias

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from geinfer.options import Alternative
from geinfer.records.base import Record
from geinfer.records.render.document import Document, Paragraph
from geinfer.wording import percent, rounder

if TYPE_CHECKING:
    import pandas as pd


def _null_means(infinity: float) -> BeforeValidator:
    return BeforeValidator(lambda end: infinity if end is None else end)


def _finite_or_null(end: float) -> Any:
    return float(end) if math.isfinite(end) else None


_AS_NULL = PlainSerializer(_finite_or_null, when_used="json")
_NULLABLE = WithJsonSchema({"type": ["number", "null"]})
LowEnd: TypeAlias = Annotated[float, _null_means(-math.inf), _AS_NULL, _NULLABLE]
HighEnd: TypeAlias = Annotated[float, _null_means(math.inf), _AS_NULL, _NULLABLE]


@dataclass(frozen=True, kw_only=True, repr=False)
class Interval(Record):
    """A confidence interval, with its level and the method that made it.

    You can test a number with ``x in interval``, and unpack the ends with ``low, high = interval``.
    A format such as ``f"{interval:.1%}"`` applies to both ends. In a one-sided interval, the open
    end is the end of the metric's range, which may be infinite.

    Attributes:
        low: The lower end.
        high: The upper end.
        confidence_level: The share of test sets on which such an interval should hold the truth.
        method: The name of the method, such as ``"Clopper-Pearson"``.

    Examples:
        >>> import geinfer as gi
        >>> interval = gi.Interval(low=0.1, high=0.3, confidence_level=0.95, method="Wald")
        >>> 0.2 in interval, f"{interval:.0%}"
        (True, '[10%, 30%]')
    """

    kind: ClassVar[str] = "interval"

    low: LowEnd
    high: HighEnd
    confidence_level: float
    method: str

    def __contains__(self, number: float) -> bool:
        return self.low <= number <= self.high

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def __format__(self, spec: str) -> str:
        return bracketed(self, lambda end: format(end, spec)) if spec else str(self)

    def to_frame(self) -> "pd.DataFrame":
        """A data frame of one row, with a column for each field.

        Examples:
            >>> import geinfer as gi
            >>> interval = gi.Interval(low=0.1, high=0.3, confidence_level=0.95, method="Wald")
            >>> list(interval.to_frame())
            ['low', 'high', 'confidence_level', 'method']
        """
        import pandas as pd

        return pd.DataFrame([asdict(self)])

    def _document(self) -> Document:
        ends = bracketed(self, rounder(self.low, self.low, self.high, digits=4))
        return Document(
            "", [Paragraph(f"{ends} ({percent(self.confidence_level)}, {self.method})")]
        )

    def _inconsistencies(self) -> Iterator[str]:
        if not self.low < self.high:
            yield f"the low end {self.low!r} is not below the high end {self.high!r}"
        if not 0 < self.confidence_level < 1:
            yield f"the confidence level {self.confidence_level!r} is not between 0 and 1"


def rounder_for(point: float, interval: Interval | None, digits: int = 2) -> Callable[[float], str]:
    """A formatter for a point and its interval, at the precision that the interval supports."""
    low, high = (point, point) if interval is None else (interval.low, interval.high)
    return rounder(point, low, high, digits)


def bracketed(interval: Interval | None, write: Callable[[float], str]) -> str:
    """An interval as ``[low, high]``, or ``none``."""
    return "none" if interval is None else f"[{write(interval.low)}, {write(interval.high)}]"


class _Sided(Protocol):
    @property
    def confidence_level(self) -> float: ...
    @property
    def alternative(self) -> Alternative: ...


def interval_heading(record: _Sided) -> str:
    """Such as ``95% interval``."""
    side = {"two-sided": "interval", "less": "upper bound", "greater": "lower bound"}
    return f"{percent(record.confidence_level)} {side[record.alternative]}"


def ends_of(interval: Interval | None) -> tuple[float, float]:
    """The two ends for a data frame, which are NaN if there is no interval."""
    return (math.nan, math.nan) if interval is None else (interval.low, interval.high)
