"""What a summary says of censored follow-up, and of a column that may be one and wasn't named."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from geinfer.data.binding import Bound
from geinfer.data.observations import Observations, present
from geinfer.data.vectors import as_numbers, not_numbers
from geinfer.errors import InputError
from geinfer.stats.metrics.censoring import FollowUp
from geinfer.stats.metrics.ranks import RankedArea

# These match whole names, in lower case and less their punctuation.
_UNIT = r"(time|times|years?|yrs|months?|weeks?|days?|duration)"
_TIME = re.compile(rf"t|({_UNIT}|in|obs|observed|os|pfs|dfs|rfs|efs|fu|lenfol|tenure)+")
_FOLLOW_UP = re.compile(
    rf".*(followup|{_UNIT}to(event|death|default|failure|relapse|recurrence)).*|tte"
    rf"|(surv|survival|event|censor|censoring|fu|os|pfs|dfs|rfs|efs)(in)?{_UNIT}+"
)
_STATUS = re.compile(r".*(event|status|cens|dead|death|died).*|e|delta")
# How often an event comes before a row without one, where that alone marks a time as follow-up.
_EVENTS_FIRST = 0.7


def outcome_counts(data: Observations) -> dict[str, int]:
    """How many rows had the event by the horizon, reached it without, or were censored sooner."""
    follow_up = FollowUp.of(data)
    events, censored = int(follow_up.event.sum()), int(follow_up.censored.sum())
    if (horizon := data.horizon) is None:
        return {"event": events, "censored": censored}
    return {
        f"event by {horizon:g}": events,
        f"no event by {horizon:g}": data.n - events - censored,
        f"censored before {horizon:g}": censored,
    }


def unnamed_follow_up(rows: Bound, ignore: Collection[object] = ()) -> list[str]:
    """A note for each column that may be censored follow-up. One that plainly is, is an error."""
    notes, label = [], _letters(rows.columns.get("y_true", ""))
    for name, events_first in _times_that_end_early(rows.observations, ignore):
        fault = (
            "a row whose follow-up ended early counts as one without the event, which biases "
            f"every figure. Give follow_up={name!r} (--follow-up) and horizon= (--horizon). If the "
            f"column means something else, give ignore=[{name!r}] (--ignore)."
        )
        named = _FOLLOW_UP.fullmatch(_letters(name)) or _STATUS.fullmatch(label)
        if named or events_first >= _EVENTS_FIRST:
            raise InputError(
                f"Column {name!r} looks like the time to the event. As things stand, {fault}"
            )
        notes.append(f"If column {name!r} is the time to the event, {fault}")
    return notes


def _times_that_end_early(
    data: Observations, ignore: Collection[object]
) -> Iterator[tuple[str, float]]:
    """Columns named like a time, in which a row without the event ends before an event comes.

    Each comes with the chance that an event's time is the shorter.
    """
    if data.follow_up is not None or len(data.classes or ()) != 2 or data.others is None:
        return
    # With no positive class, either may be the event.
    codes = (0, 1) if data.positive is None else (data.positive,)
    for name, read in data.others.readers.items():
        letters = _letters(name)
        if name in ignore or not (_TIME.fullmatch(letters) or _FOLLOW_UP.fullmatch(letters)):
            continue
        if not_numbers(cells := read()).any():
            continue
        times = as_numbers(cells)
        kept = np.isfinite(times)
        times, labels = times[kept], present(data.y_true)[kept]
        if len(np.unique(labels)) < 2 or times.min() < 0:
            continue
        chances = [
            RankedArea(event, -times, np.ones(len(times))).value()
            for event in (labels == code for code in codes)
            if times[~event].min() < times[event].max()
        ]
        if chances:
            yield name, max(chances)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())
