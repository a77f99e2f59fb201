import subprocess
import sys

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from pandera.errors import SchemaErrors

from geinfer import schemas
from geinfer.data.assignment import assign_headers
from geinfer.data.frames import InputFrame
from geinfer.data.outcomes import PROBABILITIES
from geinfer.data.roles import ROLES
from geinfer.data.rules import RULES, merge_problems
from geinfer.data.validation import validate_partition
from tests.data.helpers import aligned, refusal


@pytest.mark.parametrize(
    ("need", "frames", "names"),
    [
        ("numbers", [{"y_true": [1], "y_pred": [2]}], ["regression"]),
        ("classes", [{"y_true": [1], "y_pred": [0]}], ["multiclass"]),
        ("values", [{"value": [1], "sample_weight": [2]}], ["values"]),
        ("probabilities", [{"y_true": [1], "y_prob_0": [0], "y_prob_1": [1]}], ["probabilities"]),
        (
            "numbers",
            [{"id": [1], "y_pred": [2]}, {"id": [1], "y_true": [1]}],
            ["regression_labels", "regression_predictions"],
        ),
    ],
)
def test_frames_are_validated_by_the_public_schemas(need, frames, names, monkeypatch):
    used, validate = [], pa.DataFrameSchema.validate

    def recording(schema, *arguments, **options):
        used.append(id(schema))
        return validate(schema, *arguments, **options)

    monkeypatch.setattr(pa.DataFrameSchema, "validate", recording)
    aligned(*frames, need=need)
    assert used == [id(getattr(schemas, name)) for name in names]


def test_a_schema_refuses_the_weights_that_an_estimate_refuses():
    frame = pd.DataFrame({"value": [1, 2], "sample_weight": [1, -1]})
    assert "is negative" in str(refusal(frame, need="values"))
    with pytest.raises(SchemaErrors, match="is negative"):
        schemas.values.validate(frame, lazy=True)


@pytest.mark.parametrize("size", [1, 4, 12])
def test_the_problems_of_partitions_add_up_to_those_of_the_whole(size):
    frame = pd.DataFrame({"y_true": ["a", "b"] * 6, "y_prob_a": 0.25, "y_prob_b": 0.75})
    frame.loc[[1, 5, 6, 11], "y_true"] = None
    frame.loc[[3, 9], "y_prob_a"] = 1.5
    frame.loc[2, "y_prob_b"] = -0.5
    frame.loc[10, "y_prob_b"] = np.nan
    header = InputFrame.of(frame.iloc[:0], "predictions")
    assignment = assign_headers([header], {}, PROBABILITIES)[1]
    fields = [*assignment.fields.values(), *assignment.predicted]
    merged = merge_problems(
        problem.moved(start)
        for start in reversed(range(0, len(frame), size))
        for problem in validate_partition(
            fields, frame[start : start + size], PROBABILITIES, "raise"
        )
    )
    whole = refusal(frame, need="probabilities").problems
    assert sorted(map(str, merged)) == sorted(whole)
    assert "is missing in 4 rows: row 1, row 5, row 6, ..., counting from 0" in whole[0]
    assert any("1.5 (row 3), 1.5 (row 9)" in each and "1 more column" in each for each in whole)


def test_the_table_of_roles_names_real_rules_and_loads_no_heavy_library():
    assert {rule for role in ROLES.values() for rule in role.rules} == set(RULES)
    script = "import sys, geinfer.data.roles; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
