"""Recomputing a saved summary from its inputs."""

import json
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from geinfer.data.frames import Data
from geinfer.errors import GEInferError, InputError, LeakageWarning
from geinfer.io.writing import PathLike
from geinfer.options import check_choice
from geinfer.records.audit import verdict_line
from geinfer.records.base import FORMAT_VERSION
from geinfer.records.loading import contradictions, parts_of, place_of, read_record
from geinfer.records.provenance import (
    CheckedInput,
    Discrepancy,
    Input,
    InputStatus,
    Provenance,
    Verification,
)
from geinfer.records.report import status_in_words
from geinfer.records.summary import RiskSummary
from geinfer.summary.provenance import as_arguments, digest_of, exists, library_versions, locate

# Another processor or BLAS changes the last few digits.
_RELATIVE_TOLERANCE = 1e-9
_PROSE = {
    "notes",
    "secondary_notes",
    "note",
    "reason",
    "message",
    "remedy",
    "estimand",
    "unavailable",
    "event",
}
_SECTIONS_OF_POINTS = ("estimates", "slices", "calibration", "net_benefit")
_POINTS_AND_COUNTS = ("point", "n", "by", "value", "at", "threshold", "act_on_all")
# Checks come and go between releases, so their findings can't be compared one by one.
_FINDINGS = ("independence", "findings")
_FROM_ANOTHER_RELEASE = (
    "The summary comes from another release, so its inputs, counts, points and verdict must agree, "
    "while its bounds and audit may have changed with the methods."
)
_ABSENT = "(absent)"


def verify_summary(
    summary: RiskSummary | PathLike,
    inputs: Mapping[str, Data] | None,
    summarize: Callable[..., RiskSummary],
) -> Verification:
    """Compare a summary with what `summarize` makes of its provenance."""
    saved = summary if isinstance(summary, RiskSummary) else read_record(summary, RiskSummary)
    folder = Path() if isinstance(summary, RiskSummary) else Path(summary).expanduser().parent
    source, given = saved.provenance, dict(inputs or {})
    for name in given:
        check_choice("input", name, [each.name for each in source.inputs])
    found = {each.name: given.get(each.name, locate(each, folder)) for each in source.inputs}
    checked = [_check(each, found[each.name], source) for each in source.inputs]

    now = library_versions()
    made_by = (source.versions.get("geinfer"), source.made_in_format)
    earlier = made_by != (now["geinfer"], FORMAT_VERSION)
    problems = [f"The summary contradicts itself: {each}." for each in contradictions(saved)]
    binding: list[_Value] = []
    revisable: list[_Value] = []
    try:
        _refuse_incomplete(source, checked)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LeakageWarning)
            again = summarize(**as_arguments(source, found))
    except GEInferError as error:
        problems.append(f"It can't be recomputed. {error}")
    else:
        for value in _values(_content(saved), _content(again), ()):
            if not earlier:
                binding.append(_with_earlier_names(value, source, again.provenance))
            elif value.carries_over:
                (revisable if value.depends_on_methods else binding).append(value)
        if earlier and again.verdict != saved.verdict:
            problems.append(_why_the_verdict_fell(saved, again))
    differences = _differences(binding)
    notes = [
        f"The summary was made with {name} {version}; this is {now[name]}."
        for name, version in source.versions.items()
        if now.get(name, version) != version
    ]
    return Verification(
        verified=not (problems or differences) and all(c.status == "unchanged" for c in checked),
        verdict=saved.verdict,
        inputs=tuple(checked),
        differences=differences,
        changes=_differences(revisable),
        problems=tuple(problems),
        n_numbers=sum(type(value.old) in (int, float) for value in binding),
        notes=(*([_FROM_ANOTHER_RELEASE] if earlier else []), *notes),
    )


class _Value(NamedTuple):
    """One value of the JSON, as saved and as recomputed."""

    steps: tuple[str | int, ...]
    old: Any
    new: Any

    @property
    def is_prose(self) -> bool:
        return not _PROSE.isdisjoint(self.steps)

    @property
    def carries_over(self) -> bool:
        """Whether another release reported this figure, so that the two can be compared."""
        worded = self.is_prose or self.steps[-1] == "method" or self.steps[:2] == _FINDINGS
        return not (worded or self.old is _ABSENT or self.old is None)

    @property
    def depends_on_methods(self) -> bool:
        """False for the counts and points, on which every release must agree."""
        section, name = self.steps[0], self.steps[-1]
        if section in ("rows", "class_counts", "baselines"):
            # A summary withholds the labels that are each row's own text.
            return section == "class_counts" and self.new is _ABSENT
        # Which rows are flagged and how a curve is smoothed are matters of method too.
        if not {"leak_effect", "curve"}.isdisjoint(self.steps):
            return True
        return section not in _SECTIONS_OF_POINTS or name not in _POINTS_AND_COUNTS


def _differences(values: list[_Value]) -> tuple[Discrepancy, ...]:
    return tuple(
        Discrepancy(field=reduce(place_of, steps, ""), saved=_shown(old), recomputed=_shown(new))
        for steps, old, new in values
        if not _agree(old, new)
    )


def _why_the_verdict_fell(saved: RiskSummary, again: RiskSummary) -> str:
    was, now = (status_in_words(each.verdict or "none") for each in (saved, again))
    sentences = [f"The verdict was {was}, and under today's methods it is {now}."]
    if again.independence.status != saved.independence.status:
        sentences.append(verdict_line(again.independence).text)
    statuses = {each.text: each.status for each in saved.requirements}
    for each in again.requirements:
        if each.status != statuses.get(each.text):
            bound = "" if each.bound is None else f", with a bound of {each.bound:.4g}"
            sentences.append(f"{each.text} is {status_in_words(each.status)}{bound}.")
            sentences += [(each.deciding and each.deciding.reason) or "", each.reason or ""]
    return " ".join(filter(None, sentences))


def _check(recorded: Input, data: Any, source: Provenance) -> CheckedInput:
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if data is None or (path is not None and not exists(Path(path).expanduser())):
        return CheckedInput(name=recorded.name, path=path or recorded.path, status="missing")
    if recorded.path is not None and path is None:
        raise InputError(f"{recorded.name} was the file {recorded.path}, so give it as a file.")
    digest = digest_of(data, recorded.name, source.read_options, of_bytes=recorded.path is not None)
    status: InputStatus = "unchanged" if digest == recorded.sha256 else "changed"
    return CheckedInput(name=recorded.name, path=path, status=status)


def _refuse_incomplete(source: Provenance, checked: list[CheckedInput]) -> None:
    if source.unsaved:
        raise InputError(f"JSON could not hold these arguments: {', '.join(source.unsaved)}.")
    if missing := [each.name for each in checked if each.status == "missing"]:
        raise InputError(
            f"Say where to find {', '.join(missing)}, as in --input {missing[0]}=FILE (inputs= in "
            "Python). Only inputs that were given as paths are found by themselves."
        )


def _with_earlier_names(value: _Value, earlier: Provenance, now: Provenance) -> _Value:
    """Notes name the files, which may since have been renamed."""
    text, paths = value.new, {each.name: each.path for each in earlier.inputs}
    if value.is_prose and isinstance(text, str) and text != value.old:
        for each in now.inputs:
            if each.path and (was := paths.get(each.name)):
                text = text.replace(Path(each.path).name, Path(was).name)
    return value._replace(new=text)


def _content(summary: RiskSummary) -> dict[str, Any]:
    """The summary's JSON, less what is not a result."""
    content: dict[str, Any] = json.loads(summary.to_json())
    del content["provenance"]
    # Each estimate repeats the summary's audit, which `contradictions` holds it to.
    for estimate in content["estimates"].values():
        del estimate["independence"]
    return content


def _values(old: Any, new: Any, steps: tuple[str | int, ...]) -> Iterator[_Value]:
    if isinstance(old, dict | list) and (old or type(old) is type(new)):
        olds, news = parts_of(old), parts_of(new)
        for step in olds | news:
            yield from _values(olds.get(step, _ABSENT), news.get(step, _ABSENT), (*steps, step))
    else:
        yield _Value(steps, old, new)


def _agree(old: Any, new: Any) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=_RELATIVE_TOLERANCE)
    return bool(old == new)


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 200 else text[:197] + "..."
