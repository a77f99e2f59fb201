"""The table of a comparison's models, with a column for each task if it has tasks."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from geinfer.errors import InputError
from geinfer.records.audit import Audit, verdict_line
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval, bracketed, interval_heading, rounder_for
from geinfer.records.render.document import Table
from geinfer.records.render.markup import Bold
from geinfer.wording import counted, percent

# What a page of LaTeX holds, which is less than a terminal does.
_LETTERS_PER_LINE = 84
_GAP = 3


def column_writer(
    rows: Sequence[tuple[float, Interval | None]], digits: int
) -> Callable[[float], str]:
    """Of the rows' own formatters the middle one, so that a column has one number of decimals."""
    writers = [rounder_for(point, interval, digits) for point, interval in rows]
    return sorted(writers, key=lambda write: len(write(1 / 3)))[len(writers) // 2]


class _Column(NamedTuple):
    header: str
    cells: list[str]
    numeric: bool = False

    @property
    def width(self) -> int:
        return max(map(len, [self.header, *self.cells])) + _GAP


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    """A row for each of `estimates`, in their order."""

    estimates: Mapping[str, GEEstimate]
    ranks: Mapping[str, tuple[int, int]]
    tasks: Mapping[str, Mapping[str, GEEstimate]]
    averaged: Sequence[str]
    bold: Collection[str]
    in_percent: bool
    digits: int

    def table(self) -> Table:
        """Every column, side by side."""
        return _table([*self._main, *self._by_task])

    def tables(self) -> list[Table]:
        """The columns in as many tables as it takes to fit a page, each with the names."""
        parts = [list(self._main)]
        for column in self._by_task:
            if sum(each.width for each in (*parts[-1], column)) > _LETTERS_PER_LINE:
                parts.append(self._main[:1])
            parts[-1].append(column)
        return list(map(_table, parts))

    def on_tasks(self) -> str:
        """What the average is of, and what the brackets hold."""
        apart = ", ".join(task for task in self.tasks if task not in self.averaged)
        return (
            f"The average counts {counted(len(self.averaged), 'task')} equally"
            + (f", and leaves out {apart}" if apart else "")
            + (". The ranks and pairs are by the average" if self.ranks else "")
            + f". Each task has its own {interval_heading(self._like)}."
        )

    def note(self, audit: Audit) -> str:
        """What a reader needs who sees only the table."""
        sentences = [self.on_tasks() if self.tasks else f"On {self._like._data_in_words()}."]
        if self.in_percent and self.tasks:
            sentences.append("Shares are in percent.")
        if self.bold:
            sentences.append(
                "Bold marks the models that can't be told from the best, by paired tests with "
                f"Holm's correction at the {percent(1 - self._like.confidence_level)} level."
            )
        if audit.status in ("leak", "suspect"):
            sentences.append(verdict_line(audit).text)
        return " ".join(sentences)

    @property
    def _like(self) -> GEEstimate:
        return next(iter(self.estimates.values()))

    @cached_property
    def _main(self) -> list[_Column]:
        if self.in_percent and not _are_shares(self.estimates):
            raise InputError(
                f"percent=True (--percent) is for shares, and this {self._like.metric} is "
                f"{self._like.point:g}. Leave it out."
            )
        points, intervals = self._written(self.estimates)
        header = ("average" if self.tasks else self._like.metric) + " (%)" * self.in_percent
        columns = [
            _Column("", self._marked(list(self.estimates))),
            _Column(header, self._marked(points), numeric=True),
            _Column(interval_heading(self._like), intervals),
        ]
        if self.ranks:
            ends = (self.ranks[name] for name in self.estimates)
            ranks = [str(low) if low == high else f"{low} to {high}" for low, high in ends]
            columns.append(_Column("plausible ranks", ranks))
        return columns

    @cached_property
    def _by_task(self) -> list[_Column]:
        metrics = {task: next(iter(own.values())).metric for task, own in self.tasks.items()}
        columns, alike = [], len(set(metrics.values())) == 1
        for task, estimates in self.tasks.items():
            header = task if alike else f"{task} ({metrics[task]})"
            cells = [
                f"{point} {interval}"
                for point, interval in zip(*self._written(estimates), strict=True)
            ]
            columns.append(_Column(header, cells, numeric=True))
        return columns

    def _written(self, estimates: Mapping[str, GEEstimate]) -> tuple[list[str], list[str]]:
        """Each model's point, and its interval."""
        scale = 100 if self.in_percent and _are_shares(estimates) else 1
        rows = []
        for each in (estimates[name] for name in self.estimates):
            ends = each.interval
            ends = ends and replace(ends, low=ends.low * scale, high=ends.high * scale)
            rows.append((each.point * scale, ends))
        write = column_writer(rows, self.digits)
        return [write(point) for point, _ in rows], [bracketed(ends, write) for _, ends in rows]

    def _marked(self, cells: list[str]) -> list[str]:
        pairs = zip(self.estimates, cells, strict=True)
        return [Bold(cell) if name in self.bold else cell for name, cell in pairs]


def _are_shares(estimates: Mapping[str, GEEstimate]) -> bool:
    return all(
        abs(each.point) <= 1 and not 1 < each.bounds[1] < math.inf for each in estimates.values()
    )


def _table(columns: Sequence[_Column]) -> Table:
    return Table(
        [column.header for column in columns],
        list(zip(*(column.cells for column in columns), strict=True)),
        numeric=[position for position, column in enumerate(columns) if column.numeric],
    )
