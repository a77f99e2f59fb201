"""The rules of the out-of-fold table's columns, and its pandera schema."""

import numpy as np
import pandas as pd
import pandera.pandas as pa

from geinfer.arrays import BoolArray
from geinfer.data.pandera_checks import column
from geinfer.data.rules import PRESENT, Rule, rules_for
from geinfer.data.vectors import Vector, absent, as_numbers

TAGS = ("repeat", "outer_fold", "inner_fold", "pair", "half")


def _not_a_count(values: Vector) -> BoolArray:
    numbers = as_numbers(values)
    counts: BoolArray = (numbers >= 1) & (np.floor(numbers) == numbers) & np.isfinite(numbers)
    return ~counts & ~absent(values)


COUNT = Rule("count", "is not a count", "A training size is a whole number above 0.", _not_a_count)
RULES: dict[str, tuple[Rule, ...]] = {
    "split": (PRESENT,),
    "id": (PRESENT,),
    "n_train": (PRESENT, COUNT),
    "outer_fold": (PRESENT,),
}


def _has_results(frame: pd.DataFrame) -> bool:
    predicted = any(str(name).startswith(("y_pred", "y_prob", "y_score")) for name in frame)
    return len(frame) > 0 and ("value" in frame or ("y_true" in frame and predicted))


def _tests_each_id_once(frame: pd.DataFrame) -> bool:
    key = [name for name in ("split", "id", *TAGS) if name in frame]
    return "id" not in key or not frame.duplicated(key).any()


out_of_fold = pa.DataFrameSchema(
    {name: column(rules, required=name == "split") for name, rules in RULES.items()}
    | {"value": column(rules_for("value", classes=False), required=False)},
    checks=[
        pa.Check(_has_results, name="results", error="needs value, or y_true and a prediction"),
        pa.Check(_tests_each_id_once, name="unique", error="repeats an id within a split"),
    ],
    name="out_of_fold",
    unique_column_names=True,
)
