"""Matches of texts, images and embeddings, and which of them chance does not explain.

Coincidences come with near misses, and copies stand alone.

Scores add up the columns as if they were independent, which clusters and related columns make far
too confident. So the chance of a match is also read off the row's other neighbours: their number
falls by a factor of e for each `scale` of score, and that trend is extended to the partner's score.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.leakage.table import Pairs, joined

Neighbours: TypeAlias = Callable[[IntArray], FloatArray]
"""For some pairs, their row's score against each reference; -inf for itself and its partner."""

SURPRISE_SCALES = (0.6, 4.0)
_NEIGHBOURS = 256
_FAMILY = 8
_FEWEST_REFERENCES = 8
_CELLS = 50_000_000
_MEASURED = (16, 400)
_BLOCK = 4_000_000


@dataclass(frozen=True)
class Crowding:
    """The log of the number of references expected to score as highly as each pair."""

    alone: FloatArray
    in_family: FloatArray
    """The same, with a few closest neighbours taken to be copies too."""


def crowding(
    scores: FloatArray,
    neighbours: Neighbours,
    *,
    n_references: int,
    cost: float,
    scales: tuple[float, float] = SURPRISE_SCALES,
) -> Crowding:
    """Measure the neighbourhoods of as many pairs as a linear budget allows.

    The others are discounted by the median of what the measured ones lost. `cost` is the number of
    cells that one pair's neighbours take to score.
    """
    if n_references < _FEWEST_REFERENCES or not len(scores):
        return Crowding(*np.full((2, len(scores)), -np.inf))
    size = min(len(scores), int(np.clip(_CELLS // max(cost, 1), *_MEASURED)))
    measured = np.argsort(scores, kind="stable")[np.linspace(0, len(scores) - 1, size, dtype=int)]
    depth = int(np.clip(n_references // 4, _FEWEST_REFERENCES - 2, _NEIGHBOURS))
    step = max(_BLOCK // n_references, 1)
    best = np.vstack(
        [
            _highest(neighbours(measured[start : start + step]), depth)
            for start in range(0, size, step)
        ]
    )
    expected = np.empty((2, len(scores)))
    for result, skipped in zip(expected, (1, min(_FAMILY, depth // 3)), strict=True):
        found = _extended(scores[measured], best[:, skipped:], skipped + 1, scales)
        kept = np.median((np.log(n_references) - found) / np.maximum(scores[measured], 1e-9))
        result[:] = np.log(n_references) - kept * scores
        result[measured] = found
    return Crowding(*expected)


def _highest(scores: FloatArray, depth: int) -> FloatArray:
    return -np.sort(np.partition(-scores, depth - 1, axis=1)[:, :depth], axis=1)


def _extended(
    scores: FloatArray, best: FloatArray, first_rank: int, scales: tuple[float, float]
) -> FloatArray:
    log_ranks = np.log(np.arange(first_rank, first_rank + best.shape[1]))
    scale = np.clip((best[:, 0] - best[:, -1]) / (log_ranks[-1] - log_ranks[0]), *scales)
    expected: FloatArray = np.max(log_ranks - (scores[:, None] - best) / scale[:, None], axis=1)
    return expected


IDENTIFYING = np.log(0.01)
"""A row identifies if it is expected to match fewer references than this, as a log."""

_FALSE_DISCOVERY_RATE = 0.005
_FLAGGED_IN_A_CROWD = np.log(0.1)
_LEAST_SHARE_ALONE = 0.25
_LEAST_SHARE_IN_FAMILIES = 0.75

Crowds: TypeAlias = Callable[[IntArray], Crowding]


@dataclass(frozen=True)
class Verdict:
    """One entry for each match."""

    copies: BoolArray
    doubtful: BoolArray
    """Matches in small, isolated families: several copies of one row, or very tight clusters."""


@dataclass(frozen=True)
class Matches:
    """What a search found."""

    copies: Pairs
    doubtful: Pairs = field(default_factory=lambda: joined([]))
    n_coincidences: int = 0


def matches_of(pairs: Pairs, verdict: Verdict, extend: Callable[[Pairs], Pairs]) -> Matches:
    """Sort judged pairs. `extend` turns them into pairs of every row that they stand for."""
    explained = extend(pairs.take(~verdict.copies & ~verdict.doubtful))
    return Matches(
        extend(pairs.take(verdict.copies)), extend(pairs.take(verdict.doubtful)), len(explained)
    )


def merged(parts: list[Matches]) -> Matches:
    """The results of several searches, as one."""
    return Matches(
        joined(part.copies for part in parts).one_each(),
        joined(part.doubtful for part in parts).one_each(),
        max((part.n_coincidences for part in parts), default=0),
    )


def judge(expected: FloatArray, crowds: Crowds, n_sought: float) -> Verdict:
    """Decide on matches found among `n_sought` distinct rows.

    `expected` is the log number of references that each would match under independence, and
    `crowds` measures some of them against their neighbours. Nothing is a copy unless the matches
    pass the Benjamini-Hochberg test over all rows sought; then every unlikely one is.
    """
    copies, doubtful = np.zeros((2, len(expected)), dtype=np.bool_)
    unlikely = np.flatnonzero(expected < IDENTIFYING)
    if not _discoveries(expected[unlikely], n_sought):
        return Verdict(copies, doubtful)
    crowd = crowds(unlikely)
    alone, in_family = (
        _discoveries(np.maximum(expected[unlikely], measured), n_sought)
        for measured in (crowd.alone, crowd.in_family)
    )
    # In clustered data a few clusters have just two members, and those look like copies.
    if alone >= _LEAST_SHARE_ALONE * len(unlikely):
        copies[unlikely] = np.minimum(crowd.alone, crowd.in_family) < _FLAGGED_IN_A_CROWD
    elif in_family >= _LEAST_SHARE_IN_FAMILIES * len(unlikely):
        doubtful[unlikely] = True
    return Verdict(copies, doubtful)


def _discoveries(log_chances: FloatArray, n_sought: float) -> int:
    ranks = np.arange(1, len(log_chances) + 1)
    passing = np.sort(log_chances) <= np.log(_FALSE_DISCOVERY_RATE * ranks / max(n_sought, 1))
    return int(ranks[passing].max(initial=0))
