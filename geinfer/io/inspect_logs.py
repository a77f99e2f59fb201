"""Inspect's logs, as `.eval` archives or `.json`: a row for each sample and epoch."""

import copy
import json
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from geinfer.io import limits
from geinfer.io.context import Context, quoted
from geinfer.io.source import Bytes, as_stream

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_OWN_COLUMNS = ("model", "task", "sample_id", "epoch", "input", "target", "error", "metadata")
_ZSTANDARD = 93
_RETRY = "Finish it with `inspect eval-retry`."


@dataclass(frozen=True)
class Score:
    """One score of a log, and what Inspect made of it."""

    column: str
    cluster: str | None = None
    """The column by which Inspect clusters its error."""
    reported: float | None = None
    """Inspect's accuracy or mean."""
    is_accuracy: bool = False


def is_log(document: Any) -> bool:
    """Whether a JSON document is a log."""
    spec = document.get("eval") if isinstance(document, dict) else None
    return isinstance(spec, dict) and {"task", "model"} <= spec.keys() and "status" in document


def read_archive(context: Context, data: Bytes) -> list[dict[str, Any]]:
    """The rows of an `.eval` file."""
    try:
        with zipfile.ZipFile(as_stream(data)) as archive:
            # A sample that was run again is written again, and the last one counts.
            members = {each.filename: each for each in archive.infolist()}

            def load(name: str) -> Any:
                limits.check_expansion(context, members[name].file_size, len(data))
                return json.loads(_content(archive, members[name]))

            if "header.json" not in members or not is_log(log := load("header.json")):
                raise context.error(f"it is not the log of a finished run of Inspect. {_RETRY}")
            if "reductions.json" in members:
                log["reductions"] = load("reductions.json")
            names = [n for n in members if n.startswith("samples/") and n.endswith(".json")]
            return records(context, log, map(load, names))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise context.error(f"the log is truncated or damaged ({error}). Copy it again.") from None
    except (json.JSONDecodeError, UnicodeError, pa.ArrowInvalid) as error:
        raise context.error(f"the log is damaged ({error}). Copy it again.") from None


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        return archive.read(member)
    # Before Python 3.14, zipfile can only hand such a member over as it is stored.
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    with pa.CompressedInputStream(as_stream(archive.read(stored)), "zstd") as stream:
        content: bytes = stream.read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {member.filename}")
    return content


def records(context: Context, log: Mapping[str, Any], samples: Iterable[Any]) -> list[Any]:
    """A record for each sample and epoch. The log's scores go into the context, headline first."""
    if log["status"] != "success" or log.get("invalidated"):
        state = "invalidated" if log.get("invalidated") else log["status"]
        cause = (log.get("error") or {}).get("message")
        raise context.error(
            f"the run's status is {quoted(state)}{f' ({quoted(cause)})' if cause else ''}, so its "
            f"samples may not be the whole test set. {_RETRY}"
        )
    try:
        rows = sorted((_row(log["eval"], sample) for sample in samples), key=_order)
        scores = list(_scores(log, rows))
    except (AttributeError, KeyError, TypeError) as error:
        raise context.error(f"it is not a log as Inspect writes them ({error!r}).") from None
    results = log.get("results") or {}
    if not rows:
        raise context.error("the log holds no samples. Run it again without --no-log-samples.")
    if len(rows) < (total := results.get("total_samples", 0)) and not results.get("early_stopping"):
        raise context.error(
            f"the log is truncated: it holds {len(rows):,} of the run's {total:,} samples. {_RETRY}"
        )
    if not scores:
        raise context.error("no sample has a score. Score the log with `inspect score`.")
    context.details["log"] = tuple(scores)
    context.details["model"] = log["eval"]["model"]
    return rows


def _order(row: Mapping[str, Any]) -> tuple[str, int]:
    name = row["sample_id"]
    return name if isinstance(name, str) else str(name).zfill(20), row["epoch"]


def _row(spec: Mapping[str, Any], sample: Mapping[str, Any]) -> dict[str, Any]:
    row = {
        "model": spec["model"],
        "task": spec["task"],
        "sample_id": sample["id"],
        "epoch": sample["epoch"],
        "input": _text_of(sample.get("input")),
        "target": _text_of(sample.get("target")),
        "error": (sample.get("error") or {}).get("message"),
    }
    for scorer, score in (sample.get("scores") or {}).items():
        row |= _values(_column(scorer), score["value"])
    return row | {"metadata": sample.get("metadata") or {}}


def _text_of(content: Any) -> str:
    """A prompt without the ids that its messages get in each run."""
    if isinstance(content, list):
        return "\n".join(map(_text_of, content))
    if isinstance(content, dict):
        return _text_of(content.get("content", content.get("text")))
    return "" if content is None else str(content)


def _column(scorer: str) -> str:
    return f"{scorer}_score" if scorer in (*_OWN_COLUMNS, "id") else scorer


def _values(column: str, value: Any) -> dict[str, Any]:
    """A score as numbers, by column. An unscored sample has NaN or null, which gives none."""
    parts = {f"{column}.{k}": v for k, v in value.items()} if isinstance(value, dict) else None
    numbers = {name: _number(each) for name, each in (parts or {column: value}).items()}
    return {name: each for name, each in numbers.items() if each is not None and each == each}


def _number(value: Any) -> Any:
    """As Inspect converts it, except that what it would count as 0 with a warning is kept."""
    if isinstance(value, str):
        if (grade := _GRADES.get(value, _ANSWERS.get(value.lower()))) is not None:
            return grade
        with suppress(ValueError):
            return float(value) if math.isfinite(float(value)) else value
    return float(value) if isinstance(value, int | float) else value


def _scores(log: Mapping[str, Any], rows: list[dict[str, Any]]) -> Iterator[Score]:
    """Each score. One that Inspect reduces other than by the mean gets a column of its own."""
    results = log.get("results") or {}
    headline = results.get("headline") or {}
    columns = dict.fromkeys(name for row in rows for name in row if name not in _OWN_COLUMNS)
    described = set()

    def is_minor(score: Mapping[str, Any]) -> bool:
        keys = {"scorer": "scorer", "score": "name", "reducer": "reducer"}
        return any(headline.get(key) not in (None, score.get(own)) for key, own in keys.items())

    for score in sorted(results.get("scores") or (), key=is_minor):
        scorer, reducer = _column(score["scorer"]), score.get("reducer")
        column = scorer if scorer in columns else f"{scorer}.{score['name']}"
        if column not in columns:
            continue
        if reducer not in (None, "mean"):
            reduced = {
                str(each["sample_id"]): _values(scorer, each["value"]).get(column)
                for entry in log.get("reductions") or ()
                if (entry["scorer"], entry.get("reducer")) == (score["scorer"], reducer)
                for each in entry["samples"]
            }
            column = f"{column}/{reducer}"
            for row in rows:
                row[column] = reduced.get(str(row["sample_id"]))
        metrics = {each["name"].rpartition("/")[2]: each for each in score["metrics"].values()}
        clusters = (each.get("params", {}).get("cluster") for each in score["metrics"].values())
        cluster = next((f"metadata.{name}" for name in clusters if name), None)
        reported = metrics.get("accuracy", metrics.get("mean", {})).get("value")
        described.add(column)
        yield Score(column, cluster, reported, "accuracy" in metrics)
    yield from (Score(column) for column in columns if column not in described)
