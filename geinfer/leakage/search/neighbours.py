"""One similarity score for rows, and each row's best partners under it.

A pair scores the sum over columns of log(0.1 + 0.9 r), where r is how much likelier the two cells
are for a copy than for a stranger. A cell that is missing on either side scores 0. Candidates come
from sorted-neighbourhood blocking: the rows are sorted by several random keys, and a row is scored
against those beside it in each order. So a row costs the same in a table of any size.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.compiled import kernel
from geinfer.leakage.search.cells import SAMPLE, spaced, variety

DEPTH = 10
WIDTH = 0.02
"""How far a copy's number typically strays, in standard deviations."""

_CHANGED = 0.1  # The chance that a copy's cell is unrelated to the original's.
# The orders, and the rows scored to each side in each: in a large table, and in a small one.
_EFFORT = ((12, 3), (24, 8))
_CHUNK = 32  # Columns whose ratios can be multiplied without overflow.
_LARGE = 50_000
_FAR = 1e12
_REDUNDANT = 0.99  # The rank correlation at which a column repeats another.
_STEP, _RANGE = WIDTH / 4, 20  # The grid for densities, in standard deviations.
_HALF = round(_RANGE / _STEP)


@dataclass(frozen=True)
class Neighbours:
    """For each row sought, its best `DEPTH` partners in order, apart from an equal row."""

    rows: IntArray
    """-1 where there are too few."""
    scores: FloatArray
    own: FloatArray
    """What an equal row scores."""
    equal: BoolArray
    """Whether there is one."""

    def followed_by(self, other: "Neighbours") -> "Neighbours":
        """The results for these rows and then for others."""
        return Neighbours(
            *(np.concatenate([a, vars(other)[name]]) for name, a in vars(self).items())
        )

    def take(self, which: IntArray | BoolArray | slice) -> "Neighbours":
        """The results for some of the rows sought."""
        return Neighbours(*(array[which] for array in vars(self).values()))


def informative(rows: FloatArray, numeric: BoolArray) -> IntArray:
    """The columns to score: those that vary, less those that rise and fall with another."""
    sample, levels = spaced(rows, SAMPLE), variety(rows)
    best = np.argsort(-levels, kind="stable")[: np.count_nonzero(levels > 1)]
    if len(best) < 2:
        return best
    ranks = pd.DataFrame(sample[:, best]).rank(pct=True).fillna(0.5).to_numpy()
    alike = np.abs(np.corrcoef(ranks.T)) * np.outer(numeric[best], numeric[best]) > _REDUNDANT
    return np.asarray(best[~np.tril(alike, -1).any(axis=1)])


def search(
    references: FloatArray,
    numeric: BoolArray,
    queries: FloatArray,
    equal: IntArray,
    counted: BoolArray,
    rng: np.random.Generator,
) -> Neighbours:
    """Find the queries' neighbours among distinct references.

    `equal` is the reference that equals each query, or -1; it is no neighbour. Frequencies come
    from the references and the `counted` queries, less the query itself, so that a training row is
    treated just as a test row is. The other queries have no effect on the results for these.
    """
    columns = informative(references, numeric)
    n = len(references)
    # Single precision halves the memory that the search jumps about in.
    scaled = np.empty((len(columns), n + len(queries)), dtype=np.float32)
    heights = np.empty((2, len(columns), len(queries)), dtype=np.float32)
    bins = np.empty(scaled.shape, dtype=np.uint8)
    for j, column in enumerate(columns):
        both = references[:, column], queries[:, column]
        scaled[j] = _scaled(*both) if numeric[column] else np.r_[both]
        a, b = scaled[j, :n], scaled[j, n:]
        heights[:, j] = _ratios(np.r_[a, b[counted]], b, counted | (equal >= 0), numeric[column])
        bins[j] = _bins(scaled[j], n, numeric[column])
    known, sought, if_equal, if_close = (
        np.ascontiguousarray(each.T) for each in (scaled[:, :n], scaled[:, n:], *heights)
    )
    rows = np.full((len(sought), DEPTH), -1, dtype=np.intp)
    scores = np.full(rows.shape, -np.inf)
    passes, reach = _EFFORT[n < _LARGE]
    for _ in range(passes):
        keys, sought_keys = np.split(_keys(bins, rng), [len(known)])
        order, turn = np.argsort(keys), np.argsort(sought_keys)
        places = keys[order].searchsorted(sought_keys[turn])
        _scan(known, sought, if_equal, if_close, equal, order, turn, places, reach, rows, scores)
    cells = np.where(np.isnan(sought), 1, _CHANGED + if_equal + if_close)
    floor = len(columns) * np.log(_CHANGED)
    return Neighbours(
        rows, np.maximum(scores, floor), np.log(cells).sum(axis=1, dtype=float), equal >= 0
    )


def _scaled(known: FloatArray, sought: FloatArray) -> FloatArray:
    """In standard deviations from the median. An infinite cell counts as missing."""
    finite, both = known[np.isfinite(known)], np.r_[known, sought]
    largest = np.abs(finite).max(initial=0) or 1
    spread = np.std(finite / largest) if len(finite) else 0
    centre = np.median(spaced(finite, SAMPLE) / largest) if len(finite) else 0
    with np.errstate(over="ignore"):
        scaled = np.clip((both / largest - centre) / (spread or 1), -_FAR, _FAR)
    return np.where(np.isfinite(both), scaled, np.nan)


def _ratios(
    known: AnyArray, sought: AnyArray, among: BoolArray, numeric: bool
) -> tuple[FloatArray, FloatArray]:
    """The heights of the two kernels, equality and Cauchy, each over its mean for strangers."""
    known = known[~np.isnan(known)]
    ordered, turn = np.sort(known), np.argsort(sought)
    counts = np.empty(len(sought), dtype=np.intp)
    counts[turn] = ordered.searchsorted(sought[turn], "right") - ordered.searchsorted(sought[turn])
    weight = (1 - _CHANGED) * len(known)
    if_equal = weight / np.maximum(counts - among, 1)
    if not numeric:
        return if_equal, np.zeros(len(sought))
    a, b, tail = _steps(known), _steps(sought), int(1 / _STEP)
    cauchy = 1 / (1 + (np.arange(-tail, tail + 1) * _STEP / WIDTH) ** 2)
    close = np.convolve(np.bincount(a, minlength=2 * _HALF + 1), cauchy, "same")[b] - among
    return if_equal / 2, weight / np.maximum(close, 1) / 2


def _bins(both: AnyArray, n_known: int, numeric: bool) -> AnyArray:
    """A byte for each cell. A missing one gets the value that would be imputed for it."""
    known = both[:n_known]
    sample = spaced(known[~np.isnan(known)], SAMPLE)
    if not len(sample):
        return np.zeros(len(both), dtype=np.uint8)
    if not numeric:
        usual = int(np.bincount(sample.astype(np.intp)).argmax())
        return np.asarray(np.nan_to_num(both, nan=usual) % 256, dtype=np.uint8)
    # Bins narrower than a copy strays would part it from its original.
    levels = np.unique(np.rint(np.quantile(sample, np.linspace(0, 1, 256)) / WIDTH)) * WIDTH
    edges = (levels[1:] + levels[:-1]) / 2
    of_step = edges.searchsorted(np.arange(-_HALF, _HALF + 1) * _STEP).astype(np.uint8)
    return np.asarray(of_step[_steps(both)])


def _steps(values: AnyArray) -> IntArray:
    """Each number's place on the grid; that of the median if it is missing."""
    steps = np.rint(np.clip(values, -_RANGE, _RANGE) / _STEP)
    return np.where(np.isnan(steps), 0, steps).astype(np.intp) + _HALF


def _keys(bins: AnyArray, rng: np.random.Generator) -> AnyArray:
    """Sorting keys: coarse values of the columns in a random order, then finer ones."""
    keys, free = np.zeros(bins.shape[1], dtype=np.uint64), 64
    order = rng.permutation(len(bins))
    for most in (8, 256):
        for column in order:
            n_levels = int(bins[column].max()) + 1
            step = -(-n_levels // most)
            coarse = (np.arange(n_levels) + rng.integers(step)) // step
            bits = int(coarse[-1]).bit_length()
            if bits > free:
                return keys
            keys <<= np.uint64(bits)
            keys |= coarse.astype(np.uint8)[bins[column]]
            free -= bits
    return keys


@kernel
def _scan(
    known: AnyArray,
    sought: AnyArray,
    if_equal: AnyArray,
    if_close: AnyArray,
    equal: IntArray,
    order: IntArray,
    turn: IntArray,
    places: IntArray,
    reach: int,
    rows: IntArray,
    scores: FloatArray,
) -> None:
    """Score each query against the references beside its place, and keep its best."""
    for t in range(len(turn)):
        i = turn[t]
        last = places[t] + reach + (equal[i] >= 0)
        for place in range(max(places[t] - reach, 0), min(last, len(order))):
            row = order[place]
            seen = row == equal[i]
            for k in range(DEPTH):
                seen |= rows[i, k] == row
            if seen:
                continue
            score = 0.0
            for start in range(0, known.shape[1], _CHUNK):
                theirs = known[row, start : start + _CHUNK]
                product: Any = 1.0
                ours, same, close = sought[i, start:], if_equal[i, start:], if_close[i, start:]
                for j in range(len(theirs)):
                    apart = (theirs[j] - ours[j]) * np.float32(1 / WIDTH)
                    cell = close[j] / (np.float32(1) + apart * apart) + np.float32(_CHANGED)
                    cell += same[j] if apart == 0 else np.float32(0)
                    product *= cell if apart == apart else np.float32(1)
                score += np.log(product)
            k = DEPTH - 1
            if score > scores[i, k]:
                while k and score > scores[i, k - 1]:
                    scores[i, k], rows[i, k] = scores[i, k - 1], rows[i, k - 1]
                    k -= 1
                scores[i, k], rows[i, k] = score, row
