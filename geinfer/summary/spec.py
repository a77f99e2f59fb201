"""The arguments of `summarize`, read from a TOML file."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from geinfer.errors import InputError
from geinfer.io.options import ReadOptions
from geinfer.io.writing import PathLike, note_input
from geinfer.options import check_choice

_FILES = ("predictions", "labels", "train", "test")


def read_spec(path: PathLike, keywords: Collection[str]) -> dict[str, Any]:
    """The spec's keys as keywords. Its files are relative to its own folder."""
    path = Path(path).expanduser()
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read the spec {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The spec {path} is not valid TOML in UTF-8: {error}.") from error
    note_input(path)
    spec = {key.replace("-", "_"): value for key, value in content.items()}
    for key in spec:
        try:
            check_choice("key", key, keywords)
        except InputError as error:
            raise InputError(f"In the spec {path}: {error}") from None
    if not isinstance(reading := spec.get("read_options", {}), dict):
        raise InputError(f"In the spec {path}, read_options must be a table.")
    for key in reading:
        check_choice("read option", key, ReadOptions.__annotations__)
    return spec | {key: _files(path, key, spec[key]) for key in _FILES if key in spec}


def _files(spec: Path, key: str, value: object) -> Any:
    if isinstance(value, str):
        return spec.parent / Path(value).expanduser()
    if key == "train" and isinstance(value, dict):
        return {name: _files(spec, f"train.{name}", file) for name, file in value.items()}
    several = ", or a table of names and files" if key == "train" else ""
    raise InputError(f"In the spec {spec}, {key} must be a file's name{several}; got {value!r}.")
