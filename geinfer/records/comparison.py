"""The result of comparing models: its pairs, its ranks and its best, and how they are shown."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self

from geinfer.errors import InputError
from geinfer.options import Adjustment, Alternative, check_choice
from geinfer.records.audit import Audit, verdict_line
from geinfer.records.base import Record
from geinfer.records.estimate import DesignName, GEEstimate
from geinfer.records.interval import Interval, bracketed, ends_of, interval_heading, rounder_for
from geinfer.records.leaderboard import Leaderboard, column_writer
from geinfer.records.render.axes import (
    ALERT,
    INK,
    MUTED,
    forest,
    forest_height,
    literal,
    shortened,
    with_fonts,
)
from geinfer.records.render.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Figure,
    Heading,
    Paragraph,
    Table,
)
from geinfer.records.render.markup import latex_table, markdown_table
from geinfer.wording import counted, percent, plain_number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


_SMALLEST_P_SHOWN = 1e-12
_ROUNDING = 1e-6
_NAMES_SHOWN = 8
_ASK_DIRECTION = (
    "Ranks and the best model need a direction, and this metric has none. For scores or your own "
    "function, pass higher_is_better=True or False (--higher-is-better or --lower-is-better). A "
    "metric with an ideal value, such as bias, can't be ranked; see whether each model's interval "
    "includes that value."
)
_MODELS_PRINTED = 50
_PAIRS_PRINTED = 19
_MODELS_WITH_EVERY_PAIR_SHOWN = 5
_NOTES_SHOWN = 8
_NAMES_IN_A_NOTE = 3
_ADJUSTMENTS = {
    "holm": "Holm's method",
    "bonferroni": "Bonferroni's method",
    "fdr_bh": "Benjamini and Hochberg's false discovery rate",
    "fdr_by": "Benjamini and Yekutieli's false discovery rate",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Pair(Record):
    """The difference between two models on the same rows: model `a`'s metric minus model `b`'s.

    `interval` and `p_value` are for this pair alone, and they always agree about a difference of
    zero. `p_adjusted` and `significant` allow for all the pairs that were compared.

    Attributes:
        a, b: The models' names.
        point: The estimated difference.
        interval: Its confidence interval. It is None if no test is possible, and a note says why.
        std_error: Its standard error.
        p_value: The p-value for the hypothesis that there is no difference.
        p_adjusted: The same, adjusted for the number of pairs.
        leaks: True if the test rows leak, so that the pair shows nothing about new data.
        notes: Cautions about the result.
        disagreement: For 0/1 values, the share of rows on which the two models differ.
        margin: The largest difference that doesn't matter, as you gave it.
        p_below_margin: The p-value that is small if the difference is below `margin`.
        p_above_minus_margin: The p-value that is small if the difference is above minus `margin`.
        metric, higher_is_better, confidence_level, alternative: As in `geinfer.GEEstimate`.
        n, n_units, effective_n, design: The rows and their dependence, as in `geinfer.GEEstimate`.
        undeclared: Where dependence was found that you didn't declare. The test allows for it.
        df: With groups or time, the degrees of freedom of `std_error`.

    Examples:
        >>> import geinfer as gi
        >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
        >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
        >>> pair = result.pair("old", "new")
        >>> pair.point, 0 in pair.interval, pair.significant
        (0.25, False, True)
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
    undeclared: tuple[str, ...] = ()
    effective_n: float | None = None
    df: float | None = None
    disagreement: float | None = None
    margin: float | None = None
    p_below_margin: float | None = None
    p_above_minus_margin: float | None = None
    notes: tuple[str, ...] = ()
    leaks: bool = False

    @property
    def significant(self) -> bool:
        """Whether a difference is shown, allowing for the number of pairs. False after a leak."""
        return self._rejects(self.p_adjusted) and not self.leaks

    @property
    def equivalent(self) -> bool | None:
        """Whether the models are shown to be within `margin` of each other, if one was given."""
        if self.margin is None:
            return None
        return self._rejects(self.p_below_margin) and self._rejects(self.p_above_minus_margin)

    @property
    def non_inferior(self) -> bool | None:
        """Whether model `a` is shown to be worse than `b` by less than `margin`, if at all.

        It is None if no margin was given, or if the metric has no direction.
        """
        if self.margin is None or self.higher_is_better is None:
            return None
        higher = self.higher_is_better
        return self._rejects(self.p_above_minus_margin if higher else self.p_below_margin)

    def _rejects(self, p_value: float | None) -> bool:
        return p_value is not None and p_value < 1 - self.confidence_level

    def _mirrored(self) -> Self:
        """The same test, written as `b` minus `a`."""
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
        """A data frame of one row: the names, the difference, its interval and the p-values.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
            >>> result.pair("old", "new").to_frame()["point"].tolist()
            [0.25]
        """
        return _frame_of([self])

    def _document(self) -> Document:
        write = rounder_for(self.point, self.interval, digits=3)
        interval = bracketed(self.interval, write)
        if self.interval is not None:
            interval += f" ({self.interval.method})"
        facts = [(f"{percent(self.confidence_level)} interval", interval)]
        if self.std_error is not None:
            facts.append(("std error", plain_number(self.std_error)))
        facts.append(("p-value", _p_text(self.p_value)))
        if self.p_adjusted != self.p_value:
            facts.append(("adjusted p-value", _p_text(self.p_adjusted)))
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
        return "equivalence not shown"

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


def _p_text(p_value: float | None) -> str:
    """A p-value for display. The far tail of an approximate test has no meaningful digits."""
    if p_value is None:
        return "none"
    if p_value < _SMALLEST_P_SHOWN:
        return f"<{_SMALLEST_P_SHOWN:g}"
    return f"{p_value:.3g}" if p_value >= 0.001 else f"{p_value:.1e}"


def _frame_of(pairs: Sequence[Pair]) -> "pd.DataFrame":
    """A row for each pair."""
    import pandas as pd

    def row(pair: Pair) -> dict[str, object]:
        low, high = ends_of(pair.interval)
        verdicts = {"non_inferior": pair.non_inferior, "equivalent": pair.equivalent}
        return {
            "a": pair.a,
            "b": pair.b,
            "metric": pair.metric,
            "point": pair.point,
            "std_error": pair.std_error,
            "low": low,
            "high": high,
            "p_value": pair.p_value,
            "p_adjusted": pair.p_adjusted,
            "significant": pair.significant,
            "interval_method": getattr(pair.interval, "method", None),
        } | ({} if pair.margin is None else verdicts)

    numbers = ("std_error", "low", "high", "p_value", "p_adjusted")
    return pd.DataFrame(map(row, pairs)).astype(dict.fromkeys(numbers if pairs else (), float))


class RankRange(NamedTuple):
    """The ranks that a model could truly have, where 1 is the best.

    Attributes:
        low: The best rank that it could have.
        high: The worst.
    """

    low: int
    high: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Best(Record):
    """The model that did best on the test set, and how well it is likely to do on new data.

    The winner of a comparison was partly lucky, so its measured result flatters it. Report `point`
    and `interval`, which allow for that.

    Attributes:
        name: The model's name.
        point: Its estimate, corrected for the choice by the bootstrap. It is None if the bootstrap
            was turned off or there are too few rows.
        interval: A confidence interval that still holds after the choice.
        naive_point: Its estimate as measured, without the correction.
        naive_interval: Its interval as measured, without the correction.
        contenders: The models that could truly be the best, since no other is shown to beat them.
        candidates: How many different models it was chosen from.
        metric: The metric's name.

    Examples:
        >>> import geinfer as gi
        >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
        >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
        >>> result.best.name, result.best.contenders
        ('new', ('new',))
    """

    kind: ClassVar[str] = "best"

    name: str
    metric: str
    point: float | None
    interval: Interval | None
    naive_point: float
    naive_interval: Interval | None
    candidates: int
    contenders: tuple[str, ...]

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for the corrected estimate and one for the uncorrected.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
            >>> result.best.to_frame()["estimate"].tolist()
            ['corrected', 'naive']
        """
        import pandas as pd

        rows = [
            (self.name, kind, point, *ends_of(interval))
            for kind, point, interval in self._readings()
        ]
        frame = pd.DataFrame(rows, columns=["model", "estimate", "point", "low", "high"])
        return frame.astype({"point": float, "low": float, "high": float})

    def _readings(self) -> Iterator[tuple[str, float | None, Interval | None]]:
        yield "corrected", self.point, self.interval
        yield "naive", self.naive_point, self.naive_interval

    def _document(self) -> Document:
        return self._naming(len(self.contenders))

    def _printed(self) -> Document:
        return self._naming(_NAMES_SHOWN)

    def _naming(self, most: int) -> Document:
        write = rounder_for(self.naive_point, self.naive_interval, digits=3)
        corrected, naive = (
            f"{'' if point is None else write(point)} {bracketed(interval, write)}".strip()
            for _, point, interval in self._readings()
        )
        rivals = [name for name in self.contenders if name != self.name]
        shown = ", ".join(rivals[:most]) or "none"
        if len(rivals) > most:
            shown += f" and {len(rivals) - most:,} more"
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
class Standings:
    """The ranks and the best model: the part of a comparison that needs a direction."""

    ranks: Mapping[str, RankRange]
    best: Best

    def _inconsistencies(self) -> Iterator[str]:
        for name, (low, high) in self.ranks.items():
            if not 1 <= low <= high <= len(self.ranks):
                yield f"the ranks of {name} are not a range within 1 to {len(self.ranks)}"
        if set(self.best.contenders) != {name for name, r in self.ranks.items() if r.low == 1}:
            yield "the contenders are not the models that could rank first"


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Record):
    """Several models or learners, measured on the same rows.

    Judge a difference with `pair`, and not by whether two models' intervals overlap. Models tend
    to fail on the same rows, so their difference is far more certain than either estimate.

    A comparison is false if the test rows leak. Its truth says nothing about which model is better.

    Attributes:
        estimates: Each model's own estimate, by its name. With tasks, it is the average over them.
        pairs: The difference of every pair of models. One-sided tests are listed in both orders.
        adjust: The method by which each pair's `p_adjusted` allows for the number of pairs.
        metric: The metric's name.
        higher_is_better: Its direction. If this is None, `ranks` and `best` raise an error.
        ranking: Holds `ranks` and `best`, or is None if the metric has no direction.
        by: The column that names the tasks, if there are any.
        tasks: Each model's estimate on each task, as in ``tasks[task][name]``.
        averaged: The tasks that are in the average. The others have another scale or direction.
        independence: The search for leakage from the training data into the test rows.
        notes: Cautions about the comparison, and what was decided for you.

    Examples:
        >>> import geinfer as gi
        >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
        >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
        >>> result.estimates["old"].point, result.ranks["old"]
        (0.25, RankRange(low=2, high=2))
    """

    kind: ClassVar[str] = "comparison"

    metric: str
    higher_is_better: bool | None
    estimates: Mapping[str, GEEstimate]
    pairs: tuple[Pair, ...]
    ranking: Standings | None
    adjust: Adjustment
    independence: Audit
    notes: tuple[str, ...] = ()
    by: str | None = None
    tasks: Mapping[str, Mapping[str, GEEstimate]] = field(default_factory=dict)
    averaged: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        """False where the test rows leak, as the command's exit code is. It tests no margin."""
        return self.independence.status != "leak"

    def pair(self, a: Hashable, b: Hashable) -> Pair:
        """The difference between two of the models.

        Args:
            a: The name of the first model.
            b: The name of the second.

        Returns:
            The metric of `a` minus that of `b`, with its interval and test.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
            >>> result.pair("new", "old").point
            -0.25
        """
        first, second = self._known(a), self._known(b)
        if first == second:
            raise InputError(f"Name two different models; got {first!r} twice.")
        return self._by_names.get((first, second)) or self._by_names[second, first]._mirrored()

    @property
    def ranks(self) -> Mapping[str, RankRange]:
        """The range of ranks that each model could truly have. The ranges hold all at once."""
        return self._ranked().ranks

    @property
    def best(self) -> Best:
        """The model that did best, with an estimate that allows for its having been chosen."""
        return self._ranked().best

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each model, the best first.

        A row has the model's estimate, its ranks and its difference from the first model. Each task
        adds a column of its own name, and two for its interval.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
            >>> result.to_frame()["model"].tolist()
            ['new', 'old']
        """
        import pandas as pd

        order, rows = _best_first(self), []
        for name in order:
            row: dict[str, object] = {"model": name, "metric": self.metric}
            estimate = self.estimates[name]
            row |= {"point": estimate.point, "std_error": estimate.std_error}
            row["low"], row["high"] = ends_of(estimate.interval)
            if self.ranking is not None:
                row["rank_low"], row["rank_high"] = self.ranks[name]
            pair = None if name == order[0] else self.pair(name, order[0])
            row["difference"] = getattr(pair, "point", None)
            row["difference_low"], row["difference_high"] = ends_of(pair.interval if pair else None)
            row |= {key: getattr(pair, key, None) for key in ("p_value", "p_adjusted")}
            for task, estimates in self.tasks.items():
                column, own = f"{self.by} {task}" if task in row else task, estimates[name]
                row[column] = own.point
                row[f"{column}_low"], row[f"{column}_high"] = ends_of(own.interval)
            rows.append({key: math.nan if cell is None else cell for key, cell in row.items()})
        return pd.DataFrame(rows)

    def pairs_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each pair of models.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
            >>> result.pairs_frame()[["a", "b", "point"]].values.tolist()
            [['old', 'new', 0.25]]
        """
        return _frame_of(self.pairs)

    def to_table(
        self,
        form: Literal["latex", "markdown"] = "latex",
        *,
        caption: str | None = None,
        label: str | None = None,
        percent: bool = False,
    ) -> str:
        """The table of models alone, for a paper. Those that could be the best are in bold.

        Args:
            form: ``"latex"``, which needs the booktabs package, or ``"markdown"``.
            caption: The caption, as plain text.
            label: The label by which a LaTeX document refers to the table.
            percent: True writes shares as percentages.

        Returns:
            The table as text, with a note that explains it.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="accuracy")
            >>> print(result.to_table("markdown", percent=True).splitlines()[2])
            | **new** | **100.0** | [96.4, 100.0] | 1 |
        """
        check_choice("form", form, ("latex", "markdown"))
        board = self._leaderboard(_best_first(self), in_percent=percent, marked=True)
        if form == "markdown":
            return markdown_table(board.table(), caption, board.note(self.independence))
        return latex_table(board.tables(), caption, label, board.note(self.independence))

    def _leaderboard(
        self, names: list[str], *, in_percent: bool = False, marked: bool = False
    ) -> Leaderboard:
        contenders = self.best.contenders if marked and self.ranking and self and self.pairs else ()
        return Leaderboard(
            estimates={name: self.estimates[name] for name in names},
            ranks=self.ranks if self.ranking and self.pairs else {},
            tasks=self.tasks,
            averaged=self.averaged,
            bold=contenders,
            in_percent=in_percent,
            digits=2 if marked or self.tasks else 3,
        )

    def plot(self, ax: "Axes | None" = None, *, against: Hashable | None = None) -> "Axes":
        """Draw each model's estimate with its interval, the best first.

        Args:
            ax: The matplotlib Axes to draw on. By default, a new figure is made.
            against: A model's name. Each other model's difference from it is then drawn instead.

        Returns:
            The Axes.

        Examples:
            >>> import geinfer as gi
            >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
            >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
            >>> from matplotlib.figure import Figure
            >>> ax = result.plot(Figure().subplots(), against="old")
            >>> ax.get_xlabel().splitlines()[0]
            'error minus that of old,'
        """
        if against is not None and not self.pairs:
            raise InputError("There is one model, so there are no differences to draw.")
        return _draw(self, ax, None if against is None else self._known(against))

    @cached_property
    def _by_names(self) -> dict[tuple[str, str], Pair]:
        return {(pair.a, pair.b): pair for pair in self.pairs}

    def _known(self, name: Hashable) -> str:
        check_choice("model", str(name), self.estimates)
        return str(name)

    def _ranked(self) -> Standings:
        if self.ranking is None:
            raise InputError(_ASK_DIRECTION)
        return self.ranking

    def _document(self) -> Document:
        return _document_of(self, whole=True)

    def _printed(self) -> Document:
        return _document_of(self, whole=False)

    def _inconsistencies(self) -> Iterator[str]:
        names = self.estimates.keys()
        if any(estimates.keys() != names for estimates in self.tasks.values()):
            yield "the tasks' estimates are not those of the models"
        elif not set(self.averaged) <= self.tasks.keys() or bool(self.averaged) != bool(self.tasks):
            yield "the averaged tasks are not among the tasks"
        else:
            for name in names if self.tasks else ():
                points = [self.tasks[task][name].point for task in self.averaged]
                if abs(fmean(points) - self.estimates[name].point) > 1e-9 * max(map(abs, points)):
                    yield f"the estimate of {name} is not the average of its tasks"
        if not (self.pairs or (self.tasks and names)) or {
            frozenset(ends) for ends in self._by_names
        } != set(map(frozenset, combinations(names, 2))):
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
        elif self.best.name != _best_first(self)[0]:
            yield f"{self.best.name} is not the model with the best estimate"
        elif self.best.naive_point != self.estimates[self.best.name].point:
            yield "the best model's naive point is not its estimate"


def _best_first(comparison: Comparison) -> list[str]:
    """The models from best to worst; as given, where there is no direction."""
    estimates, higher = comparison.estimates, comparison.higher_is_better
    if higher is None:
        return list(estimates)
    return sorted(estimates, key=lambda name: estimates[name].point, reverse=higher)


def _document_of(comparison: Comparison, *, whole: bool) -> Document:
    """The models, the pairs that matter most, the best model and the notes."""
    order = _best_first(comparison)
    shown, like = order if whole else order[:_MODELS_PRINTED], comparison.estimates[order[0]]
    board = comparison._leaderboard(shown)
    blocks: list[Block] = [verdict_line(comparison.independence), *board.tables()]
    blocks += _rest(len(order) - len(shown))
    if comparison.tasks:
        blocks.append(Paragraph(board.on_tasks()))
    plot = partial(_draw, comparison, shown=shown)
    caption = (
        f"Each one's {_measured(comparison)}. Overlap here doesn't mean that two can't differ."
    )
    blocks.append(Figure(partial(plot, against=None), caption, forest_height(len(shown))))

    every = len(order) <= _MODELS_WITH_EVERY_PAIR_SHOWN
    rivals = order[1:] if whole else order[1 : 1 + _PAIRS_PRINTED]
    names = combinations(comparison.estimates, 2) if every else ((n, order[0]) for n in rivals)
    pairs = [comparison.pair(a, b) for a, b in names]
    if pairs:
        adjusted = len(order) > 2 and comparison.adjust != "none"
        blocks += [
            Heading("Paired differences" if every else f"Paired differences from {order[0]}"),
            _pairs_table(pairs, adjusted=adjusted, both_named=every),
            *_rest(len(order) - 1 - len(rivals)),
            Paragraph(pairs[0]._in_words() if len(order) == 2 else _family_in_words(comparison)),
            Figure(
                partial(plot, against=order[0]),
                f"Paired differences from {order[0]}.",
                forest_height(len(shown) - 1),
            ),
        ]
    if pairs and comparison.ranking is not None:
        best = comparison.best._document() if whole else comparison.best._printed()
        blocks += [Heading(best.title), *best.blocks]
    if notes := _notes(comparison, pairs, whole=whole):
        blocks += [Heading("Notes"), Bullets(notes)]
    models = counted(len(order), "model" if like.n_train is None else "learner")
    data = like._data_in_words()
    if comparison.tasks:
        data = f"{counted(len(comparison.tasks), 'task')} and {counted(like.n, 'row')}"
    return Document(f"{comparison.metric}: {models} on {data}", blocks)


def _more(count: int) -> str:
    return f"And {count:,} more. Save the result to see them all."


def _rest(count: int) -> list[Paragraph]:
    return [Paragraph(_more(count))] if count else []


def _measured(comparison: Comparison) -> str:
    return f"macro-averaged {comparison.metric}" if comparison.tasks else comparison.metric


def _pairs_table(pairs: list[Pair], *, adjusted: bool, both_named: bool) -> Table:
    write = column_writer([(pair.point, pair.interval) for pair in pairs], digits=3)
    margin = pairs[0].margin
    headers = ["", "difference", interval_heading(pairs[0]), "p", *["adjusted p"] * adjusted]
    rows = []
    for pair in pairs:
        name = f"{pair.a} - {pair.b}" if both_named else pair.a
        row = [name, write(pair.point), bracketed(pair.interval, write)]
        row += [_p_text(pair.p_value), *[_p_text(pair.p_adjusted)] * adjusted]
        rows.append(row if margin is None else [*row, pair._margin_in_words()])
    numeric = (1, *range(3, len(headers)))
    if margin is not None:
        headers.append(f"margin of {plain_number(margin)}")
    return Table(headers, rows, numeric=numeric)


def _family_in_words(comparison: Comparison) -> str:
    pairs = comparison.pairs
    found = f"{sum(pair.significant for pair in pairs):,} of {counted(len(pairs), 'pair')} differ"
    if comparison.adjust == "none":
        return f"{found}, with no allowance for their number."
    return f"{found}, by {_ADJUSTMENTS[comparison.adjust]}. Each interval is for its pair alone."


def _notes(comparison: Comparison, pairs: list[Pair], *, whole: bool) -> list[str]:
    """The comparison's own notes, then its parts', each once with the parts that it is about."""
    own = [*comparison.notes, *[_ASK_DIRECTION] * (comparison.ranking is None and bool(pairs))]
    of_models = {name: each.notes for name, each in comparison.estimates.items()}
    of_pairs = {f"{pair.a} - {pair.b}": pair.notes for pair in pairs}
    others = [*_gathered(of_pairs, own), *_gathered(of_models, own)]
    of_tasks = {
        task: tuple(dict.fromkeys(note for each in estimates.values() for note in each.notes))
        for task, estimates in comparison.tasks.items()
    }
    others += _gathered(of_tasks, [*own, *(note for each in of_models.values() for note in each)])
    if not whole and len(others) > _NOTES_SHOWN:
        others[_NOTES_SHOWN:] = [_more(len(others) - _NOTES_SHOWN)]
    return [*own, *others]


def _gathered(notes: dict[str, tuple[str, ...]], known: list[str]) -> Iterator[str]:
    about: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            about.setdefault(note, []).append(name)
    # What holds for many comes before what holds for one.
    for note, names in sorted(about.items(), key=lambda entry: -len(entry[1])):
        rest = len(names) - _NAMES_IN_A_NOTE
        subject = ", ".join(names[:_NAMES_IN_A_NOTE]) + (f" and {rest:,} more" if rest > 0 else "")
        if note not in known:
            yield note if len(names) == len(notes) else f"{subject}: {note}"


def _draw(
    comparison: Comparison, ax: "Axes | None", against: str | None, shown: list[str] | None = None
) -> "Axes":
    """The forest plot of the estimates, or of the differences from one model."""
    names = [name for name in shown or _best_first(comparison) if name != against]
    level, measured = interval_heading(comparison.estimates[names[0]]), _measured(comparison)
    if against is None:
        estimates = [comparison.estimates[name] for name in names]
        points, intervals = [e.point for e in estimates], [e.interval for e in estimates]
        label, stressed = f"{measured}, with {level}", names
        if comparison.ranking is not None:
            stressed = list(comparison.best.contenders)
            label += "\n(grey: shown not to be the best)" * (not set(names) <= set(stressed))
    else:
        pairs = [comparison.pair(name, against) for name in names]
        points, intervals = [p.point for p in pairs], [p.interval for p in pairs]
        stressed = [pair.a for pair in pairs if pair.significant]
        label = f"{measured} minus that of {shortened(against)},\nwith {level}"
        label += "\n(grey: no difference shown)" * (len(stressed) < len(names))
    color = INK
    if comparison.independence.status == "leak":
        color, label = ALERT, f"{label}\nInvalid: the test rows leak"
    fresh = ax is None
    ax = forest(
        ax,
        names,
        points,
        intervals,
        xlabel=label,
        reference=None if against is None else 0,
        colors=[color if name in stressed else MUTED for name in names],
    )
    # The label is on several lines, which `forest` would join.
    ax.set_xlabel("\n".join(map(literal, label.split("\n"))))
    if against is not None and (margin := comparison.pairs[0].margin) is not None:
        left, right = ax.get_xlim()
        ax.axvspan(-margin, margin, color=MUTED, alpha=0.12, linewidth=0, label="margin")
        ax.set_xlim(min(left, -1.1 * margin), max(right, 1.1 * margin))
    if fresh and (figure := ax.figure.figure) is not None:
        figure.set_figheight(forest_height(len(names)) + 0.4)
    return with_fonts(ax)
