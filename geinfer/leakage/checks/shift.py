"""Columns whose distribution differs between the sets. That is reported, and is no leak."""

from geinfer.arrays import IntArray
from geinfer.data.vectors import listed
from geinfer.leakage.chance.difference import LEVEL, difference
from geinfer.leakage.checks.base import Check, skipped
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import is_bookkeeping
from geinfer.records.audit import Finding

NAME = "shift"

_LEAST_DISTANCE = 0.1


def _run(pair: SetPair, copied: IntArray) -> Finding:
    table = pair.table
    if not table.features:
        return skipped(NAME, pair.no_features)
    columns = [
        f if f.kind == "text" else f.folded()
        for f in table.features
        if not is_bookkeeping(f, table)
    ]
    columns += [] if pair.label is None else [pair.label]
    distances, sets = {}, (slice(table.n_references), slice(table.first_query, None))
    for feature in columns:
        distance, p_value = difference(feature, *sets)
        if distance >= _LEAST_DISTANCE and p_value * len(columns) < LEVEL:
            distances[feature.name] = distance
    if not distances:
        message = "No column's distribution clearly differs between the sets."
        return Finding(check=NAME, status="none_found", count=0, message=message)
    names = sorted(distances, key=distances.__getitem__, reverse=True)
    return Finding(
        check=NAME,
        status="none_found",
        caution=True,
        count=len(names),
        message=f"The test rows are distributed unlike the training rows in {listed(names)}.",
        remedy="This is no leak. The estimate holds for data like the test set, so check that it "
        "is like the data the model will meet.",
        evidence={"columns": ", ".join(names), "largest_distance": distances[names[0]]},
    )


CHECK = Check(NAME, _run, "test_set", applies=lambda pair: False)
