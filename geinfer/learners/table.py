"""Reading a table of out-of-fold results that was made elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.frames import Column, Data
from geinfer.data.keys import encode
from geinfer.data.layouts.folds import fold_codes, needs_ids, seems_repeated
from geinfer.data.resampling import BoundResults, bind_results
from geinfer.data.roles import FOLD_TAGS
from geinfer.data.vectors import Vector, absent, as_numbers, shown
from geinfer.errors import InputError
from geinfer.leakage.folds import audit_results
from geinfer.learners.methods.base import LearnerEstimator
from geinfer.learners.methods.choice import METHODS
from geinfer.learners.plans import NO_TAG
from geinfer.learners.results import Fits, OutOfFold
from geinfer.options import check_choice, check_count
from geinfer.wording import counted


def check_table_method(method: str) -> None:
    """Refuse a method whose results no table can hold."""
    if method in METHODS and METHODS[method].table_columns is None:
        raise InputError(
            "The bootstrap needs its training samples too. Use estimate_learner or "
            "summarize_learner."
        )
    check_choice("method", method, [k for k, v in METHODS.items() if v.table_columns is not None])


def read_table(
    estimator: LearnerEstimator,
    table: Data,
    roles: Mapping[str, Any],
    split: Column | None,
    n: int | None,
) -> Fits:
    """The fits that a table reports, if its splits suit the estimator's method."""
    metric, timed = estimator.resolved_metric, roles.get("time") is not None
    estimator.require_suits(metric, timed=timed)
    if estimator.missing == "drop":
        raise InputError(
            "missing='drop' would hide the fits that failed, and change the splits. Refit them, "
            "remove the unlabelled rows from the data, or use missing='worst'."
        )
    if n is not None:
        check_count("n", n, 2)
    required = [*(estimator.table_columns or ()), *estimator.table_tags]
    if roles.get("group") is not None and not (estimator.tests_every_row or estimator.is_test_set):
        required.append("id")
    bound = bind_results(
        table, roles, metric.need, estimator.missing, split=split, required=required
    )
    all_tested = estimator.tests_every_row and not timed
    results, positions, notes = _by_part(bound, n, all_tested=all_tested)
    _require_method(estimator, results)
    audit = audit_results(
        row=results.row,
        sizes=results.sizes,
        n_train=results.n_train,
        n=results.n,
        group=results.data.group,
        time=results.data.time,
    )
    return Fits(
        results=results,
        audit=audit,
        rows=bound.rows.rows,
        positions=positions,
        columns=bound.rows.columns,
        notes=notes,
    )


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


def _by_part(
    bound: BoundResults, n: int | None, *, all_tested: bool
) -> tuple[OutOfFold, IntArray, tuple[str, ...]]:
    """The entries in order of part, `Fits.positions`, and notes."""
    rows, cells, name, notes = bound.rows, bound.cells, bound.name, bound.rows.notes
    entries = rows.observations.n
    codes = {role: _codes(cells[role]) for role in cells if role != "n_train"}
    part = _combined([codes[role] for role in (*FOLD_TAGS, "split") if role in codes], entries)
    order = np.argsort(part, kind="stable")
    sizes = np.bincount(part)
    firsts = order[np.cumsum(sizes) - sizes]
    row = codes.get("id", np.arange(entries))
    if "id" not in codes and all_tested:
        folds = rows.folds
        named = bool(folds and folds.repeated) or codes.get("repeat", row[:1]).max() > 0
        _require_one_round(part, rows.observations.y_true, n, name, repeats_named=named)
    if (
        sizes.max() == 1 < len(sizes)
        and not (all_tested and "id" in codes)
        and rows.observations.time is None
    ):
        raise InputError(
            f"{name} has one row for each split, as cross_val_score gives, and that hides how the "
            "test rows vary. Give a row for each test prediction, or pass the learner to "
            "estimate_learner. For leave-one-out, add a column id and use method='cv'."
        )
    _require_each_id_once(part, row, cells, rows.positions, name)
    n_train = _training_sizes(cells, part, firsts, name)
    data = rows.observations.take(order)
    if n_train is None and data.time is not None:
        raise InputError(f"With time=, {name} needs a column n_train, since the fits grow.")
    if n_train is None and n is None and not all_tested:
        n, note = _highest_row(bound.id_column, cells, sizes, name)
        notes = (*notes, note)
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
        tags={"repeat": np.zeros_like(sizes)}
        | {t: codes[t][firsts] for t in FOLD_TAGS if t in codes},
        n=n,
        n_units=n if units is None else int(units.max()) + 1,
        n_fits=int(fit.max()) + 1 if "split" in codes else len(sizes),
    )
    return results, rows.positions[np.unique(row, return_index=True)[1]], notes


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
