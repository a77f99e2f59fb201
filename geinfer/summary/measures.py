"""What a summary needs of a metric, whatever the estimates' origin, and the slices of its rows."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray, rows_by_code
from geinfer.data.binding import Bound
from geinfer.data.frames import Column
from geinfer.data.keys import MISSING, encode
from geinfer.data.observations import Observations
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.risk import equally_weighted
from geinfer.notes import in_words
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.records.results import Quantity, Slice
from geinfer.stats.intervals.inference import Inference, bears_on_recommended
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric

MOST_SLICES = 500
_MISSING = "(missing)"
_UNITS = {"iid": "row", "clustered": "group", "serial": "time", "crossed": "crossed unit"}
_NO_ROWS = np.empty(0, dtype=np.intp)

Parts: TypeAlias = dict[tuple[str, str], IntArray]
"""The positions of each slice's rows, by column and value."""


class Evidence(Protocol):
    """What one set of rows shows of one metric."""

    @property
    def bounds(self) -> tuple[float, float]:
        """The metric's range."""

    @property
    def units(self) -> tuple[int, str]:
        """How many units the uncertainty rests on, and what one is called."""

    def infer(self, options: Options) -> Inference:
        """The point, the recommended interval at the level and on the side asked, and the notes."""

    def pilot(self, options: Options) -> GEEstimate | None:
        """The estimate from which to plan for more rows; None if no plan can be made."""


class Estimable(Protocol):
    """Whatever a requirement can limit: a metric, its gap, or its difference from a baseline."""

    @property
    def options(self) -> Options: ...

    def on(self, subset: IntArray) -> Evidence:
        """The evidence of these rows. Raises `NotEstimableError` where the metric is undefined."""


class Sliceable(Estimable, Protocol):
    """Such a quantity, if it has a value in each slice."""

    @property
    def rows(self) -> Bound: ...

    def sliced_into(self, parts: Sequence[IntArray]) -> Self:
        """The measure for one column's slices. If each is one group, it is about that group."""


class Measure(Sliceable, Protocol):
    """One metric of whatever is being judged, such as a fixed model or a learner."""

    @property
    def metric(self) -> Metric: ...

    def estimate(self, audit: Audit) -> GEEstimate:
        """The record for all the rows."""


_Sliceable = TypeVar("_Sliceable", bound=Sliceable)
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_steps(work: Callable[[_Item], _Result], items: Collection[_Item]) -> list[_Result]:
    """The result for each item, while the summary's progress bar moves through its current step."""
    results = []
    with progress_bar("", len(items), show=False) as advance:
        for item in items:
            results.append(work(item))
            advance(1)
    return results


def counted_as_asked(data: Observations, options: Options) -> Observations:
    """The rows, weighted so that each group or stratum counts equally if the metrics' do."""
    units = {"rows": None, "groups": data.group, "strata": data.strata}[options.average_over]
    return data if units is None else equally_weighted(data, units)


def each_is_one_group(data: Observations, parts: Sequence[IntArray]) -> bool:
    """Whether there are several parts, and none of them holds rows of two groups."""
    groups = data.groups
    return len(groups) == 1 < len(parts) and not any(np.ptp(groups[0][rows]) for rows in parts)


def units_of(sample: Sample) -> tuple[int, str]:
    """`Evidence.units`, for a sample."""
    design = sample.design
    count = max(design.levels) if design.name == "crossed" else np.count_nonzero(sample.leverage)
    return int(count), _UNITS[design.name]


def quantity_of(measure: Estimable, subset: IntArray, options: Options) -> Quantity:
    """The point and the recommended interval on some of the rows, or why there is none."""
    try:
        return as_quantity(measure.on(subset).infer(options))
    except NotEstimableError as error:
        return Quantity(point=None, note=str(error))


def as_quantity(inference: Inference) -> Quantity:
    """Of the notes, only those that bear on the recommended interval are kept."""
    notes = in_words(filter(bears_on_recommended, inference.notes))
    return Quantity(
        point=inference.point, interval=inference.interval, note=" ".join(notes) or None
    )


@dataclass
class Slicer:
    """The `by` columns, by the names that the report gives them."""

    columns: Mapping[str, Column]
    notes: dict[str, None] = field(default_factory=dict)
    """Which variants of a value were taken as one slice, or kept apart."""
    _parts: dict[Bound, Parts] = field(default_factory=dict)

    def as_argument(self) -> tuple[str, ...] | Mapping[str, Column] | None:
        """The plainest `by` that gives these columns."""
        if all(isinstance(column, str) and column == name for name, column in self.columns.items()):
            return tuple(self.columns) or None
        return self.columns

    def parts(self, rows: Bound) -> Parts:
        """Each column slices all the rows by itself; columns are not crossed."""
        if rows not in self._parts:
            self._parts[rows] = {
                (name, value): positions
                for name, column in self.columns.items()
                for value, positions in self._split(name, rows.column(column), rows).items()
            }
        return self._parts[rows]

    def measures(self, measure: _Sliceable) -> dict[str, _Sliceable]:
        """The measure for the slices of each column."""
        parts = self.parts(measure.rows)
        return {
            name: measure.sliced_into([rows for (by, _), rows in parts.items() if by == name])
            for name in self.columns
        }

    def emptied(self, rows: Bound) -> Parts:
        """The slices that lost every row to ``missing="drop"``."""
        return {
            (name, value): _NO_ROWS
            for name, column in (self.columns.items() if rows.rows.dropped else ())
            for value in self._split(name, rows.before_dropping(column), rows)
            if (name, value) not in self.parts(rows) and value != _MISSING
        }

    def _split(self, name: str, column: "pd.Series[Any]", rows: Bound) -> dict[str, IntArray]:
        """Values are one slice where they would be one stratum."""
        codes, values = _distinct(name, column)
        if rows.rows.dropped:
            # A slice keeps its label, whichever of its rows were dropped.
            keys = encode(
                _distinct(name, rows.before_dropping(self.columns[name]))[1], values, kind="strata"
            )
        else:
            keys = encode(values, kind="strata")
        self.notes |= dict.fromkeys(f"In by={name!r}: {note}" for note in keys.notes)
        if len(set(keys.codes[-1]) - {MISSING}) > MOST_SLICES:
            raise InputError(
                f"by={name!r} has {len(values):,} different values, and a summary takes at most "
                f"{MOST_SLICES} slices of a column. Bin it first, as with pandas.qcut; or, if it "
                "says which rows belong together, pass it as group=."
            )
        labels = [
            _MISSING if code == MISSING else _label(keys.values[code]) for code in keys.codes[-1]
        ]
        return _rows_by_label(codes, values, labels)


def named_columns(by: Any, rows: Bound) -> dict[str, Column]:
    """`by` as a mapping, from a name, a list of names, an array, or a mapping or frame."""
    if by is None:
        return {}
    if isinstance(by, Mapping | pd.DataFrame):
        return {str(name): column for name, column in by.items()}
    if isinstance(by, str | int):
        return {str(by): by}
    if isinstance(by, list | tuple) and _are_names(by, rows):
        return {name: name for name in by}
    return {str(getattr(by, "name", None) or "slice"): by}


def _are_names(items: Sequence[Any], rows: Bound) -> bool:
    """Whether a list names columns, as opposed to holding a value for each row."""
    if not all(isinstance(item, str) for item in items):
        return False
    if len(set(items)) == len(items) != rows.rows.given:
        return True
    return set(items) <= set(rows.joined().columns)


def _distinct(name: str, column: "pd.Series[Any]") -> tuple[IntArray, "pd.Index[Any]"]:
    try:
        return pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"by={name!r} must hold one plain value in each row.") from error


def _rows_by_label(
    codes: IntArray, values: "pd.Index[Any]", names: list[str]
) -> dict[str, IntArray]:
    """In the values' own order, which for categories is not that of their names."""
    try:
        order = values.argsort()
    except TypeError:
        order = np.argsort([str(value) for value in values])
    labels = {int(code): names[code] for code in order} | {-1: _MISSING}
    places = {label: place for place, label in enumerate(dict.fromkeys(labels.values()))}
    place_of_row = np.array([places[labels[code]] for code in (*range(len(values)), -1)])[codes]
    parts = rows_by_code(place_of_row, len(places))
    return {label: part for label, part in zip(places, parts, strict=True) if len(part)}


def _label(value: object) -> str:
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and abs(float(value)) < 1e15
    ):
        return str(int(value))
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return value.date().isoformat()
    return unicodedata.normalize("NFC", str(value)).strip() or _MISSING


def simultaneous(options: Options, count: int) -> Options:
    """The options under which `count` intervals all hold at once, by Bonferroni's inequality."""
    return replace(options, confidence_level=1 - (1 - options.confidence_level) / max(count, 1))


def _n_events(data: Observations, rows: IntArray) -> int | None:
    if data.positive is None or data.y_true is None or data.labelled is not None:
        return None
    events = data.y_true[rows] == data.positive
    if data.follow_up is not None and data.horizon is not None:
        events &= data.follow_up[rows] <= data.horizon
    return int(events.sum())


def estimate_slices(measures: Mapping[str, Measure], slicer: Slicer) -> tuple[Slice, ...]:
    """Every measure on every slice of the first one's rows, however small."""
    first = next(iter(measures.values()))
    parts = slicer.parts(first.rows)
    options = simultaneous(first.options, len(parts))
    sliced = {name: slicer.measures(each) for name, each in measures.items()}

    def estimated(key: tuple[str, str]) -> Slice:
        by, value = key
        return Slice(
            by=by,
            value=value,
            n=len(parts[key]),
            n_events=_n_events(first.rows.observations, parts[key]),
            estimates={
                name: quantity_of(
                    sliced[name][by], slicer.parts(each.rows).get(key, _NO_ROWS), options
                )
                for name, each in measures.items()
            },
        )

    return tuple(in_steps(estimated, parts))
