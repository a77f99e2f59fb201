"""The difference between two models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from geinfer.options import Alternative
from geinfer.records.base import Record
from geinfer.records.estimate import DesignName
from geinfer.records.interval import Interval, bracketed, rounder_for
from geinfer.records.render.document import Block, Bullets, Document, Facts, Paragraph
from geinfer.wording import counted, percent, plain_number

if TYPE_CHECKING:
    import pandas as pd

_SMALLEST_P_SHOWN = 1e-12
_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True, repr=False)
class Pair(Record):
    """Model `a`'s metric minus model `b`'s, on the same rows.

    `interval` leaves out zero exactly when `p_value` is below one minus the confidence level.
    Both are for this pair alone; `p_adjusted` allows for every pair that was compared.
    """

    kind: ClassVar[str] = "pair"

    a: str
    b: str
    metric: str
    higher_is_better: bool | None
    point: float
    std_error: float | None
    interval: Interval | None
    p_value: float | None
    p_adjusted: float | None
    confidence_level: float
    alternative: Alternative
    n: int
    n_units: int
    design: DesignName = "iid"
    effective_n: float | None = None
    """The number of independent, equally weighted rows that would be as informative."""
    disagreement: float | None = None
    """For 0/1 values, the share of rows on which the two differ."""
    margin: float | None = None
    p_below_margin: float | None = None
    """Small where the difference is shown to be below `margin`."""
    p_above_minus_margin: float | None = None
    """Small where the difference is shown to be above minus `margin`."""
    notes: tuple[str, ...] = ()
    leaks: bool = False
    """Whether the test rows leak, so that the pair shows nothing about new data."""

    @property
    def significant(self) -> bool:
        """Whether a difference is shown, after allowing for every pair that was compared."""
        return self._rejects(self.p_adjusted) and not self.leaks

    @property
    def equivalent(self) -> bool | None:
        """Whether the two are shown to be within `margin` of each other; None without a margin."""
        if self.margin is None:
            return None
        return self._rejects(self.p_below_margin) and self._rejects(self.p_above_minus_margin)

    @property
    def non_inferior(self) -> bool | None:
        """Whether `a` is shown to be less than `margin` worse than `b`.

        None without a margin or a direction.
        """
        if self.margin is None or self.higher_is_better is None:
            return None
        higher = self.higher_is_better
        return self._rejects(self.p_above_minus_margin if higher else self.p_below_margin)

    def _rejects(self, p_value: float | None) -> bool:
        return p_value is not None and p_value < 1 - self.confidence_level

    def _mirrored(self) -> Self:
        """A two-sided pair the other way round."""
        interval = self.interval
        return replace(
            self,
            a=self.b,
            b=self.a,
            point=0 - self.point,
            interval=interval and replace(interval, low=0 - interval.high, high=0 - interval.low),
            p_below_margin=self.p_above_minus_margin,
            p_above_minus_margin=self.p_below_margin,
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row: the names, the difference with its interval, and the p-values."""
        return frame_of([self])

    def _document(self) -> Document:
        write = rounder_for(self.point, self.interval, digits=3)
        interval = bracketed(self.interval, write)
        if self.interval is not None:
            interval += f" ({self.interval.method})"
        facts = [(f"{percent(self.confidence_level)} interval", interval)]
        if self.std_error is not None:
            facts.append(("std error", plain_number(self.std_error)))
        facts.append(("p-value", p_text(self.p_value)))
        if self.p_adjusted != self.p_value:
            facts.append(("adjusted p-value", p_text(self.p_adjusted)))
        if self.disagreement is not None:
            facts.append(("disagree on", f"{self.disagreement:.2%} of {counted(self.n, 'row')}"))
        if self.margin is not None:
            facts.append((f"margin of {plain_number(self.margin)}", self._margin_in_words()))
        blocks: list[Block] = [Paragraph(self._in_words()), Facts(facts)]
        if self.notes:
            blocks.append(Bullets(self.notes))
        return Document(f"{self.metric} of {self.a} minus {self.b} = {write(self.point)}", blocks)

    def _in_words(self) -> str:
        if self.leaks:
            return "The test rows leak, so this shows nothing about new data."
        if self.significant and self.higher_is_better is None:
            return f"{self.a} is {'higher' if self.point > 0 else 'lower'} than {self.b}."
        if self.significant:
            better = (self.point > 0) == self.higher_is_better
            return f"{self.a} is {'better' if better else 'worse'} than {self.b}."
        if self.alternative != "two-sided":
            side = "lower" if self.alternative == "less" else "higher"
            return f"The {self.metric} of {self.a} is not shown to be {side} than that of {self.b}."
        caveat = "" if self.equivalent else ", which doesn't show that they are equal"
        return f"{self.a} and {self.b} can't be told apart{caveat}."

    def _margin_in_words(self) -> str:
        if self.equivalent:
            return "equivalent"
        for pair in (self, self._mirrored()):
            if pair.non_inferior:
                return f"{pair.a} is non-inferior"
        return "nothing shown"

    def _inconsistencies(self) -> Iterator[str]:
        for name in ("p_value", "p_adjusted", "p_below_margin", "p_above_minus_margin"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                yield f"{name} is not between 0 and 1"
        if (self.p_adjusted or 0) < (self.p_value or 0) * (1 - _ROUNDING):
            yield "p_adjusted is below p_value"
        if self.interval is None or self.p_value is None:
            return
        if self.point not in self.interval:
            yield f"the point {self.point!r} is outside the interval"
        borderline = abs(self.p_value - (1 - self.confidence_level)) < _ROUNDING
        if not borderline and (0 in self.interval) == self._rejects(self.p_value):
            yield "the interval and the p-value disagree"


def p_text(p_value: float | None) -> str:
    """A p-value for display. The far tail of an approximate test has no meaningful digits."""
    if p_value is None:
        return "none"
    if p_value < _SMALLEST_P_SHOWN:
        return f"<{_SMALLEST_P_SHOWN:g}"
    return f"{p_value:.3g}" if p_value >= 0.001 else f"{p_value:.1e}"


def frame_of(pairs: "tuple[Pair, ...] | list[Pair]") -> "pd.DataFrame":
    """A row for each pair."""
    import pandas as pd

    def row(pair: Pair) -> dict[str, object]:
        verdicts = {"non_inferior": pair.non_inferior, "equivalent": pair.equivalent}
        return {
            "a": pair.a,
            "b": pair.b,
            "metric": pair.metric,
            "point": pair.point,
            "std_error": pair.std_error,
            "low": getattr(pair.interval, "low", None),
            "high": getattr(pair.interval, "high", None),
            "p_value": pair.p_value,
            "p_adjusted": pair.p_adjusted,
            "significant": pair.significant,
            "interval_method": getattr(pair.interval, "method", None),
        } | ({} if pair.margin is None else verdicts)

    numbers = ("std_error", "low", "high", "p_value", "p_adjusted")
    return pd.DataFrame(map(row, pairs)).astype(dict.fromkeys(numbers, float))
