"""Telling which columns of a wide frame are models."""

import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd

from geinfer.data.columns import column_list, find_column, header_key
from geinfer.data.vectors import absent, as_numbers, as_vector, has_number_type, not_numbers
from geinfer.errors import InputError
from geinfer.io.context import require_settled

_ID_NAME = re.compile(
    r"|unnamed\W*\d+|level_\d+|(.*[\W_])?(id|ids|idx|index|uid|uuid)|"
    r"\W?(row|item|key|no|nr|num|number|sample|example|question|doc|case)s?([\W_]?(no|num|number))?"
)
_ROLE_NAME = re.compile(
    r"(sample_)?weights?|group|cluster|subject|patient|strat(a|um)|task|fold|split|seed|repeat|"
    r"time|timestamp|date|year|label|target|truth|y"
)
_COVARIATE_NAME = re.compile(
    r"(n|num)_.+|(.*_)?(tokens?|len|length|chars|words|latency|seconds|duration|cost|difficulty)"
    r"(_(s|ms|usd|count))?"
)
_ROWS_TO_TELL_BY_VALUE = 8
_HOW_TO_CHOOSE = "list the models' columns with columns= (--column)"


def model_columns(
    frame: pd.DataFrame,
    named: Collection[Hashable],
    chosen: Sequence[Hashable] | None,
    *,
    numeric: bool,
) -> tuple[list[Hashable], list[str]]:
    """The models' columns, and a note on any that were passed over.

    `named` are the columns that have a role. A column that might be either is an `InputError`.
    """
    if chosen is not None:
        return [find_column(frame, name, "the frame") for name in chosen], []
    if frame.columns.has_duplicates:
        repeated = column_list(frame.columns[frame.columns.duplicated()].unique())
        raise InputError(f"Several columns are called {repeated}. Give each model its own name.")
    passed: dict[str, list[Hashable]] = {"ids or row numbers": [], "not numbers": []}
    models: list[Hashable] = []
    for label in frame.columns:
        if label in named:
            continue
        if _is_id(label, frame[label], numeric=numeric):
            passed["ids or row numbers"].append(label)
        elif numeric and not _holds_numbers(frame, label):
            passed["not numbers"].append(label)
        else:
            models.append(label)
    if doubtful := _doubtful(frame, models, numeric=numeric):
        raise InputError(
            f"It is unclear whether these columns are models: {column_list(doubtful)}. Name their "
            f"roles with id=, group=, strata=, weight=, time= or y_true=, or {_HOW_TO_CHOOSE}."
        )
    notes = [
        f"Not taken as models, being {reason}: {column_list(labels)}."
        for reason, labels in passed.items()
        if labels
    ]
    if len(models) < 2:
        raise InputError(
            " ".join(
                [
                    "A comparison needs two or more models, and the frame's columns for models "
                    f"are: {column_list(models)}.",
                    *notes,
                    "Give a frame or file for each model, name a column of models' names with "
                    f"model= (--model), or {_HOW_TO_CHOOSE}.",
                ]
            )
        )
    return models, notes


def _is_id(label: Hashable, cells: pd.Series, *, numeric: bool) -> bool:
    whole = _whole_numbers(cells)
    if _ID_NAME.fullmatch(header_key(label)):
        return whole is not None or not has_number_type(as_vector(cells, "ids"))
    if len(cells) < _ROWS_TO_TELL_BY_VALUE:
        return False
    if whole is not None:
        return bool(np.ptp(whole) == len(whole) - 1 and cells.is_unique)
    return not numeric and cells.dtype.kind != "f" and cells.astype(str).is_unique


def _whole_numbers(cells: pd.Series) -> np.ndarray | None:
    values = as_vector(cells, "a column")
    numbers = as_numbers(values)[~absent(values)]
    whole = len(numbers) and np.isfinite(numbers).all() and (numbers == numbers.round()).all()
    return numbers if whole else None


def _holds_numbers(frame: pd.DataFrame, label: Hashable) -> bool:
    """A column that is mostly numbers is a model's with faults, which must be reported."""
    values = as_vector(frame[label], repr(label))
    if not not_numbers(values).any():
        return True
    if values.dtype.kind in "mM":
        return False
    texts = frame[label].dropna().astype(str)
    mostly = texts.str.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*%?").mean() > 0.5
    if mostly:
        require_settled(frame, label)
    return bool(mostly)


def _doubtful(frame: pd.DataFrame, labels: list[Hashable], *, numeric: bool) -> list[Hashable]:
    """Columns named like a role or a property of the row, and those on another scale."""
    covariates = [label for label in labels if _COVARIATE_NAME.fullmatch(header_key(label))]
    unlike = _on_another_scale(frame, labels) if numeric else []
    wholes = {label: _whole_numbers(frame[label]) for label in labels}
    counts = {k: whole for k, whole in wholes.items() if whole is not None and whole.max() > 1}
    others = [as_numbers(as_vector(frame[k], "a column")) for k in labels if k not in counts]
    among_shares = len(others) > 1 and not any((np.abs(each) > 1).any() for each in others)
    distinct = [k for k in counts if len(frame) >= _ROWS_TO_TELL_BY_VALUE and frame[k].is_unique]
    return [
        label
        for label in labels
        if _ROLE_NAME.fullmatch(header_key(label))
        or (label in covariates and len(covariates) < len(labels))
        or label in unlike
        or (among_shares and label in counts)
        or (label in distinct and (len(distinct) < len(labels) or _is_sorted(frame[label])))
    ]


def _on_another_scale(frame: pd.DataFrame, labels: list[Hashable]) -> list[Hashable]:
    """Models are scored alike: 0/1 beside 0/1, shares beside shares, ratings beside ratings."""
    cells = {label: as_vector(frame[label], "a column") for label in labels}
    numbers = {k: as_numbers(each) for k, each in cells.items() if not not_numbers(each).any()}
    numbers = {k: each[np.isfinite(each)] for k, each in numbers.items() if np.isfinite(each).any()}
    largest = {label: float(np.abs(each).max()) for label, each in numbers.items()}
    binary = {label for label, each in numbers.items() if np.isin(each, (0, 1)).all()}
    marks = sum(np.ptp(numbers[label]) > 0 for label in binary)
    second_smallest = sorted([*largest.values(), np.inf, np.inf])[1]

    def is_unlike(label: Hashable, each: np.ndarray) -> bool:
        if marks and label not in binary and (marks > 1 or largest[label] > 1):
            return True
        counts = (each == each.round()).all()
        beyond_two_others = float(np.median(each)) > max(second_smallest, 1)
        return beyond_two_others and (counts or second_smallest <= 1)

    return [label for label, each in numbers.items() if is_unlike(label, each)]


def _is_sorted(cells: pd.Series) -> bool:
    return bool(cells.is_monotonic_increasing)
