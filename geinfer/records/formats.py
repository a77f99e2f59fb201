"""How records that were saved in an earlier format become today's.

A field that is added to a record needs only a default. Any other change needs a migration. When a
released format is succeeded, its fields that have defaults are listed here.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Any

from geinfer.records.base import FORMAT_VERSION

Migration = Callable[[str, dict[str, Any]], dict[str, Any]]
"""Takes a record's kind and its JSON in one format, and gives its JSON in the next."""

MIGRATIONS: dict[int, tuple[Migration, ...]] = {1: ()}
"""By the format that they start from."""

# Under today's names. A file that lacks one of these is damaged, and no default may hide that.
_FIELDS_WITH_DEFAULTS = {
    1: {
        "Audit": "n_test n_train notes",
        "Check": "reason rows_needed",
        "Comparison": "notes",
        "Finding": "remedy source evidence caution test_rows train_rows test_ids train_ids",
        "GEEstimate": "method design n_strata effective_n df average average_over positive "
        "n_resamples n_resamples_undefined n_train n_fits losses rows columns "
        "leak_effect notes",
        "Input": "path location",
        "LeakEffect": "notes",
        "LearningCurve": "notes",
        "Limit": "every_slice",
        "Pair": "design effective_n disagreement margin p_below_margin p_above_minus_margin notes",
        "Quantity": "interval note",
        "Requirement": "limit checks reason",
        "RowCounts": "dropped counted_as_worst unmatched_predictions",
        "SampleSize": "width threshold difference power allowed_errors design_effect n_groups "
        "notes",
    },
}


def migrated(kind: str, content: dict[str, Any], version: int) -> dict[str, Any]:
    """The JSON of a record in today's format, except for the fields that have been added."""
    for step in range(version, FORMAT_VERSION):
        for migration in MIGRATIONS[step]:
            content = migration(kind, content)
    return content


def saved_fields(part: Any, version: int) -> set[str]:
    """The fields of a record, or of a part of one, that a file in this format holds."""
    if version not in _FIELDS_WITH_DEFAULTS:
        return {field.name for field in fields(part)}
    required = {f.name for f in fields(part) if f.default is f.default_factory is MISSING}
    return required | set(_FIELDS_WITH_DEFAULTS[version].get(type(part).__name__, "").split())
