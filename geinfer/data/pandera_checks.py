# TRANSITIONAL
"""The rules as pandera checks. Only calls that are given a frame import this module."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors

from geinfer.arrays import BoolArray
from geinfer.data.rules import SUM_TO_ONE, Rule
from geinfer.data.vectors import Vector, as_matrix, as_series, as_vector

_EXAMPLES = 5
# Older versions of pandera keep their configuration in a global.
_CONFIGURATION = Lock()


def column(rules: Iterable[Rule], *, required: bool = True, regex: bool = False) -> pa.Column:
    """A column of any dtype. The rules judge missing values, and nothing is coerced."""
    checks = [_check(rule, _on_series(rule)) for rule in rules]
    return pa.Column(checks=checks, nullable=True, required=required, regex=regex)


def sums_to_one(columns_of: Callable[[pd.DataFrame], Sequence[Any]]) -> pa.Check:
    """A check on the probability columns that `columns_of` picks, if there are several."""

    def holds(frame: pd.DataFrame) -> "pd.Series[bool] | bool":
        columns = [as_vector(frame[label], "y_prob") for label in columns_of(frame)]
        if len(columns) < 2:
            return True
        return pd.Series(~SUM_TO_ONE.broken(as_matrix(columns)), index=frame.index)

    return _check(SUM_TO_ONE, holds)


def failures(
    columns: Mapping[str, Vector], rules: Mapping[str, Sequence[Rule]], summed: Sequence[str]
) -> dict[tuple[str | None, str], BoolArray]:
    """Validate, even where pandera is switched off; give the rows by column and rule name."""
    schema = pa.DataFrameSchema(
        {name: column(rules[name]) for name in columns}, checks=[sums_to_one(lambda _: summed)]
    )
    frame = pd.DataFrame({name: as_series(cells) for name, cells in columns.items()}, copy=False)
    depth = ValidationDepth.SCHEMA_AND_DATA
    try:
        with _CONFIGURATION, config_context(validation_enabled=True, validation_depth=depth):
            schema.validate(frame, lazy=True, inplace=True)
    except SchemaErrors as errors:
        return dict(map(_located, errors.schema_errors))
    return {}


def _located(error: Any) -> tuple[tuple[str | None, str], BoolArray]:
    if error.check_output is None:
        # pandera reports a check that raised as one that failed.
        raise error.__cause__ or getattr(error, "original_exc", None) or error
    return (error.schema.name, error.check.name), ~np.asarray(error.check_output, dtype=np.bool_)


def _on_series(rule: Rule) -> Callable[["pd.Series[Any]"], "pd.Series[bool]"]:
    def holds(cells: "pd.Series[Any]") -> "pd.Series[bool]":
        return pd.Series(~rule.broken(as_vector(cells, rule.name)), index=cells.index, copy=False)

    return holds


def _check(rule: Rule, holds: Callable[[Any], Any]) -> pa.Check:
    return pa.Check(
        holds, name=rule.name, error=rule.complaint, ignore_na=False, n_failure_cases=_EXAMPLES
    )
