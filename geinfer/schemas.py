"""pandera schemas for the tables that geinfer reads, to check them earlier in your own pipeline.

An estimate checks its tables with these same schemas, after giving the columns their default
names. Other columns are allowed, and no value is converted. A schema sees one table, so only an
estimate can tell whether the ids and classes of two tables agree.

``validate`` returns a valid table unchanged. For any other it raises pandera's error, which lists
every fault if you pass ``lazy=True``.
"""

import inspect
from collections.abc import Callable
from copy import deepcopy

import pandas as pd
import pandera.pandas as pa

from geinfer.data.keys import encode
from geinfer.data.outcomes import CLASSES, NUMBERS, PROBABILITIES, VALUES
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


__test__: dict[str, str] = {}  # doctest finds only the docstrings of functions and classes itself.


def _schema(build: Callable[[], pa.DataFrameSchema]) -> pa.DataFrameSchema:
    """Replace a function with the schema that it builds, which takes its name and docstring."""
    schema = build()
    schema.name = build.__name__
    schema.__doc__ = __test__[build.__name__] = inspect.cleandoc(build.__doc__ or "")
    return schema


def _binary(*roles: str) -> pa.DataFrameSchema:
    def has_two_at_most(frame: pd.DataFrame) -> bool:
        columns = [frame[role] for role in ("y_true", "y_pred") if role in frame]
        found = len(encode(*columns, kind="classes").values) if columns else 0
        return max(found, *(len(by_class(frame, r)) for r in PROBABILITIES.roles)) <= 2

    check = pa.Check(has_two_at_most, name="binary", error="has more than two classes")
    schema = deepcopy(frame_schema(CLASSES, roles))
    schema.checks = [*schema.checks, check]
    return schema


@_schema
def regression() -> pa.DataFrameSchema:
    """A table with finite numbers in ``y_true`` and ``y_pred``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"y_true": [1.5, 2.0], "y_pred": [1.0, 3.0]})
        >>> gi.schemas.regression.validate(table).equals(table)
        True
    """
    return frame_schema(NUMBERS, ("y_true", "y_pred"))


@_schema
def regression_labels() -> pa.DataFrameSchema:
    """A table with finite numbers in ``y_true``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "y_true": [1.5, 2.0]})
        >>> gi.schemas.regression_labels.validate(table).equals(table)
        True
    """
    return frame_schema(NUMBERS, ("y_true",))


@_schema
def regression_predictions() -> pa.DataFrameSchema:
    """A table with finite numbers in ``y_pred``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "y_pred": [1.0, 3.0]})
        >>> gi.schemas.regression_predictions.validate(table).equals(table)
        True
    """
    return frame_schema(NUMBERS, ("y_pred",))


@_schema
def binary() -> pa.DataFrameSchema:
    """A table with at most two classes in ``y_true``, and a prediction for each row.

    The prediction is ``y_pred``, ``y_prob``, ``y_logit`` or ``y_score``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"y_true": ["no", "yes"], "y_prob": [0.2, 0.9]})
        >>> gi.schemas.binary.validate(table).equals(table)
        True
    """
    return _binary("y_true", *CLASSES.roles, "y_score")


@_schema
def binary_labels() -> pa.DataFrameSchema:
    """A table with at most two classes in ``y_true``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "y_true": ["no", "yes"]})
        >>> gi.schemas.binary_labels.validate(table).equals(table)
        True
    """
    return _binary("y_true")


@_schema
def binary_predictions() -> pa.DataFrameSchema:
    """A table with ``y_pred``, ``y_prob``, ``y_logit`` or ``y_score``, for at most two classes.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "y_score": [-3.0, 4.0]})
        >>> gi.schemas.binary_predictions.validate(table).equals(table)
        True
    """
    return _binary(*CLASSES.roles, "y_score")


@_schema
def multiclass() -> pa.DataFrameSchema:
    """A table with any number of classes in ``y_true``, and a prediction for each row.

    The prediction is ``y_pred``, or a ``y_prob_<class>`` or ``y_logit_<class>`` for each class.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"y_true": ["cat", "dog"], "y_pred": ["cat", "fox"]})
        >>> gi.schemas.multiclass.validate(table).equals(table)
        True
    """
    return frame_schema(CLASSES, ("y_true", *CLASSES.roles))


@_schema
def multiclass_labels() -> pa.DataFrameSchema:
    """A table with any number of classes in ``y_true``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "y_true": ["cat", "dog"]})
        >>> gi.schemas.multiclass_labels.validate(table).equals(table)
        True
    """
    return frame_schema(CLASSES, ("y_true",))


@_schema
def multiclass_predictions() -> pa.DataFrameSchema:
    """A table with ``y_pred``, or a ``y_prob_<class>`` or ``y_logit_<class>`` for each class.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"y_prob_cat": [0.2, 1.0], "y_prob_dog": [0.8, 0.0]})
        >>> gi.schemas.multiclass_predictions.validate(table).equals(table)
        True
    """
    return frame_schema(CLASSES, CLASSES.roles)


@_schema
def probabilities() -> pa.DataFrameSchema:
    """A table with classes in ``y_true``, and their predicted probabilities or logits.

    One column ``y_prob`` must lie between 0 and 1. Columns ``y_prob_<class>`` must also sum to 1.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"y_true": [0, 1], "y_prob": [0.2, 0.9]})
        >>> gi.schemas.probabilities.validate(table).equals(table)
        True
    """
    return frame_schema(PROBABILITIES, ("y_true", *PROBABILITIES.roles))


@_schema
def probability_predictions() -> pa.DataFrameSchema:
    """A table of probabilities or logits, as in `geinfer.schemas.probabilities`, without labels.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "y_prob": [0.2, 0.9]})
        >>> gi.schemas.probability_predictions.validate(table).equals(table)
        True
    """
    return frame_schema(PROBABILITIES, PROBABILITIES.roles)


@_schema
def values() -> pa.DataFrameSchema:
    """A table with a finite loss or score for each row in ``value``.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"id": ["a", "b"], "value": [0.1, -4.0]})
        >>> gi.schemas.values.validate(table).equals(table)
        True
    """
    return frame_schema(VALUES, ("value",))


@_schema
def out_of_fold() -> pa.DataFrameSchema:
    """A table of cross-validated results, for `geinfer.estimate_resampled`.

    Each row has the ``split`` that tested it, and either a ``value`` or a label and a prediction.
    An ``id`` may recur, but not within one split.

    Examples:
        >>> import pandas as pd, geinfer as gi
        >>> table = pd.DataFrame({"split": [0, 1], "value": [0.1, 0.4]})
        >>> gi.schemas.out_of_fold.validate(table).equals(table)
        True
    """

    def has_results(frame: pd.DataFrame) -> bool:
        kinds = tuple(role for role in PREDICTION_ROLES if role != "value")
        predicted = any(str(name).startswith(kinds) for name in frame)
        return len(frame) > 0 and ("value" in frame or ("y_true" in frame and predicted))

    def tests_each_id_once(frame: pd.DataFrame) -> bool:
        key = [name for name in ("split", "id", *FOLD_TAGS) if name in frame]
        return "id" not in key or not frame.duplicated(key).any()

    schema = deepcopy(frame_schema(VALUES, ("value", *FOLD_ROLES), (UNIQUE,)))
    schema.columns["split"].required, schema.columns["value"].required = True, False
    schema.checks = [
        pa.Check(has_results, name="results", error="needs value, or y_true and a prediction"),
        pa.Check(tests_each_id_once, name="unique", error="repeats an id within a split"),
    ]
    return schema


@_schema
def summary() -> pa.DataFrameSchema:
    """The table that `geinfer.RiskSummary.to_frame` returns.

    Examples:
        >>> import geinfer as gi
        >>> table = gi.summarize(value=[1, 2, 3, 4]).to_frame()
        >>> gi.schemas.summary.validate(table).equals(table)
        True
    """
    return tidy_schema()
