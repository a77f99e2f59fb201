"""Saved records: their kinds, formats and schema, and reading one back unless it is damaged.

A field that is added to a record needs only a default. Any other change needs a migration.
``python -m geinfer.records.loading`` prints the JSON Schema.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from geinfer import __version__
from geinfer.errors import InputError
from geinfer.io.writing import PathLike
from geinfer.records.audit import Audit, Finding
from geinfer.records.base import FORMAT_VERSION, Record, adapter
from geinfer.records.comparison import Best, Comparison, Pair
from geinfer.records.curve import LearningCurve
from geinfer.records.estimate import GEEstimate, LeakEffect, RowCounts
from geinfer.records.interval import Interval
from geinfer.records.provenance import Input, Verification
from geinfer.records.requirements import Judgement, Limit, Requirement
from geinfer.records.results import Quantity
from geinfer.records.sample_size import SampleSize
from geinfer.records.summary import RiskSummary

R = TypeVar("R", bound=Record)

KINDS: dict[str, type[Record]] = {
    record.kind: record
    for record in (
        Interval,
        GEEstimate,
        LeakEffect,
        Audit,
        LearningCurve,
        Comparison,
        Pair,
        Best,
        SampleSize,
        RiskSummary,
        Verification,
    )
}
"""Every record that can be saved, by the name that its JSON gives it."""

_MOST_PROBLEMS = 20


def _with_secondary_notes(part: dict[str, Any]) -> None:
    """Format 1 holds only the words of an estimate's notes, and those words can't change."""

    def is_secondary(note: str) -> bool:
        other = note.startswith(("No CLT", "No bootstrap")) or "CLT and bootstrap intervals" in note
        return other and "recommended interval:" not in note and "recommended or" not in note

    if isinstance(part.get("estimand"), str) and isinstance(notes := part.get("notes"), list):
        part["secondary_notes"] = [note for note in notes if is_secondary(str(note))]


MIGRATIONS: dict[int, tuple[Callable[[dict[str, Any]], None], ...]] = {1: (_with_secondary_notes,)}
"""By the format that they start from. Each is shown every JSON object, and edits those it knows."""

# The fields with defaults that a file in an earlier format holds, once migrated. A file that lacks
# one is damaged, and no default may hide that. A format is listed when it is succeeded.
_HELD: dict[int, dict[type, str]] = {
    1: {
        Audit: "n_test n_train notes",
        Comparison: "notes",
        Finding: "remedy source evidence caution test_rows train_rows test_ids train_ids",
        GEEstimate: "method design n_strata effective_n df average average_over positive "
        "n_resamples n_resamples_undefined n_train n_fits losses rows columns leak_effect notes "
        "secondary_notes",
        Input: "path location",
        Judgement: "reason rows_needed",
        LeakEffect: "notes",
        LearningCurve: "notes",
        Limit: "every_slice",
        Pair: "design effective_n disagreement margin p_below_margin p_above_minus_margin notes",
        Quantity: "interval note",
        Requirement: "limit checks reason",
        RowCounts: "dropped counted_as_worst unmatched_predictions",
        SampleSize: "width threshold difference power allowed_errors design_effect n_groups notes",
    },
}


def load_record(path: PathLike, kind: type[R]) -> R:
    """A saved record that fits its schema and agrees with itself."""
    record = read_record(path, kind)
    _refuse(path, list(contradictions(record)))
    return record


def read_record(path: PathLike, kind: type[R]) -> R:
    """A saved record that fits its schema, though it may contradict itself."""
    content = _read_object(path)
    version = _checked_version(path, content.pop("format_version", None))
    found = _type_named(path, content.pop("kind", None))
    if not issubclass(found, kind):
        raise InputError(f"{path} holds a saved {found.__name__}, not a {kind.__name__}.")

    _refuse(path, list(_non_finite(content, "")))
    for step in range(version, FORMAT_VERSION):
        for migration in MIGRATIONS.get(step, ()):
            for part in _objects(content):
                migration(part)
    try:
        record: R = adapter(found).validate_json(json.dumps(content), strict=True)
    except ValidationError as error:
        _refuse(path, [_in_words(problem) for problem in error.errors()])
        raise
    _refuse(path, list(_wrong_fields(content, record, "", version)))
    return record


def _read_object(path: PathLike) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        counts = Counter(name for name, _ in pairs)
        _refuse(path, [f"the field {name} appears twice" for name, n in counts.items() if n > 1])
        return dict(pairs)

    try:
        # Given bytes, json recognises the UTF-16 that PowerShell's redirection writes.
        content = json.loads(
            Path(path).expanduser().read_bytes(), object_pairs_hook=without_repeats
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON ({error}). Only a whole record saved as .json can be loaded."
        ) from error
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a geinfer record: it is not a JSON object.")
    return content


def _checked_version(path: PathLike, version: object) -> int:
    if version is None:
        raise InputError(f"{path} is not a geinfer record: it has no format_version.")
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: format_version must be a whole number from 1; got {version!r}.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, which is newer than the {FORMAT_VERSION} that "
            f"geinfer {__version__} reads. Upgrade geinfer to load it."
        )
    return version


def _type_named(path: PathLike, kind: object) -> type[Record]:
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{path}: kind must be one of {', '.join(KINDS)}; got {kind!r}.")
    return KINDS[kind]


def _refuse(path: PathLike, problems: list[str]) -> None:
    if len(problems) > _MOST_PROBLEMS:
        problems = [*problems[:_MOST_PROBLEMS], f"and {len(problems) - _MOST_PROBLEMS:,} more"]
    if problems:
        raise InputError(*(f"{path}: {problem}." for problem in problems))


def _in_words(problem: Mapping[str, Any]) -> str:
    place = reduce(place_of, problem["loc"], "")
    if problem["type"] == "missing":
        return f"the field {place} is missing"
    return f"{place or 'the record'} is {problem['input']!r:.60}: {problem['msg']}"


def place_of(parent: str, step: str | int) -> str:
    """The path to a part of a record, such as ``requirements[0].status``."""
    if isinstance(step, int):
        return f"{parent}[{step}]"
    return f"{parent}.{step}" if parent else step


def parts_of(value: Any) -> dict[Any, Any]:
    """What a record, or its JSON, directly holds, by name or position."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, list | tuple) else {}


def _non_finite(content: object, place: str) -> Iterator[str]:
    if isinstance(content, float) and not math.isfinite(content):
        yield f"{place} is {json.dumps(content)}, which a record never holds"
    for step, part in parts_of(content).items():
        if not isinstance(part, int | str):
            yield from _non_finite(part, place_of(place, step))


def _objects(content: object) -> Iterator[dict[str, Any]]:
    if isinstance(content, dict):
        yield content
    for part in parts_of(content).values():
        if isinstance(part, dict | list):
            yield from _objects(part)


def _saved_fields(part: Any, version: int) -> set[str]:
    """The fields of a record, or of a part of one, that a file in this format holds."""
    if version == FORMAT_VERSION:
        return {field.name for field in fields(part)}
    required = {f.name for f in fields(part) if f.default is f.default_factory is MISSING}
    return required | set(_HELD[version].get(type(part), "").split())


def _wrong_fields(content: object, loaded: object, place: str, version: int) -> Iterator[str]:
    """pydantic passes over unknown fields and fills in any default; a file has its format's own."""
    saved, expected = parts_of(content), parts_of(loaded)
    if is_dataclass(loaded):
        for name in sorted(saved.keys() ^ _saved_fields(loaded, version)):
            fault = "unknown" if name in saved else "missing"
            yield f"the field {place_of(place, name)} is {fault}"
    for step, part in saved.items():
        if step in expected and isinstance(part, dict | list):
            yield from _wrong_fields(part, expected[step], place_of(place, step), version)


def contradictions(value: object, place: str = "") -> Iterator[str]:
    """Every way in which a record, or any part of it, contradicts itself."""
    for problem in getattr(value, "_inconsistencies", tuple)():
        yield f"in {place}, {problem}" if place else problem
    for step, part in parts_of(value).items():
        if not isinstance(part, int | float | str):
            yield from contradictions(part, place_of(place, step))


def json_schema() -> dict[str, Any]:
    """One schema for every kind of record, generated from the records' own fields."""
    adapters: list[Any] = [(kind, "validation", adapter(KINDS[kind])) for kind in KINDS]
    references, shared = TypeAdapter.json_schemas(adapters)
    definitions = {name: _closed(each) for name, each in shared["$defs"].items()}
    saved = []
    for (kind, _), reference in references.items():
        fields = definitions[reference["$ref"].rpartition("/")[2]]
        header = {"format_version": {"const": FORMAT_VERSION}, "kind": {"const": kind}}
        whole = _closed(fields | {"properties": header | fields["properties"]})
        saved.append({"if": {"properties": {"kind": {"const": kind}}}, "then": whole})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A geinfer record, format version {FORMAT_VERSION}",
        "type": "object",
        "required": ["format_version", "kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        "allOf": saved,
        "$defs": definitions,
    }


def _closed(definition: dict[str, Any]) -> dict[str, Any]:
    """A saved record has every field and no other. Wording that varies with pydantic is dropped."""
    if "properties" not in definition:
        return definition
    properties = {
        name: {
            key: rule
            for key, rule in rules.items()
            if key not in ("title", "default") and (key, rule) != ("additionalProperties", True)
        }
        for name, rules in definition["properties"].items()
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
