"""Bringing every model to the same rows, in the same order."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, IntArray
from geinfer.data.binding import Bound
from geinfer.data.joining import differing_rows
from geinfer.data.keys import encode, encode_times
from geinfer.data.observations import Observations, present
from geinfer.data.roles import DESIGN_ROLES
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.options import Missing
from geinfer.records.estimate import RowCounts
from geinfer.wording import counted

_MOST_PROBLEMS = 10
# What every model's observations hold on one scale. The other roles are codes of each model's own.
_AS_HELD = ("weight", "follow_up", "task")


@dataclass(frozen=True)
class SameRows:
    """Each model's observations, row for row."""

    bound: Mapping[str, Bound]
    """Each model on its own rows."""
    data: Mapping[str, Observations]
    source_rows: Mapping[str, IntArray]
    """Where each row stands among the model's own bound rows; -1 where it has none."""
    counts: Mapping[str, RowCounts]
    notes: tuple[str, ...]

    def real(self, name: str) -> BoolArray:
        """A model's rows, less the spare ones that only keep it in step with the others."""
        unscored = self.data[name].unscored
        real: BoolArray = (self.source_rows[name] >= 0) | (unscored is not None and unscored)
        return real

    def own(self, name: str) -> Observations:
        """A model's observations in its `real` rows."""
        real = self.real(name)
        return self.data[name] if real.all() else self.data[name].take(real)


@dataclass(frozen=True)
class Matched:
    """Every row that any model has, and each model's own row for it, or -1."""

    rows: Mapping[str, IntArray]
    names: AnyArray
    noun: str
    notes: tuple[str, ...] = ()
    unit: str = "row"

    def examples(self, marked: BoolArray) -> str:
        return f"{counted(int(marked.sum()), self.unit)} ({self.noun} {listed(self.names[marked])})"


def same_rows(
    models: Mapping[str, Bound], missing: Missing, *, one_frame: bool = False
) -> SameRows:
    """Match the models' rows by id, or else by position, as for columns of `one_frame`.

    Raises `InputError` where they differ and `missing` doesn't say what to do, or where two models
    give one row different labels, weights, groups, strata or times.
    """
    matched = _match(models, one_frame)
    kept, notes = kept_rows(matched, missing)
    whole = one_frame and all((rows >= 0).all() for rows in matched.rows.values())
    design = {} if whole else agreed_design(models, matched, kept)

    data, counts = {}, {}
    source_rows = {name: rows[kept] for name, rows in matched.rows.items()}
    given = max(len(kept), *(bound.rows.given for bound in models.values()))
    for name, rows in source_rows.items():
        own = models[name].observations
        if not np.array_equal(rows, np.arange(own.n)):
            own = own.take(np.maximum(rows, 0))
        if (rows < 0).any():
            own = replace(own, unscored=(rows < 0) | (own.unscored is not None and own.unscored))
        data[name] = replace(own, **design)
        worst = 0 if own.unscored is None else int(own.unscored.sum())
        counts[name] = replace(
            models[name].rows,
            given=given,
            scored=own.n - worst,
            dropped=given - own.n,
            counted_as_worst=worst,
        )
    return SameRows(models, data, source_rows, counts, notes)


def kept_rows(matched: Matched, missing: Missing) -> tuple[BoolArray, tuple[str, ...]]:
    """The rows to compare on, and notes on those that some model lacks."""
    has = np.array([rows >= 0 for rows in matched.rows.values()])
    if missing == "raise" and not has.all():
        raise InputError(*list(_absences(matched))[:_MOST_PROBLEMS])
    kept = np.asarray(has.any(axis=0) if missing == "worst" else has.all(axis=0))
    if not kept.any():
        raise InputError("No row was scored by every model, so there is nothing to compare.")
    return kept, (*matched.notes, *_notes_on_missing(matched, kept, missing))


def _match(models: Mapping[str, Bound], one_frame: bool) -> Matched:
    ids = [bound.role_values("id") for bound in models.values()]
    notes: tuple[str, ...] = ()
    if not one_frame and all(each is not None for each in ids):
        keys = encode(*ids, ordered=False)
        codes, names, noun, notes = list(keys.codes), keys.values, "id", keys.notes
    else:
        _require_equal_lengths(models)
        codes = [each.joined_positions.searchsorted(each.positions) for each in models.values()]
        names, noun = next(iter(models.values())).joined_positions, "counting from 0, row"
        if any(each is not None for each in ids) and not one_frame:
            notes = ("Not every model has an id, so their rows were paired by position.",)
    # The first model's order is kept, since it may be the order in time.
    order = pd.unique(np.concatenate(codes))
    rows = {}
    for name, own in zip(models, codes, strict=True):
        row_of = np.full(len(names), -1)
        row_of[own] = np.arange(len(own))
        rows[name] = row_of[order]
    return Matched(rows, names[order], noun, notes)


def _require_equal_lengths(models: Mapping[str, Bound]) -> None:
    lengths = {bound.rows.given: name for name, bound in reversed(list(models.items()))}
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {counted(n, 'row')}" for n, name in lengths.items())
        raise InputError(
            f"The models were scored on different rows: {sizes}. Without an id in each, rows pair "
            "by position, so the lengths must be equal. Name the id column with id=; for several "
            "samples a question, give id=[question, sample]."
        )


def _absences(matched: Matched) -> Iterator[str]:
    for name, rows in matched.rows.items():
        if (rows < 0).any():
            yield (
                f"{name!r} lacks {matched.examples(rows < 0)} that other models were scored on. "
                'Supply them, or pass missing="drop" to compare on the rows that all share, or '
                'missing="worst".'
            )


def _notes_on_missing(matched: Matched, kept: BoolArray, missing: Missing) -> Iterator[str]:
    lacking = [name for name, rows in matched.rows.items() if (rows < 0).any()]
    if lacking and missing == "worst":
        yield f"The rows that only other models have count as the worst for {listed(lacking)}."
    elif lacking:
        yield (
            f"This is a complete-case comparison: {matched.examples(~kept)} were left out for "
            f"every model, since {listed(lacking)} lacked some. It is biased if those rows differ "
            "from the rest."
        )


def agreed_design(models: Mapping[str, Bound], matched: Matched, kept: BoolArray) -> dict[str, Any]:
    """The design's arrays for the kept rows, once the models are seen to describe them alike."""
    design = {}
    for role in ("y_true", "follow_up", *DESIGN_ROLES, "task"):
        having = [name for name in models if getattr(models[name].observations, role) is not None]
        if not having:
            continue
        if len(having) < len(models):
            raise InputError(
                f"The data has a {role} for {listed(having)}, but not for the other models. Give "
                "it for every model, or for none."
            )
        merged = _merged(role, _comparable(role, list(models.values())), matched)[kept]
        if role != "y_true":
            design[role] = merged if role in _AS_HELD else np.unique(merged, return_inverse=True)[1]
    return design


def _comparable(role: str, models: list[Bound]) -> list[AnyArray]:
    """Each model's values of a role, on one scale."""
    observed = [bound.observations for bound in models]
    if role == "y_true":
        given = [present(it.y_true if it.given_true is None else it.given_true) for it in observed]
        if any(c.dtype == object and not all(isinstance(x, Hashable) for x in c) for c in given):
            return [np.array(list(map(_as_written, cells)), dtype=object) for cells in given]
    if role in _AS_HELD or (role == "y_true" and observed[0].classes is None):
        return [getattr(data, role) for data in observed]
    written = [bound.role_values(role) for bound in models]
    if role == "time":
        return list(encode_times(*written).codes)
    return list(encode(*written, kind="classes" if role == "y_true" else "groups").codes)


def _as_written(label: object) -> str:
    """A label that lists references, spans or tags, as text that is equal where they are."""
    if isinstance(label, set):
        return repr(sorted(label, key=repr))
    return repr(label.tolist() if isinstance(label, np.ndarray) else label)


def _merged(role: str, columns: list[AnyArray], matched: Matched) -> AnyArray:
    """Each row's value in the first model that has the row. The later ones must agree."""
    merged = np.zeros(len(matched.names), dtype=columns[0].dtype)
    known = np.zeros(len(merged), dtype=np.bool_)
    for (name, rows), column in zip(matched.rows.items(), columns, strict=True):
        own, present = column[rows], rows >= 0
        if (differs := known & present & differing_rows(own, merged)).any():
            raise InputError(
                f"{name!r} has a different {role} from the models before it on "
                f"{matched.examples(differs)}, so these are not the same test rows. Match the "
                "rows with id=, or give the labels once, as a frame of their own."
            )
        merged = np.where(present & ~known, own, merged)
        known |= present
    return merged
