"""How a report words numbers, lists, and notes that were written for the analyst."""

import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import bracketed, rounder_for
from geinfer.records.results import CutOff, Quantity, Results

_Part = TypeVar("_Part")

_OTHER_NAMES = {"recall": "sensitivity", "precision": "PPV"}
_ROLES = {
    "y_true": "label",
    "y_pred": "prediction",
    "y_prob": "probability",
    "y_score": "score",
    "y_logit": "logit",
}
_PROSE = frozenset(
    {"note", "notes", "secondary_notes", "reason", "message", "remedy", "unavailable"}
)
_ROLE = "|".join(_ROLES)
_CODE = re.compile(
    rf"""(?P<quoted>(?<!\w)'[^']*'|"[^"]*"|\w\([^()]*\))
    | \s\((?:--[a-z]|geinfer\ [a-z]|(?:{_ROLE})\b)[^()]*\)
    | (?:(?<=\s)|^)(?P<argument>[a-z_]+)=
      (?P<value>'[^']*'|"[^"]*"|\[[^]]*]|\{{[^}}]*}}|[\w.]*\w)?
    | (?P<after_no>\bno\ )?\b(?P<role>{_ROLE})\b
    | \bgeinfer\.(?P<function>[a-z_]+)""",
    re.VERBOSE,
)


def in_plain_words(part: _Part, *, is_prose: bool = False) -> _Part:
    """A copy of a record, for display alone, whose notes name no argument in Python's notation.

    No sentence is left out. The author's own text, metrics' names and quoted values are kept.
    """
    item: Any = part
    if isinstance(item, str):
        item = _CODE.sub(_spelled_out, item) if is_prose else item
    elif isinstance(item, Mapping):
        item = {key: in_plain_words(each, is_prose=is_prose) for key, each in item.items()}
    elif isinstance(item, tuple) and item and (is_prose or is_dataclass(item[0])):
        item = tuple(in_plain_words(each, is_prose=is_prose) for each in item)
    elif is_dataclass(item):
        parts = {f.name: getattr(item, f.name) for f in fields(item)}
        item = copy(item)
        for name, value in parts.items():
            object.__setattr__(item, name, in_plain_words(value, is_prose=name in _PROSE))
    return cast(_Part, item)


def _spelled_out(found: re.Match[str]) -> str:
    if found["argument"]:
        name, value = role_in_words(found["argument"]), (found["value"] or "").strip("[]{}")
        value = {"True": "yes", "False": "no"}.get(value, value)
        return f"the \u201c{name}\u201d setting" + (f" ({value})" if value else "")
    if found["role"]:
        article = f"{found['after_no']}column for the " if found["after_no"] else "the "
        return article + _ROLES[found["role"]]
    if found["function"]:
        return f"geinfer's {found['function'].replace('_', ' ')}"
    return found["quoted"] or ""


def role_in_words(name: str) -> str:
    """The name of a column's role or of an option, without Python's notation."""
    return _ROLES.get(name, name.replace("_", " "))


def reported(summary: Results) -> dict[str, GEEstimate]:
    """The estimates, less those that only repeat another."""
    return {name: each for name, each in summary.estimates.items() if name not in summary.redundant}


def is_learner(summary: Results) -> bool:
    """Whether a way of fitting models was judged by resampling, and not one model on a test set."""
    return summary._headline.method != "test_set"


def rows_in_words(summary: Results) -> str:
    """The rows and their design. An effective size belongs to one metric, which is named."""
    headline = summary._headline
    words, size = replace(headline, effective_n=None)._data_in_words(), headline.effective_n
    # Of independent, equal rows it is only a rate's denominator.
    plain = headline.design == "iid" and not headline.undeclared and not is_weighted(summary)
    if size is None or plain or round(size) == headline.n:
        return words
    return f"{words} (for {headline.metric}, an effective sample size of {size:,.0f})"


def is_weighted(summary: Results) -> bool:
    """Whether sampling weights were given."""
    inputs = (each.name for each in summary.provenance.inputs)
    return "weight" in (*summary._headline.columns, *inputs)


def cut_off_in_words(cut_off: CutOff) -> str:
    """Such as ``a cut-off of 0.05``."""
    if cut_off.chosen:
        return f"a cut-off of {cut_off.value:.10g}"
    return f"the default cut-off of {cut_off.value:.10g}, which nobody chose"


def at_cut_off(summary: Results, metric: str) -> str:
    """What to put after a metric's name, if it depends on the cut-off."""
    found = summary.cut_off
    return f" at {found.value:.10g}" if found and metric in found.metrics else ""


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
        lines.append(note if len(about) == out_of else f"{in_prose(named)}: {note}")
    return lines
