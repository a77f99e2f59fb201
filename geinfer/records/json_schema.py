"""The JSON Schema of saved records. ``python -m geinfer.records.json_schema`` prints it."""

import json
from typing import Any

from pydantic import TypeAdapter

from geinfer.records.base import FORMAT_VERSION, adapter
from geinfer.records.kinds import KINDS, record_type


def json_schema() -> dict[str, Any]:
    """One schema for every kind of record, generated from the records' own fields."""
    adapters: list[Any] = [(kind, "validation", adapter(record_type(kind))) for kind in KINDS]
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
