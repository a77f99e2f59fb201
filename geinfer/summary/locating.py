"""Finding a summary's files again, without its record saying whose folders they are in."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from geinfer.records.provenance import Input

# Enough to pick a folder from among its neighbours, and too few to give its name away.
_DIGITS = 3


def public_path(named: str, others: Sequence[str]) -> str:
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


def trail_to(location: Path) -> str:
    """A short checksum of each name on the way from the root to a file."""
    return "-".join(map(_checksum, location.parts[1:]))


def originals(recorded: Input) -> Iterator[Path]:
    """The file where it was when the summary was made, if it is still there."""
    if recorded.location is not None:
        yield Path(recorded.location)
    if recorded.trail is not None:
        yield from _follow(Path(Path.cwd().anchor), recorded.trail.split("-"))


def locate(recorded: Input, folder: Path) -> Path | None:
    """The input of a summary saved in `folder`. A copy that travelled with it comes first."""
    if recorded.path is None:
        return None
    return next((place for place in _places(recorded, folder) if os.access(place, os.F_OK)), None)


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
            yield from (place for place in _follow(base, steps[start:]) if place.name == path.name)


def _follow(folder: Path, steps: Sequence[str]) -> Iterator[Path]:
    if not steps:
        yield folder
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return
    for entry in entries:
        if _checksum(entry.name) == steps[0]:
            yield from _follow(entry, steps[1:])


def _checksum(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:_DIGITS]
