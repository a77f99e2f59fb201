"""Recording what a summary was given, and turning that back into arguments.

Files are found again without the record saying whose folders they are in.
"""

import hashlib
import json
import math
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geinfer import __version__
from geinfer.data.frames import as_frame, path_of, read_deferring
from geinfer.data.roles import ROLE_NAMES, is_name, is_names, takes_columns
from geinfer.errors import GEInferError
from geinfer.io import shards
from geinfer.records.base import FORMAT_VERSION
from geinfer.records.provenance import Input, Provenance, follow_trail, originals, trail_to
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import METRICS, resolve_metric

_LIBRARIES = ("numpy", "pandas", "scipy", "statsmodels", "scikit-learn", "pyarrow")
_EXACT_IN_FLOAT = 2**53
_STANDARD_INPUT = "-"
_COLUMNS = {*filter(takes_columns, ROLE_NAMES), "by", "embeddings"}
_NO_EFFECT_ON_NUMBERS = ("n_jobs", "progress", "on_leak")


@dataclass
class Recorder:
    """Reads each file once, and remembers everything that a summary was given."""

    read_options: Mapping[str, Any]
    options: Mapping[str, Any]
    """The arguments other than the data."""
    _inputs: dict[str, Any] = field(default_factory=dict)

    def data(self, name: str, data: Any) -> Any:
        """The data, read if it is a path."""
        if data is None:
            return None
        if not isinstance(data, str | os.PathLike):
            self._inputs[name] = data
            return _without_folder(data) if isinstance(data, pd.DataFrame) else data
        path = os.fspath(data)
        location = Path(path).expanduser().resolve()
        if name.partition(":")[0] in ("train", "test") and shards.stays_on_disk(path):
            digest, trail = file_digest(location), trail_to(location)
            self._inputs[name] = Input(name=name, sha256=digest, path=path, trail=trail)
            return path
        frame = read_deferring(path, **self.read_options)
        if path == _STANDARD_INPUT or not (location.is_file() or location.is_dir()):
            self._inputs[name] = frame
        else:
            digest, trail = file_digest(location), trail_to(location)
            self._inputs[name] = Input(name=name, sha256=digest, path=path, trail=trail)
        return _without_folder(frame)

    def training(self, train: Any) -> Any:
        """The training data: one set, or a mapping of names to sets."""
        if isinstance(train, Mapping) and all(map(_is_whole_set, train.values())):
            if list(train) == ["train"]:
                return self.data("train", train["train"])
            return {name: self.data(f"train:{name}", data) for name, data in train.items()}
        return self.data("train", train)

    def provenance(self, settled: Mapping[str, Any], seed: int) -> Provenance:
        """Arrays among the options become inputs; what JSON can't hold is named as unsaved.

        `settled` holds the options whose plain form only the data could decide.
        """
        saved, unsaved = {}, []
        for name, value in {**self.options, **settled}.items():
            if value is None or name in _NO_EFFECT_ON_NUMBERS:
                continue
            try:
                saved[name] = self._column(name, value) if name in _COLUMNS else _as_json(value)
            except TypeError:
                unsaved.append(name)
        files = [data.path or "" for data in self._inputs.values() if isinstance(data, Input)]
        inputs = [
            replace(data, path=_public_path(data.path or "", files))
            if isinstance(data, Input)
            else Input(name=name, sha256=digest_of(data, name, {}))
            for name, data in self._inputs.items()
        ]
        return Provenance(
            inputs=tuple(inputs),
            options={name: value for name, value in saved.items() if value is not None},
            read_options=_as_json(self.read_options),
            unsaved=tuple(unsaved),
            seed=seed,
            versions=library_versions(),
            made_in_format=FORMAT_VERSION,
            date=datetime.now(UTC).date().isoformat(),
        )

    def _column(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): self._column(f"{name}:{key}", each) for key, each in value.items()}
        named = is_names(value) if name in ("id", "group") else is_name(value)
        if name == "embeddings" or named or (name == "by" and isinstance(value, tuple)):
            return _as_json(value)
        self._inputs[name] = value
        return None


def _without_folder(frame: pd.DataFrame) -> pd.DataFrame:
    """Notes and findings name a frame by its file, and a report must not say where that is."""
    if (path := path_of(frame)) is None:
        return frame
    renamed = frame.copy(deep=False)
    renamed.attrs = {
        **frame.attrs,
        "geinfer": frame.attrs["geinfer"] | {"path": Path(path).name or path},
    }
    return renamed


def as_arguments(source: Provenance, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords with which `summarize` gives the same summary again."""
    arguments = {k: dict(v) if isinstance(v, Mapping) else v for k, v in source.options.items()}
    for name, data in inputs.items():
        argument, separator, key = name.partition(":")
        if separator:
            arguments.setdefault(argument, {})[key] = data
        else:
            arguments[argument] = data
    return arguments | {"read_options": dict(source.read_options)}


def digest_of(
    data: Any, name: str, read_options: Mapping[str, Any], *, of_bytes: bool = False
) -> str:
    """The digest of a file's bytes, or of the values in a file, frame or array."""
    if isinstance(data, str | os.PathLike):
        if of_bytes:
            return file_digest(Path(data).expanduser())
        data = read_deferring(data, **read_options)
    return frame_digest(as_frame(data, name))


@cache
def library_versions() -> dict[str, str]:
    """The versions of whatever computes a summary's numbers."""
    own = {"geinfer": __version__, "python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}


def _is_whole_set(value: object) -> bool:
    """Tells a mapping of names to sets from a dict of columns."""
    if isinstance(value, str | os.PathLike | Mapping) or hasattr(type(value), "columns"):
        return True
    return isinstance(value, pd.DataFrame) or getattr(value, "ndim", 1) == 2


def _as_json(value: Any) -> Any:
    """Raises `TypeError` for what would not come back as the same argument."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    if isinstance(value, Mapping):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset | pd.Index):
        items = [_as_json(each) for each in value]
        return sorted(items, key=str) if isinstance(value, set | frozenset) else items
    return _metric_label(value)


def _metric_label(metric: Any) -> str:
    """The text that stands for a built-in metric."""
    try:
        resolved: Metric = resolve_metric(metric)
        if resolved.built_in and type(resolved) in METRICS.values():
            return resolved.label
    except GEInferError:
        pass
    raise TypeError(type(metric))


def _public_path(named: str, others: Sequence[str]) -> str:
    """A file as a report names it: from the working folder, or else from the inputs' own."""
    path = Path(named).expanduser()
    if not path.is_absolute():
        return Path(named).as_posix()
    folders = [Path(each).expanduser().parent for each in others]
    shared = (base for base in path.parents if all(f.is_relative_to(base) for f in folders))
    for base in (Path.cwd(), next(shared, path.parent)):
        # From above the home folder, the path would be an absolute one in all but form.
        if path.is_relative_to(base) and base != base.parent and base not in Path.home().parents:
            return path.relative_to(base).as_posix()
    return path.name


def locate(recorded: Input, folder: Path) -> Path | None:
    """The input of a summary saved in `folder`. A copy that travelled with it comes first."""
    if recorded.path is None:
        return None
    return next(filter(exists, _places(recorded, folder)), None)


def exists(place: Path) -> bool:
    """Whether there is such a file or folder, or a file that matches such a glob."""
    return os.access(place, os.F_OK) or (shards.is_pattern(place) and bool(shards.files_in(place)))


def _places(recorded: Input, folder: Path) -> Iterator[Path]:
    path, above = Path(recorded.path or ""), folder.resolve().parents
    yield folder / path
    if Path.cwd() in above:
        yield path
    yield from originals(recorded)
    # A whole project may have moved, with the summary in one of its folders.
    yield from (parent / path for parent in above)
    yield from (path, folder / path.name)
    steps = recorded.trail.split("-") if recorded.trail else []
    for base in (folder, *above[:1]):
        for start in reversed(range(len(steps) - 1)):
            yield from (
                place for place in follow_trail(base, steps[start:]) if place.name == path.name
            )


def file_digest(path: Path) -> str:
    """The digest of a file's bytes; for a folder or glob, of its files' names and digests."""
    if path.is_dir() or shards.is_pattern(path):
        inside = (each for each in sorted(path.rglob("*")) if each.is_file())
        files = {each.relative_to(path).as_posix(): each for each in inside}
        # A folder's links are followed only by the reader of shards.
        files |= shards.files_in(path)
        listing = [(name, file_digest(each)) for name, each in files.items()]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def frame_digest(frame: pd.DataFrame) -> str:
    """The digest of a frame's column names and values, whichever dtypes happen to hold them."""
    named_levels = [level for level, name in enumerate(frame.index.names) if name is not None]
    columns = [pd.Series(frame.index.get_level_values(level)) for level in named_levels]
    columns += [frame.iloc[:, position] for position in range(frame.shape[1])]
    digest = hashlib.sha256()
    for column in columns:
        for piece in (str(column.name).encode(errors="backslashreplace"), *_pieces(column)):
            digest.update(len(piece).to_bytes(8, "little"))
            digest.update(piece)
    return digest.hexdigest()


def _pieces(column: "pd.Series[Any]") -> Iterator[bytes]:
    missing = column.isna().to_numpy()
    yield np.packbits(missing).tobytes()
    values = column[~missing]
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.dtype.categories.dtype)
    values = values.infer_objects()
    kind = values.dtype.kind
    if kind in "bf" or (kind in "iu" and values.between(-_EXACT_IN_FLOAT, _EXACT_IN_FLOAT).all()):
        yield (values.to_numpy(dtype="<f8") + 0.0).tobytes()
    elif (texts := _as_texts(values)) is not None:
        yield pc.binary_length(texts).to_numpy().astype("<i8").tobytes()
        yield "".join(texts.to_pylist()).encode()
    else:
        yield json.dumps(values.tolist(), default=_jsonable, skipkeys=True).encode()


def _as_texts(values: "pd.Series[Any]") -> Any:
    if not pd.api.types.is_string_dtype(values):
        return None
    try:
        return pa.array(values, type=pa.large_string())
    except (pa.ArrowException, UnicodeError):
        return None


def _jsonable(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else str(cell)
