"""The result of comparing models."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, ClassVar

from geinfer.comparison.options import Adjustment
from geinfer.errors import InputError
from geinfer.options import check_choice
from geinfer.records.audit import Audit
from geinfer.records.base import Record
from geinfer.records.estimate import GEEstimate
from geinfer.records.pair import Pair, frame_of
from geinfer.records.ranking import Best, Ranking, RankRange
from geinfer.records.render.document import Document
from geinfer.records.views import ASK_DIRECTION, document_of, draw, standings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Record):
    """Models or learners measured on the same rows.

    Judge a difference by `pair`, not by whether two `estimates` overlap: models tend to fail on
    the same rows, which makes their difference far more certain than either.
    """

    kind: ClassVar[str] = "comparison"

    metric: str
    higher_is_better: bool | None
    estimates: Mapping[str, GEEstimate]
    """Each model on its own, in the order given."""
    pairs: tuple[Pair, ...]
    """Every pair once; in both orders where the tests are one-sided."""
    ranking: Ranking | None
    """What `ranks` and `best` read; None where the metric has no direction."""
    adjust: Adjustment
    independence: Audit
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        """False where the test rows leak, as the command's exit code is. It tests no margin."""
        return self.independence.status != "leak"

    def pair(self, a: Hashable, b: Hashable) -> Pair:
        """The metric of model `a` minus that of model `b`."""
        first, second = self._known(a), self._known(b)
        if first == second:
            raise InputError(f"Name two different models; got {first!r} twice.")
        return self._by_names.get((first, second)) or self._by_names[second, first]._mirrored()

    @property
    def ranks(self) -> Mapping[str, RankRange]:
        """Each model's plausible ranks, which hold for all at once. Needs a direction."""
        return self._ranked().ranks

    @property
    def best(self) -> Best:
        """The best-looking model, corrected for being chosen. Needs a direction."""
        return self._ranked().best

    def to_frame(self) -> "pd.DataFrame":
        """A row for each model, best first, with its ranks and its difference from the first."""
        import pandas as pd

        order, rows = standings(self), []
        for name in order:
            row: dict[str, object] = {"model": name, "metric": self.metric}
            estimate = self.estimates[name]
            row |= {"point": estimate.point, "std_error": estimate.std_error}
            row |= {end: getattr(estimate.interval, end, None) for end in ("low", "high")}
            if self.ranking is not None:
                row["rank_low"], row["rank_high"] = self.ranks[name]
            pair = None if name == order[0] else self.pair(name, order[0])
            ends = pair.interval if pair else None
            row["difference"] = getattr(pair, "point", None)
            row |= {f"difference_{end}": getattr(ends, end, None) for end in ("low", "high")}
            row |= {field: getattr(pair, field, None) for field in ("p_value", "p_adjusted")}
            rows.append({key: math.nan if cell is None else cell for key, cell in row.items()})
        return pd.DataFrame(rows)

    def pairs_frame(self) -> "pd.DataFrame":
        """A row for each of `pairs`."""
        return frame_of(self.pairs)

    def plot(self, ax: "Axes | None" = None, *, against: Hashable | None = None) -> "Axes":
        """Draw a forest plot of the estimates, best first, and return its Axes.

        With `against`, draw each model's paired difference from that one instead.
        """
        return draw(self, ax, None if against is None else self._known(against))

    @cached_property
    def _by_names(self) -> dict[tuple[str, str], Pair]:
        return {(pair.a, pair.b): pair for pair in self.pairs}

    def _known(self, name: Hashable) -> str:
        check_choice("model", str(name), self.estimates)
        return str(name)

    def _ranked(self) -> Ranking:
        if self.ranking is None:
            raise InputError(ASK_DIRECTION)
        return self.ranking

    def _document(self) -> Document:
        return document_of(self)

    def _inconsistencies(self) -> Iterator[str]:
        names = self.estimates.keys()
        if not self.pairs or {frozenset(ends) for ends in self._by_names} != set(
            map(frozenset, combinations(names, 2))
        ):
            yield "the pairs are not those of the models"
            return
        for pair in self.pairs:
            a, b = self.estimates[pair.a].point, self.estimates[pair.b].point
            if abs(pair.point - (a - b)) > 1e-9 * max(abs(a), abs(b)):
                yield f"{pair.a} minus {pair.b} is not the difference of their estimates"
        if self.ranking is None:
            return
        if self.ranks.keys() != names:
            yield "the ranks are not those of the models"
        elif self.best.name != standings(self)[0]:
            yield f"{self.best.name} is not the model with the best estimate"
        elif self.best.naive_point != self.estimates[self.best.name].point:
            yield "the best model's naive point is not its estimate"
