"""Estimating from a table of out-of-fold results that was made elsewhere."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.align import align
from geinfer.data.aligned import Aligned
from geinfer.data.columns import find_column, match_column
from geinfer.data.inputs import gather
from geinfer.data.keys import encode
from geinfer.data.layouts.base import Layout
from geinfer.data.layouts.splits import fold_codes, names_parts, needs_ids, seems_repeated
from geinfer.data.observations import Need
from geinfer.data.pandera_checks import failures
from geinfer.data.roles import Roles, is_name
from geinfer.data.sources import Column, Data, as_frame, path_of
from geinfer.data.vectors import Vector, absent, as_numbers, as_vector, listed, shown
from geinfer.errors import InputError
from geinfer.estimators.independence import report_leak
from geinfer.learners.methods.base import LearnerEstimator
from geinfer.learners.methods.choice import METHODS
from geinfer.learners.plans import NO_TAG
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.schema import RULES, TAGS
from geinfer.learners.straddling import audit_results
from geinfer.options import Missing, check_count
from geinfer.records.estimate import GEEstimate
from geinfer.wording import counted


def estimate_from_table(
    estimator: LearnerEstimator, table: Data, roles: Any, split: Column | None, n: int | None
) -> GEEstimate:
    """Read the table, check that its splits suit the method, and score it."""
    metric, timed = estimator.resolved_metric, roles.get("time") is not None
    estimator.require_suits(metric, timed=timed)
    required = [*(estimator.table_columns or ()), *estimator.table_tags]
    if roles.get("group") is not None and not (estimator.tests_every_row or estimator.is_test_set):
        required.append("id")
    results, aligned = _read(
        table,
        roles,
        split=split,
        required=required,
        all_tested=estimator.tests_every_row and not timed,
        n=n,
        need=metric.need,
        missing=estimator.missing,
    )
    _require_method(estimator, results)
    audit = audit_results(results)
    record = estimator.score(
        Fits(
            results=results,
            audit=audit,
            rows=aligned.rows,
            columns=aligned.columns,
            notes=aligned.notes,
        )
    )
    report_leak(audit, estimator.on_leak)
    return record


def _require_method(estimator: LearnerEstimator, results: OutOfFold) -> None:
    for name, other in METHODS.items():
        for column in () if name == estimator.method else other.table_tags[:1]:
            if np.any(results.tags.get(column, NO_TAG) != NO_TAG):
                raise InputError(
                    f"The table has values in {column}, so its splits are those of {name}, not of "
                    f"{estimator.method}. Use method={name!r}, or keep only the rows where it is "
                    "empty."
                )
    for role in () if estimator.is_test_set else ("weight", "strata"):
        if getattr(results.data, role) is not None:
            raise InputError(
                f"{estimator.method} has no interval that allows for {role}. Leave it out, or use "
                "method='holdout' on one split."
            )
    estimator.require_splits(results)


def _read(
    table: Data,
    roles: Roles,
    *,
    split: Column | None,
    required: Sequence[str],
    all_tested: bool,
    n: int | None,
    need: Need,
    missing: Missing,
) -> tuple[OutOfFold, Aligned]:
    """Validate the table, and put its rows in order of part.

    `required` names the columns that the method needs; `all_tested` is whether it tests every row.
    """
    if missing == "drop":
        raise InputError(
            "missing='drop' would hide the fits that failed, and change the splits. Refit them, "
            "remove the unlabelled rows from the data, or use missing='worst'."
        )
    if n is not None:
        check_count("n", n, 2)
    whole = as_frame(table, "the table")
    name = path_of(whole) or "the table"
    # An id recurs in every split that tests it, so it can't be the id that aligning reads.
    numbered: Roles = roles | {"id": np.arange(len(whole))}
    inputs = gather(whole, None, numbered, need)
    frame = inputs.predictions.frame
    if frame is None:
        raise InputError(f"{name} needs named columns, such as split, id and value.")
    given = {"split": _split(frame, split, inputs.layout), "id": roles.get("id")}
    if given["id"] is None:
        given["id"] = inputs.layout.roles.get("id")
    found = {
        role: _column(frame, role, given.get(role), required, name) for role in (*RULES, *TAGS)
    }
    if given["id"] is None and inputs.predictions.find("id") in inputs.layout.fold_columns:
        found["id"] = None
    aligned = align(whole, None, numbered, need=need, missing=missing)
    cells = {role: each[aligned.positions] for role, each in found.items() if each is not None}
    _validate(cells, aligned.positions, name)

    entries = aligned.observations.n
    codes = {role: _codes(cells[role]) for role in cells if role != "n_train"}
    part = _combined([codes[role] for role in (*TAGS, "split") if role in codes], entries)
    order = np.argsort(part, kind="stable")
    sizes = np.bincount(part)
    firsts = order[np.cumsum(sizes) - sizes]
    row = codes.get("id", np.arange(entries))
    if "id" not in codes and all_tested:
        folds = inputs.layout.folds
        named = bool(folds and folds.repeated) or codes.get("repeat", row[:1]).max() > 0
        _require_one_round(part, aligned.observations.y_true, n, name, repeats_named=named)
    if (
        sizes.max() == 1 < len(sizes)
        and not (all_tested and "id" in codes)
        and aligned.observations.time is None
    ):
        raise InputError(
            f"{name} has one row for each split, as cross_val_score gives, and that hides how the "
            "test rows vary. Give a row for each test prediction, or pass the learner to "
            "estimate_learner. For leave-one-out, add a column id and use method='cv'."
        )
    _require_each_id_once(part, row, cells, aligned.positions, name)
    n_train = _training_sizes(cells, part, firsts, name)
    data = aligned.observations.take(order)
    if n_train is None and data.time is not None:
        raise InputError(f"With time=, {name} needs a column n_train, since the fits grow.")
    if n_train is None and n is None and not all_tested:
        n, note = _highest_row(given["id"], cells, sizes, name)
        aligned = replace(aligned, notes=(*aligned.notes, note))
    n = _data_size(
        n, n_train, sizes, int(row.max()) + 1 if "id" in codes or all_tested else 0, name
    )
    if "id" not in codes and all_tested and n_train is not None and n > (n_train + sizes).max():
        raise InputError(f"{name} has more rows than one set of folds, so it needs a column id.")
    if data.group is not None:
        _require_one_group_each(row[order], data.group, name)
    units = data.time if data.group is None else data.group
    fit = _combined([codes[r] for r in ("repeat", "pair", "half", "split") if r in codes], entries)
    results = OutOfFold(
        data=data,
        row=row[order],
        sizes=sizes,
        n_train=n - sizes if n_train is None else n_train,
        tags={"repeat": np.zeros_like(sizes)} | {t: codes[t][firsts] for t in TAGS if t in codes},
        n=n,
        n_units=n if units is None else int(units.max()) + 1,
        n_fits=int(fit.max()) + 1 if "split" in codes else len(sizes),
    )
    return results, aligned


def _split(frame: pd.DataFrame, split: Column | None, layout: Layout) -> Column | None:
    """A fit may take several columns to name, as a repeat and a fold do."""
    columns = [] if layout.folds is None else [c for c in layout.folds.columns if c not in TAGS]
    if split is None:
        named = match_column(frame.columns, "split", "the table")
        if not columns or (
            named not in (None, *columns) and not names_parts(frame[named].unique())
        ):
            return None
    elif (
        not isinstance(split, str) or match_column(frame.columns, split, "the table") not in columns
    ):
        return split
    if len(columns) == 1:
        return as_vector(frame[columns[0]], "split")
    codes = fold_codes([as_vector(frame[label], "split") for label in columns])
    return np.where(frame[columns].isna().any(axis=1), np.nan, codes)


def _require_one_round(
    part: IntArray, y_true: Vector | None, n: int | None, name: str, *, repeats_named: bool
) -> None:
    """Without ids every entry counts as another row, which `n` may confirm or deny."""
    repeated = seems_repeated(fold_codes([part]), y_true) if n is None else n < len(part)
    if repeats_named or repeated:
        raise InputError(needs_ids(name))


def _highest_row(
    ids: object, cells: dict[str, Vector], sizes: IntArray, name: str
) -> tuple[int, str]:
    """tidymodels numbers the data's rows, so several splits all but reach the last."""
    if not isinstance(ids, str) or ids != ".row" or len(sizes) < 2:
        raise InputError(f"Give {name} a column n_train, or give n, the rows in the data set.")
    n = int(as_numbers(cells["id"]).max())
    return n, f"The data set was taken to have {n:,} rows, the highest .row. If not, give n= (--n)."


def _column(
    frame: pd.DataFrame, role: str, given: Any, required: Sequence[str], name: str
) -> Vector | None:
    if given is not None and not is_name(given):
        if len(values := as_vector(given, role)) != len(frame):
            raise InputError(f"{role} has {len(values):,} values for the {len(frame):,} rows.")
        return values
    label: Hashable | None
    if given is not None or role in required:
        label = find_column(frame, role if given is None else given, name)
    else:
        label = match_column(frame.columns, role, name)
    return None if label is None else as_vector(frame[label], role)


def _validate(cells: dict[str, Vector], positions: IntArray, name: str) -> None:
    ruled = {role: cells[role] for role in RULES if role in cells}
    failed = failures(ruled, RULES, ()) if ruled else {}
    if problems := [
        f"{role!r} in {name} {rule.complaint} in {counted(int(rows.sum()), 'row')}: "
        f"{listed(positions[rows])}, counting from 0. {rule.remedy}"
        for role in ruled
        for rule in RULES[role]
        if (rows := failed.get((role, rule.name))) is not None
    ]:
        raise InputError(*problems)


def _codes(values: Vector) -> IntArray:
    if absent(values).all():
        return np.full(len(values), NO_TAG)
    return encode(values).codes[0].astype(np.intp)


def _combined(columns: list[IntArray], n: int) -> IntArray:
    """One code for each combination of codes."""
    combined: IntArray = np.zeros(n, dtype=np.intp)
    for codes in columns:
        combined = np.unique(combined * (codes.max() + 2) + codes + 1, return_inverse=True)[1]
    return combined


def _require_each_id_once(
    part: IntArray, row: IntArray, cells: dict[str, Vector], positions: IntArray, name: str
) -> None:
    if len(again := np.flatnonzero(pd.Index(_combined([part, row], len(row))).duplicated())):
        raise InputError(
            f"In {name}, an id is repeated within its split in {counted(len(again), 'row')}, such "
            f"as {shown(cells['id'][again[0]])} (row {positions[again[0]]}, counting from 0). Give "
            "each fit its own split, and choose one learner's rows with where=."
        )


def _require_one_group_each(row: IntArray, group: IntArray, name: str) -> None:
    if _combined([row, group], len(row)).max() > row.max():
        raise InputError(f"In {name}, an id has different groups in different splits.")


def _training_sizes(
    cells: dict[str, Vector], part: IntArray, firsts: IntArray, name: str
) -> IntArray | None:
    if "n_train" not in cells:
        return None
    each = as_numbers(cells["n_train"]).astype(np.intp)
    if (each != each[firsts][part]).any():
        raise InputError(f"In {name}, n_train varies within a split. A fit has one training size.")
    return each[firsts]


def _data_size(
    n: int | None, n_train: IntArray | None, sizes: IntArray, distinct: int, name: str
) -> int:
    used = int(sizes.max() + 1 if n_train is None else (n_train + sizes).max())
    if n is not None and n < max(used, distinct):
        reason = f"{distinct:,} different ids" if distinct > n else f"a split of {used:,} rows"
        raise InputError(f"n={n:,} must be the rows in the data set, but {name} has {reason}.")
    return max(used, distinct) if n is None else int(n)
