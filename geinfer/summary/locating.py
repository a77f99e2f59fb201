"""Finding a summary's files again, without its record saying whose folders they are in."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from geinfer.records.provenance import Input, follow_trail, originals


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
            yield from (
                place for place in follow_trail(base, steps[start:]) if place.name == path.name
            )
