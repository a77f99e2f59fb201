"""pandera schemas for the frames that geinfer reads, for use in your own pipelines.

An estimate validates its frames with these same schemas, after giving their columns the default
names. Other columns are allowed, and nothing is coerced. A schema sees one frame, so only an
estimate can tell whether the ids and classes of two frames agree.

>>> import pandas as pd
>>> regression.validate(pd.DataFrame({"y_true": [1.5, 2.0], "y_pred": [1.0, 3.0]})).shape
(2, 2)
"""

from copy import deepcopy

import pandas as pd
import pandera.pandas as pa

from geinfer.data.keys import encode
from geinfer.data.outcomes import CLASSES, NUMBERS, PROBABILITIES, VALUES, Outcome
from geinfer.data.roles import FOLD_ROLES, FOLD_TAGS, PREDICTION_ROLES
from geinfer.data.rules import UNIQUE
from geinfer.data.validation import by_class, frame_schema
from geinfer.records.summary import tidy_schema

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


def _schema(name: str, outcome: Outcome, *roles: str) -> pa.DataFrameSchema:
    schema = frame_schema(outcome, roles)
    schema.name = name
    return schema


def _binary(name: str, *roles: str) -> pa.DataFrameSchema:
    def has_two_at_most(frame: pd.DataFrame) -> bool:
        columns = [frame[role] for role in ("y_true", "y_pred") if role in frame]
        found = len(encode(*columns, kind="classes").values) if columns else 0
        return max(found, *(len(by_class(frame, r)) for r in PROBABILITIES.roles)) <= 2

    check = pa.Check(has_two_at_most, name="binary", error="has more than two classes")
    schema = deepcopy(frame_schema(CLASSES, roles))
    schema.name, schema.checks = name, [*schema.checks, check]
    return schema


def _out_of_fold() -> pa.DataFrameSchema:
    def has_results(frame: pd.DataFrame) -> bool:
        kinds = tuple(role for role in PREDICTION_ROLES if role != "value")
        predicted = any(str(name).startswith(kinds) for name in frame)
        return len(frame) > 0 and ("value" in frame or ("y_true" in frame and predicted))

    def tests_each_id_once(frame: pd.DataFrame) -> bool:
        key = [name for name in ("split", "id", *FOLD_TAGS) if name in frame]
        return "id" not in key or not frame.duplicated(key).any()

    schema = deepcopy(frame_schema(VALUES, ("value", *FOLD_ROLES), (UNIQUE,)))
    schema.name = "out_of_fold"
    schema.columns["split"].required, schema.columns["value"].required = True, False
    schema.checks = [
        pa.Check(has_results, name="results", error="needs value, or y_true and a prediction"),
        pa.Check(tests_each_id_once, name="unique", error="repeats an id within a split"),
    ]
    return schema


regression = _schema("regression", NUMBERS, "y_true", "y_pred")
"""Finite numbers in `y_true` and `y_pred`."""
regression_labels = _schema("regression_labels", NUMBERS, "y_true")
regression_predictions = _schema("regression_predictions", NUMBERS, "y_pred")

binary = _binary("binary", "y_true", *CLASSES.roles, "y_score")
"""At most two classes in `y_true`, with `y_pred`, `y_prob` or `y_score`."""
binary_labels = _binary("binary_labels", "y_true")
binary_predictions = _binary("binary_predictions", *CLASSES.roles, "y_score")

multiclass = _schema("multiclass", CLASSES, "y_true", *CLASSES.roles)
"""Classes of any type in `y_true`, with `y_pred` or a `y_prob_<class>` for each class."""
multiclass_labels = _schema("multiclass_labels", CLASSES, "y_true")
multiclass_predictions = _schema("multiclass_predictions", CLASSES, *CLASSES.roles)

probabilities = _schema("probabilities", PROBABILITIES, "y_true", *PROBABILITIES.roles)
"""Classes in `y_true`, with `y_prob` in [0, 1], `y_prob_<class>` that sum to 1, or logits."""
probability_predictions = _schema("probability_predictions", PROBABILITIES, *PROBABILITIES.roles)

values = _schema("values", VALUES, "value")
"""A finite loss or score for each row in `value`."""

out_of_fold = _out_of_fold()
"""A row for each test prediction, with its `split` and either `value` or a label and prediction."""

summary = tidy_schema()
"""The frame that `RiskSummary.to_frame` returns."""
