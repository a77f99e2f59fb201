"""Dependence that nobody declared: losses alike within a column's values, or in row order."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from scipy.special import chdtr, chdtrc, ndtr

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot, run_starts
from geinfer.data.binding import Bound
from geinfer.data.frames import header_key
from geinfer.data.observations import Observations
from geinfer.data.roles import GROUP_ROLES
from geinfer.data.vectors import Vector, as_vector
from geinfer.estimators.risk import Undeclared, bind
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError, centred_within
from geinfer.stats.designs.crossed import lies_within
from geinfer.stats.designs.serial import Serial
from geinfer.stats.intervals.guarantees import GUARANTEES
from geinfer.stats.intervals.recommended import ON_REQUEST
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.statistic import Statistic

NOT_SEARCHED = (
    "Partitioned rows are taken as independent, and were not searched for dependence. If they come "
    "in groups or in time order, the intervals are too narrow: give group=, or independent=True if "
    "they don't."
)

_FALSE_ALARMS = 0.00135
"""Three standard errors: the chance allowed for the columns together, and again for the order."""
_FEWEST_ROWS = 30
_FEWEST_LEVELS = 10
_ROWS_PER_LEVEL = 1.5
_TOO_EVEN = 0.001
_MOST_COLUMNS = 2
_GLANCE = 200
_UNIT = (
    "(subject|patient|participant|person|user|customer|client|student|speaker|author|household"
    "|device|session|question|query|problem|prompt|passage|item|doc|document|series|cluster|group)"
)
_ID_NAME = re.compile(
    rf"(.*[\W_])?(id|ids|[pu]id|[gu]uid|idx)([\W_]?\d+)?|id[\W_].*|{_UNIT}\W*_?(id|no|num|number)?"
)
_CLOCK_NAME = re.compile(r"(.*[\W_])?(t|ts|(date)?time(stamp)?|date|year|month|week|day|period)")
_COUNTER_NAME = re.compile(r"unnamed.*|row.*|index|order|step|epoch|batch|fold|split")
_RUN_NAME = re.compile(r"(.*_)?(seed|run)s?(_?id)?")
_FULL_GRID = 0.75
"""The least share of the items by runs that has rows. Runs nested in items fill half at most."""
_DATE = re.compile(r"\d{4}-\d\d|\d\d?[/.]\d\d?[/.]\d\d")


class Runs(NamedTuple):
    """A column of seeds or runs, and the items that each of them was scored on."""

    column: str
    codes: IntArray
    item_column: str | None
    """None where the items are the declared groups."""
    items: IntArray


@dataclass(frozen=True, kw_only=True)
class _UndeclaredRuns(Undeclared):
    """Too few to test, so they count whatever the losses show."""

    def __str__(self) -> str:
        done = "The recommended interval and any verdict allow for how runs differ"
        if not self.allowed_for:
            done = "The guarantee of this interval_method doesn't allow for how runs differ"
        return (
            f"The items were each scored in the {self.units:,} runs of {self.source}. {done}. "
            "Declare them with group=[item, run] (--group twice). If they are only samples of one "
            "fixed model, give group=item and independent=True."
        )


def names_runs(label: Hashable) -> bool:
    """Whether a column of this name tells training runs apart."""
    return bool(_RUN_NAME.fullmatch(header_key(label)))


def find_runs(data: Observations, options: Options) -> Runs | None:
    """Runs that no role declares: a column so named, whose values all have the same items."""
    declared = len(data.groups) > 1 or data.time is not None or data.question is not None
    if options.independent or declared or data.undeclared or data.others is None:
        return None
    named = {name: read for name, read in data.others.readers.items() if names_runs(name)}
    for name, cells in replace(data.others, readers=named):
        if (runs := _codes(cells)) is None or not runs.any():
            continue
        units = _candidates(data) if data.group is None else [(None, data.group)]
        if crossed := [(column, items) for column, items in units if _are_crossed(items, runs)]:
            return Runs(name, runs, *max(crossed, key=lambda each: each[1].max()))
    return None


def _are_crossed(items: IntArray, runs: IntArray) -> bool:
    """Whether each run has about the same rows of each item."""
    count = int(runs.max()) + 1
    cells, sizes = np.unique(items.astype(np.int64) * count + runs, return_counts=True)
    fullest = np.maximum.reduceat(sizes, np.flatnonzero(run_starts([cells // count])))
    return bool(items.any()) and len(runs) >= _FULL_GRID * count * int(fullest.sum())


def with_dependence(metric: Metric, rows: Bound, options: Options) -> Bound:
    """The rows, with a design that allows for any dependence that this metric shows in them."""
    data = rows.observations
    if not (_is_searched(data, options) or find_runs(data, options)):
        return rows
    found = find_dependence([bind(metric, data, options.average_over)], data, options)
    return replace(rows, observations=replace(data, **found)) if found else rows


def find_dependence(
    statistics: Sequence[Statistic], data: Observations, options: Options
) -> dict[str, Any]:
    """The fields of `data` to replace, so that its design allows for what these statistics show."""
    if runs := find_runs(data, options):
        return _allowing_for(*_crossed_with(runs), options)
    if not _is_searched(data, options):
        return {}
    traces = [centred_within(data.strata, each.trace()) for each in statistics]
    traces = [trace for trace in traces if 0 < np.abs(trace).sum() < np.inf]
    if not traces:
        return {}
    scores = [centred_within(data.strata, _squashed(trace)) for trace in traces]
    if data.labelled is not None:  # These rows count for more, and are often kept together.
        kinds = np.unique(data.labelled, return_inverse=True)[1]
        scores = [centred_within(kinds, score) for score in scores]
    columns = _grouping_columns(scores, data)
    fields: dict[str, Any] = {}
    facts: dict[str, Undeclared] = {}
    turns: IntArray = np.arange(data.n)
    for role, (name, codes) in zip(GROUP_ROLES, columns, strict=False):
        fields[role], facts[role] = codes, Undeclared(column=name, units=int(codes.max()) + 1)
        if (np.diff(codes) >= 0).all():
            turns = codes  # The groups follow each other, as days do, and may be a series.
        else:
            scores = [centred_within(codes, score) for score in scores]
    chance = _FALSE_ALARMS / len(scores)
    serial = any(
        _order_p_value(score, turns) < chance and _order_matters(trace, Serial(turns, data.strata))
        for trace, score in zip(traces, scores, strict=True)
    )
    if serial and not _merely_sorted(traces, data):
        fields["time"], facts["time"] = turns, Undeclared(column=None, units=int(turns[-1]) + 1)
    return _allowing_for(fields, facts, options)


def _crossed_with(runs: Runs) -> tuple[dict[str, Any], dict[str, Undeclared]]:
    first, second = GROUP_ROLES[:2]
    fields: dict[str, Any] = {}
    facts: dict[str, Undeclared] = {}
    if runs.item_column is not None:
        fields[first] = runs.items
        facts[first] = Undeclared(column=runs.item_column, units=int(runs.items.max()) + 1)
    fields[second] = runs.codes
    facts[second] = _UndeclaredRuns(column=runs.column, units=int(runs.codes.max()) + 1)
    return fields, facts


def _allowing_for(
    fields: dict[str, Any], facts: dict[str, Undeclared], options: Options
) -> dict[str, Any]:
    if ON_REQUEST.get(options.interval_method) in GUARANTEES:
        fields, facts = {}, {role: replace(each, allowed_for=False) for role, each in facts.items()}
    return fields | {"undeclared": facts} if facts else {}


def _is_searched(data: Observations, options: Options) -> bool:
    """Rows are searched once, and only if nothing is said of how they depend on each other."""
    known = options.independent or data.groups or data.time is not None or data.undeclared
    return not known and data.n >= _FEWEST_ROWS


def _squashed(trace: FloatArray) -> FloatArray:
    """The same order on a bounded scale, so that a few large losses don't decide a test."""
    sizes = np.abs(trace)
    squashed: FloatArray = trace / (sizes + sizes.mean())
    return squashed - float(squashed.mean())


def _grouping_columns(scores: list[FloatArray], data: Observations) -> list[tuple[str, IntArray]]:
    """The columns that could name units and within which the scores correlate, clearest first."""
    tested = [
        (*min(_group_p_value(score, codes) for score in scores), name, codes)
        for name, codes in _candidates(data)
    ]
    found: list[tuple[str, IntArray]] = []
    for p_value, _, name, codes in sorted(tested, key=lambda each: each[:2]):
        if p_value * len(tested) * len(scores) >= _FALSE_ALARMS or len(found) == _MOST_COLUMNS:
            break
        if not any(lies_within(codes, kept) for _, kept in found):
            found = [each for each in found if not lies_within(each[1], codes)] + [(name, codes)]
    return found


def _candidates(data: Observations) -> Iterator[tuple[str, IntArray]]:
    """Columns that repeat, and are named like an id or repeat more evenly than sampling would."""
    for name, cells in data.others or ():
        named = _is_named(_ID_NAME, name)
        if not (named or _may_repeat_evenly(cells)) or (codes := _codes(cells)) is None:
            continue
        counts = np.bincount(codes)
        if not _FEWEST_LEVELS <= len(counts) <= data.n / _ROWS_PER_LEVEL:
            continue
        even = chdtr(len(counts) - 1, len(counts) * counts.var() / counts.mean()) < _TOO_EVEN
        # Classes are often balanced by design, and the rows of a class are still independent.
        of_classes = data.classes is not None and _are_alike(codes, np.asarray(data.y_true))
        if (named or even) and not of_classes:
            yield name, codes


def _may_repeat_evenly(cells: Vector) -> bool:
    """A glance that spares counting most columns of a wide frame."""
    if cells.dtype.kind == "b":
        return False
    if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "iuf":
        return True
    glance = cells[:_GLANCE]
    whole = cells.dtype.kind != "f" or bool((glance == glance.round()).any())
    return whole and 1 < int(np.count_nonzero(cells == cells[0])) <= 2 * len(cells) / _FEWEST_LEVELS


def _codes(cells: Vector) -> IntArray | None:
    """A missing cell is a unit of its own. None where the cells are lists or the like."""
    try:
        codes: IntArray = pd.factorize(cast(AnyArray, cells))[0]
    except (TypeError, NotImplementedError):
        return None
    missing = codes < 0
    return np.where(missing, codes.max() + np.cumsum(missing), codes)


def _are_alike(first: IntArray, second: IntArray) -> bool:
    return lies_within(first, second) and lies_within(second, first)


def _is_named(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(header_key(re.sub("(?<=[a-z])(?=[A-Z])", "_", name))))


def _group_p_value(score: FloatArray, codes: IntArray) -> tuple[float, float]:
    """Of the products of pairs within groups, over their own spread; then minus that ratio."""
    squared = score * score
    sums, squares, fourths = (np.bincount(codes, each) for each in (score, squared, squared**2))
    spread = math.sqrt(max(2 * float((squares**2 - fourths).sum()), 0))
    ratio = float((sums**2 - squares).sum()) / spread if spread else 0.0
    df = len(sums) - 1
    return float(chdtrc(df, max(df + ratio * math.sqrt(2 * df), 0))), -ratio


def _order_p_value(score: FloatArray, turns: IntArray) -> float:
    """Of the products of neighbouring rows or groups, over their own spread."""
    totals = np.bincount(turns, score)
    products = totals[1:] * totals[:-1]
    spread = math.sqrt(dot(products, products))
    return float(ndtr(-products.sum() / spread)) if spread else 1.0


def _order_matters(trace: FloatArray, design: Serial) -> bool:
    """A pattern that repeats makes neighbours alike, and yet the mean no less certain."""
    totals = design.totals(trace)
    try:
        spread = design.spread(totals, design.totals(np.ones(len(trace))))
    except NoIntervalError:
        return False
    return spread.robust_variance > dot(totals, totals)


def _merely_sorted(traces: list[FloatArray], data: Observations) -> bool:
    """Whether the rows are in the order of a loss, label, prediction, weight or feature.

    A column that counts rows explains nothing, and one that tells the time is the very case.
    """
    in_order = [(name, cells) for name, cells in data.others or () if _is_sorted(cells)]
    if any(_is_clock(*column) for column in in_order):
        return False
    if not all(_is_counter(*column) for column in in_order):
        return True
    outcomes = (data.y_true, data.y_pred, data.y_prob, data.y_score, data.weight)
    columns = [c for each in outcomes if each is not None for c in each.reshape(data.n, -1).T]
    return any(map(_is_sorted, (*columns, *traces))) or _come_in_blocks([*columns, *traces])


def _is_clock(name: str, cells: Vector) -> bool:
    dates = cells.dtype.kind in "mM" or _DATE.match(str(cells[0]))
    return bool(dates) or _is_named(_CLOCK_NAME, name)


def _is_counter(name: str, cells: Vector) -> bool:
    if _is_named(_ID_NAME, name) or _is_named(_COUNTER_NAME, name):
        return True
    return cells.dtype.kind != "f" and pd.Series(cells, copy=False).is_unique


def _is_sorted(cells: Vector) -> bool:
    """Whether the values only rise or only fall, or each come in a single block."""
    series = pd.Series(cells, copy=False).dropna()
    if len(series) <= len(cells) / 2 or (codes := _codes(as_vector(series, "cells"))) is None:
        return False
    monotonic = series.is_monotonic_increasing != series.is_monotonic_decreasing
    return monotonic or _come_in_blocks([codes])


def _come_in_blocks(columns: list[AnyArray]) -> bool:
    """Whether equal rows are always together, and are not simply all different or all the same."""
    starts = run_starts(columns)
    if not 1 < starts.sum() <= len(starts) / 2:
        return False
    return not pd.DataFrame(dict(enumerate(each[starts] for each in columns))).duplicated().any()
