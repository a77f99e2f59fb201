"""The table in JSON or JSON Lines, in whichever shape it was saved. Nested names get dots."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from geinfer.io import inspect_logs, limits
from geinfer.io.cells import RawColumns, check_names
from geinfer.io.context import Context, listed, quoted
from geinfer.io.options import option
from geinfer.io.source import Bytes

# Between values: space, comment lines, code fences, and the marks of files joined end to end.
_BETWEEN = re.compile(r"(?:[\s\ufeff\x1e]+|(?://|#|```)[^\r\n]*)*")
_LINE_END = re.compile(r"\r\n|\r|\n")
_TOO_DEEP = f"the JSON is nested past the limit of {limits.MAX_NESTING} levels."


class _RecordError(Exception):
    pass


def read_json(context: Context, data: Bytes, *, lines: bool) -> RawColumns:
    text = str(data, "utf-8")
    values = top_level_values(context, text)
    first = [value for _, value in zip(range(2), values, strict=False)]
    if not first:
        raise context.error("it is empty.")
    if len(first) == 1 and inspect_logs.is_log(log := first[0][1]):
        return table_of(context, inspect_logs.records(context, log, log.get("samples") or ()))
    if len(first) == 1 and (not lines or isinstance(first[0][1], list)):
        return table_of(context, _records(context, first[0][1]))

    offsets: list[int] = []

    def each_line() -> Iterable[Any]:
        for offset, value in chain(first, values):
            offsets.append(offset)
            yield value

    return _table(context, each_line(), lambda row: line_at(text, offsets[row]))


def table_of(context: Context, records: Iterable[Any]) -> RawColumns:
    """The columns of some records."""
    return _table(context, records, lambda row: f"record {row + 1}")


def _records(context: Context, document: Any) -> Iterable[Any]:
    if isinstance(document, list):
        header = document[0] if len(document) > 1 else None
        if context.options.header_row != 0 and _is_list_of(header, str):
            return _named(context, header, document[1:])
        return document
    if not isinstance(document, dict):
        raise context.error("it holds a single value, not a table.")
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        records = _named(context, document["columns"], document["data"])
        labels = document.get("index")
        if isinstance(labels, list) and len(labels) == len(records):
            return ({"": label, **record} for label, record in zip(labels, records, strict=True))
        return records
    if (inner := _inner_table(context, document)) is not None:
        return _records(context, inner)
    values = list(document.values())
    if _is_list_of(values, list):
        return _from_columns(context, document)
    if _is_list_of(values, dict):
        return _from_mappings(context, document)
    return [document]


def _is_list_of(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _inner_table(context: Context, document: dict[str, Any]) -> Any:
    """The list of records in a wrapper such as {"model": ..., "predictions": [...]}."""
    tables = [key for key, value in document.items() if _is_list_of(value, dict)]
    wanted = context.options.sheet
    if isinstance(wanted, str) and _is_list_of(document.get(wanted), dict):
        return document[wanted]
    columns = all(isinstance(value, list) for value in document.values())
    if not tables or (columns and len(tables) < len(document) and _same_lengths(document)):
        return None
    if len(tables) > 1:
        raise context.error(
            f"the keys {listed(tables)} each hold a table. Choose one, as in "
            f"{option('sheet', tables[0])}."
        )
    context.note(f"read the records under the key {quoted(tables[0])}.")
    return document[tables[0]]


def _same_lengths(columns: dict[str, list[Any]]) -> bool:
    return len(set(map(len, columns.values()))) == 1


def _named(context: Context, header: Any, rows: list[Any]) -> list[dict[str, Any]]:
    names = [str(name) for name in header]
    check_names(context, names)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise context.error(f"it is not a list of {len(names)} values.", f"record {number}")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _from_columns(context: Context, columns: dict[str, list[Any]]) -> Iterable[dict[str, Any]]:
    if not _same_lengths(columns):
        lengths = ", ".join(f"{quoted(k)} has {len(v):,}" for k, v in list(columns.items())[:8])
        raise context.error(f"its lists differ in length: {lengths}.")
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _from_mappings(context: Context, outer: dict[str, dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """Columns of {row label: value}, as pandas saves by default, or records under their ids."""
    inner = list(dict.fromkeys(chain.from_iterable(outer.values())))
    numbered_inner, numbered_outer = (all(map(str.isdecimal, keys)) for keys in (inner, outer))
    by_column = numbered_inner if numbered_inner != numbered_outer else len(inner) > len(outer)
    if by_column:
        by_column = numbered_inner or all(
            len({isinstance(value, str) for value in each.values() if value is not None}) < 2
            for each in outer.values()
        )
    if by_column:
        limits.check_sparseness(context, len(inner) * len(outer), sum(map(len, outer.values())))
        return ({"": row, **{name: each.get(row) for name, each in outer.items()}} for row in inner)
    key = "" if "id" in inner or list(outer) == list(map(str, range(len(outer)))) else "id"
    if key:
        context.note("each key of the outer object was read as the 'id' of a row.")
    return ({key: label, **record} for label, record in outer.items())


def _table(context: Context, records: Iterable[Any], locate: Callable[[int], str]) -> RawColumns:
    columns: dict[str, list[Any]] = {}
    values = 0
    first_kind = None
    for rows, record in enumerate(records):
        kind = len(record) if isinstance(record, list) else isinstance(record, dict) and "object"
        first_kind = kind if rows == 0 else first_kind
        fields: dict[str, Any] = {}
        try:
            if kind != first_kind:
                raise _RecordError("it does not have the same shape as the first record.")
            _flatten(_as_object(record), "", fields, 1)
        except _RecordError as error:
            raise context.error(str(error), locate(rows)) from None
        values += len(fields)
        if fields.keys() != columns.keys():
            width = len(columns.keys() | fields.keys())
            limits.check_columns(context, width)
            limits.check_sparseness(context, width * (rows + 1), values)
            columns |= {name: [None] * rows for name in fields if name not in columns}
        for name, column in columns.items():
            column.append(fields.get(name))
    if not columns:
        raise context.error("it holds no records.")
    # A null in place of an object leaves an empty column beside that object's fields.
    parents = {name.rpartition(".")[0] for name in columns if "." in name}
    for name in parents & columns.keys():
        if all(value is None for value in columns[name]):
            del columns[name]
    return RawColumns(list(columns), list(columns.values()), locate, has_nulls=True)


def _as_object(record: Any) -> dict[str, Any]:
    if isinstance(record, dict):
        return record
    return {str(i): v for i, v in enumerate(record if isinstance(record, list) else [record])}


def _flatten(record: dict[str, Any], prefix: str, fields: dict[str, Any], depth: int) -> None:
    if depth > limits.MAX_NESTING:
        raise _RecordError(_TOO_DEEP)
    for key, value in record.items():
        name = prefix + key.strip()
        if type(value) is dict:
            _flatten(value, name + ".", fields, depth + 1)
            continue
        if name in fields:
            raise _RecordError(f"two fields are both called {quoted(name)}. Rename one.")
        if type(value) is list:
            _check_depth(value, depth + 1)
        elif type(value) is str and len(value) > limits.MAX_CELL_LENGTH:
            raise _RecordError(limits.long_cell())
        fields[name] = value


def _check_depth(values: Iterable[Any], depth: int) -> None:
    if depth > limits.MAX_NESTING:
        raise _RecordError(_TOO_DEEP)
    for value in values:
        if type(value) in (list, dict):
            _check_depth(value.values() if type(value) is dict else value, depth + 1)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise _RecordError(f"an object repeats the key {quoted(key)}.")
    return found


def line_at(text: str, offset: int) -> str:
    return f"line {sum(1 for _ in _LINE_END.finditer(text, 0, offset)) + 1}"


def top_level_values(context: Context, text: str) -> Iterator[tuple[int, Any]]:
    """Each value with its offset: one for a JSON file, one a line for JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    offset = 0
    while (gap := _BETWEEN.match(text, offset)) and (start := gap.end()) < len(text):
        try:
            value, offset = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _invalid(context, text, start, error) from None
        except _RecordError as error:
            raise context.error(str(error), line_at(text, start)) from None
        except RecursionError:
            raise context.error(_TOO_DEEP, line_at(text, start)) from None
        except ValueError:
            raise context.error("a number has too many digits.", line_at(text, start)) from None
        yield start, value


def _invalid(context: Context, text: str, start: int, error: json.JSONDecodeError) -> Exception:
    end = len(text.rstrip())
    where, begun = line_at(text, min(error.pos, end)), line_at(text, start)
    if error.pos >= end or error.msg.startswith("Unterminated"):
        return context.error(
            "the JSON ends in the middle of a value. It is truncated; copy it again.", where
        )
    within = "" if where == begun else f", in the value that starts on {begun}"
    near = quoted(text[max(error.pos - 15, start) : error.pos + 15])
    if text[: error.pos + 1].rstrip("]} \t\r\n").endswith(",") or text[error.pos] == ",":
        return context.error(f"it is not valid JSON: a stray comma near {near}{within}.", where)
    return context.error(f"it is not valid JSON near {near}{within} ({error.msg}).", where)
