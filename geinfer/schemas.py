"""pandera schemas for the frames that geinfer reads, for use in your own pipelines.

They hold the rules that every estimate applies, under the default column names. Other columns are
allowed, and nothing is coerced. A schema sees one frame, so only an estimate can tell whether the
ids and classes of two frames agree.
"""

import pandas as pd
import pandera.pandas as pa

from geinfer.data.keys import encode
from geinfer.data.pandera_checks import column, sums_to_one
from geinfer.data.rules import rules_for
from geinfer.learners.schema import out_of_fold
from geinfer.records.tidy import tidy_schema

__all__ = [
    "binary",
    "binary_labels",
    "binary_predictions",
    "multiclass",
    "multiclass_labels",
    "multiclass_predictions",
    "out_of_fold",
    "probabilities",
    "probability_predictions",
    "regression",
    "regression_labels",
    "regression_predictions",
    "summary",
    "values",
]

_PER_CLASS = "y_prob_"


def _per_class(frame: pd.DataFrame) -> list[str]:
    return [] if "y_prob" in frame else [c for c in frame.columns if str(c).startswith(_PER_CLASS)]


def _has_any(*roles: str) -> pa.Check:
    def holds(frame: pd.DataFrame) -> bool:
        return any(role in frame for role in roles) or bool(_per_class(frame))

    return pa.Check(holds, name="predicted", error=f"needs {', '.join(roles)} or y_prob_<class>")


def _has_two_classes_at_most(frame: pd.DataFrame) -> bool:
    columns = [frame[role] for role in ("y_true", "y_pred") if role in frame]
    found = len(encode(*columns, kind="classes").values) if columns else 0
    return max(found, len(_per_class(frame))) <= 2


def _schema(
    name: str,
    *,
    required: tuple[str, ...] = (),
    one_of: tuple[str, ...] = (),
    classes: bool = True,
    two_classes: bool = False,
) -> pa.DataFrameSchema:
    columns = {
        role: column(rules_for(role, classes=classes), required=role in required)
        for role in ("id", *required, *one_of)
    }
    checks = [pa.Check(lambda frame: len(frame) > 0, name="has_rows", error="has no rows")]
    if one_of:
        rules = rules_for("y_prob", classes=True)
        columns[f"^{_PER_CLASS}.+"] = column(rules, required=False, regex=True)
        checks += [_has_any(*one_of), sums_to_one(_per_class)]
    if two_classes:
        error = "has more than two classes"
        checks.append(pa.Check(_has_two_classes_at_most, name="binary", error=error))
    return pa.DataFrameSchema(columns, checks=checks, name=name, unique_column_names=True)


_BINARY = ("y_pred", "y_prob", "y_score")

regression = _schema("regression", required=("y_true", "y_pred"), classes=False)
"""Finite numbers in `y_true` and `y_pred`."""
regression_labels = _schema("regression_labels", required=("y_true",), classes=False)
regression_predictions = _schema("regression_predictions", required=("y_pred",), classes=False)

binary = _schema("binary", required=("y_true",), one_of=_BINARY, two_classes=True)
"""At most two classes in `y_true`, with `y_pred`, `y_prob` or `y_score`."""
binary_labels = _schema("binary_labels", required=("y_true",), two_classes=True)
binary_predictions = _schema("binary_predictions", one_of=_BINARY, two_classes=True)

multiclass = _schema("multiclass", required=("y_true",), one_of=("y_pred",))
"""Classes of any type in `y_true`, with `y_pred` or a `y_prob_<class>` for each class."""
multiclass_labels = _schema("multiclass_labels", required=("y_true",))
multiclass_predictions = _schema("multiclass_predictions", one_of=("y_pred",))

probabilities = _schema("probabilities", required=("y_true",), one_of=("y_prob",))
"""Classes in `y_true`, with `y_prob` in [0, 1] or `y_prob_<class>` columns that sum to 1."""
probability_predictions = _schema("probability_predictions", one_of=("y_prob",))

values = _schema("values", required=("value",), classes=False)
"""A finite loss or score for each row in `value`."""

summary = tidy_schema()
"""The frame that `RiskSummary.to_frame` returns."""
