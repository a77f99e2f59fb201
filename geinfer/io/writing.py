"""Writing files so that a failure never costs an earlier file or an input."""

import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from geinfer.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

_RECORD_FORMATS = (".json", ".html", ".md", ".tex", ".csv", ".txt")
_OTHER_SPELLINGS = {".htm": ".html", ".markdown": ".md"}
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

# These are kept for the process, not for a call or in a record, since a file's values reach a
# record by many ways: as a path, a frame that was read earlier, or a column cut from that frame.
_inputs: set[Path] = set()
_saved_records: dict[Path, tuple[int, int]] = {}
_unfinished: set[Path] = set()


def note_input(path: PathLike) -> None:
    """Remember a file or folder that was read, so that no record is saved over it."""
    _inputs.add(Path(path).expanduser().resolve())


def write_record(path: PathLike, text: str, inputs: Iterable[PathLike]) -> None:
    """Write a record's text, unless `path` is among `inputs` or the data that was read."""
    target = _destination(path)
    holds_data = target.exists() and _saved_records.get(target) != _version(target)
    refuse_overwriting([path], [*inputs, *(tuple(_inputs) if holds_data else ())])
    write_text(path, text)
    _saved_records[target] = _version(target)


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def record_format(path: PathLike) -> str:
    """The format in which a record is saved to `path`, as its usual extension."""
    suffix = Path(path).suffix.lower()
    suffix = _OTHER_SPELLINGS.get(suffix, suffix)
    if suffix not in _RECORD_FORMATS:
        known = ", ".join(_RECORD_FORMATS)
        raise InputError(f"Can't tell how to save {path}. End its name with one of: {known}.")
    return suffix


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same extensions, which replaces `path` on success."""
    target = _destination(path)
    temporary = target.with_name(f".{os.urandom(4).hex()}.{target.name[-100:]}")
    try:
        with _removed_afterwards(temporary):
            if target.exists():
                temporary.touch(0o600)  # the file that it replaces may be private
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = os.fspath(path)
        raise


@contextmanager
def _removed_afterwards(temporary: Path) -> Iterator[None]:
    """Remove a file on leaving, or on a signal that would end the process without unwinding."""
    # Only the main thread may set a handler, and the program's own handlers are left alone.
    in_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDING_SIGNALS if in_main and signal.getsignal(n) == signal.SIG_DFL]
    _unfinished.add(temporary)
    for number in taken:
        signal.signal(number, _clean_up_and_end)
    try:
        yield
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _clean_up_and_end(number: int, _frame: object) -> None:
    for temporary in tuple(_unfinished):
        temporary.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically, with its line ends as they are."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode("utf-8", "backslashreplace"))


def refuse_overwriting(
    outputs: Iterable[PathLike], inputs: Iterable[PathLike], *, allow_read_only: bool = False
) -> None:
    """Refuse an output that is an input under any name, read-only, named twice, or no file."""
    sources = [Path(source).expanduser() for source in inputs]
    seen: set[Path] = set()
    for output in outputs:
        target = _destination(output)
        for source in sources:
            if target.exists() and source.exists() and _is_or_holds(source, target):
                raise InputError(
                    f"Writing {output} would overwrite the input {source}. Choose another name."
                )
        # Renaming over a file ignores its permissions.
        if not allow_read_only and target.exists() and not target.stat().st_mode & 0o222:
            raise InputError(f"{output} is read-only. Remove it, or choose another name.")
        if target in seen:
            raise InputError(f"{output} is named as an output twice. Give each its own name.")
        seen.add(target)


def _is_or_holds(source: Path, target: Path) -> bool:
    """Whether `target` is the input, or a data file inside an input that is a folder."""
    if source.is_dir() and target.is_relative_to(source.resolve()):
        return target.suffix.lower() not in set(_RECORD_FORMATS) - {".csv"}
    return target.samefile(source)


def _destination(path: PathLike) -> Path:
    """The file that `path` stands for, through any links."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "not a regular file"
        raise InputError(f"Can't write {path}: it is {kind}. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Can't write {path}: the folder {target.parent} does not exist.")
    return target
