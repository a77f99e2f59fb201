"""Words and number formats that the report's sections share."""

from collections.abc import Iterable, Mapping

from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import bracketed, rounder_for
from geinfer.records.parts import Quantity
from geinfer.records.render.document import Tone

TONES: Mapping[str, Tone] = {
    "met": "good",
    "not met": "bad",
    "invalid": "bad",
    "inconclusive": "caution",
}
_OTHER_NAMES = {"recall": "sensitivity", "precision": "PPV"}


def status_in_words(status: str) -> str:
    """``not_met`` as ``not met``."""
    return status.replace("_", " ")


def metric_title(name: str, estimate: GEEstimate) -> str:
    """A metric's name with its averaging, or with the name that clinicians know it by."""
    if estimate.average in ("macro", "weighted"):
        return f"{estimate.metric} ({estimate.average})"
    return f"{name} ({_OTHER_NAMES[name]})" if name in _OTHER_NAMES else name


def point_and_interval(found: Quantity | GEEstimate) -> tuple[str, str]:
    """A point and its interval, rounded to what the interval supports."""
    if found.point is None:
        return "undefined", ""
    write = rounder_for(found.point, found.interval)
    return write(found.point), bracketed(found.interval, write)


def with_interval(found: Quantity | GEEstimate) -> str:
    """A point followed by its interval, if it has one."""
    point, interval = point_and_interval(found)
    return point if found.interval is None else f"{point} {interval}"


def share(count: int, total: int) -> str:
    """A count as a percentage that is never rounded to none or to all."""
    text = f"{100 * count / total:.3g}%"
    return "over 99.9%" if text == "100%" and count != total else text


def in_prose(items: Iterable[str]) -> str:
    """``a, b and c``."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def grouped(notes: Iterable[tuple[str, str]], out_of: int = 0) -> list[str]:
    """Each note once, after the things it is about; bare if it is about all `out_of` of them."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, note in notes:
        subjects.setdefault(note, {})[subject] = None
    lines = []
    for note, about in subjects.items():
        named = list(about) if len(about) <= 8 else [*list(about)[:6], f"{len(about) - 6} others"]
        bare = len(about) == out_of or (len(about) == 1 and note.startswith(f"{named[0]} "))
        lines.append(note if bare else f"{in_prose(named)}: {note}")
    return lines
