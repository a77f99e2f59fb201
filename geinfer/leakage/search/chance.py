"""Whether matches are copies. Each rule takes arrays, and none searches.

`excess` needs no model, and finds rows that were copied into the test set. Copies made before a
random split are as common among the training rows, so they need a model of chance: `isolated` for
single pairs, and `coincidences` for the number of equal rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.leakage.search.cells import SAMPLE, spaced, variety
from geinfer.leakage.search.neighbours import Neighbours, informative
from geinfer.leakage.table import cell_hashes

_ALARM = 0.002  # For a single pair. It rests on a model, so it gets little of the 2% allowed.
_DOUBT = 0.02  # Five copies alone reach 0.005. `_EXCESS` keeps false doubts near 3%.
_SIZEABLE = 0.05  # A share of the test rows that can move an estimate.
# Times the expected matches, for a doubt and to be sure. A shift gives a smaller excess.
_EXCESS = (4, 6)
_FEWEST = 5  # Fewer matches are never an excess of their own.
_ODDS = 2  # Rows are flagged down to where copies outnumber honest rows by about this.
_FEW_LEVELS = 32  # Up to here a column is a count or a category, and no measurement.
_SELDOM = 0.6
_DECIMALS = 9
_FINGERPRINT = 3  # Two may be the coordinates of a place.


@dataclass(frozen=True)
class Excess:
    """How many more test rows match well than a random split gives."""

    count: int
    """0 unless the excess is significant."""
    flagged: BoolArray
    gain: float = 0
    """The copies among those flagged, less the honest rows at `_ODDS` each."""
    sure: bool = False
    """Whether it is so significant that nearly no honest split shows it."""


def prominences(scores: FloatArray, own: FloatArray) -> FloatArray:
    """Two measures of how a row's best match stands out, the second for copies with equal cells.

    A match counts for less in a crowd, and for less the further it falls short of an equal row.
    """
    best, crowd = scores[:, 0], scores[:, 1:].mean(axis=1)
    return np.array([best - crowd / 2, best - scores[:, 1] / 4 - 0.4 * own])


def excess(
    test: FloatArray,
    control: FloatArray,
    test_shares: FloatArray,
    control_shares: FloatArray,
    *,
    alarm: float,
) -> Excess:
    """Set test rows' statistics against those of training rows among the other training rows.

    In an honest split the two are exchangeable, however the columns depend on each other, so test
    rows are about their share of the best k of both. -inf stands for no match. Rows that match each
    other are one event, of which each has a share: counted singly, they would weigh too much.
    An excess is sure at a p-value of `alarm`.
    """
    from scipy.special import betainc

    nothing = Excess(0, np.zeros(len(test), dtype=np.bool_))
    cuts = np.unique(test[test > -np.inf])[::-1]
    if not (len(cuts) and len(control)):
        return nothing
    above, events = _from_each(cuts, test, test_shares)
    controls, control_events = _from_each(cuts, control, control_shares)
    expected = controls * len(test) / len(control)
    # The odds that an event is a test row's. With no control to go by, matches are mutual.
    odds = len(test) / len(control) * (controls + 2) / (control_events + 1)
    p = betainc(events, control_events + 1, odds / (1 + odds))
    # False alarms are spent where they buy most: a few rows of a large test set must be surer.
    size = np.clip(above / len(test) / _SIZEABLE, 0.1, 1)
    significant = (p <= _DOUBT * size) & (above >= _EXCESS[0] * expected)
    if not significant.any():
        return nothing
    count = round(float((above - expected)[significant].max()))
    sure = bool(np.any((p <= alarm * size) & (above >= _EXCESS[1] * expected)))
    gain = above - (1 + _ODDS) * expected
    if gain.max() <= 0:
        return Excess(count, nothing.flagged, 0, sure)
    cut = cuts[gain.argmax()]
    # An honest row may top every control. It then lies far below the copies.
    low, high = np.quantile(test[test >= cut], [0.25, 0.75])
    fence = min(low - 1.5 * (high - low), (low + control.max()) / 2)
    finite = control[np.isfinite(control)]
    if len(finite):
        fence = max(fence, _above_strays(np.sort(test[test >= cut]), finite))
    return Excess(count, test >= max(cut, fence), float(gain.max()), sure)


def _above_strays(flagged: FloatArray, control: FloatArray) -> float:
    """The top of a wide gap above a few rows that are much nearer to the controls; else -inf."""
    lowest, top = flagged[:_FEWEST], control.max()
    wide = np.diff(lowest) > np.maximum(lowest[:-1] - top, 0) + top - np.median(control)
    return float(lowest[1:][wide].max(initial=-np.inf))


def _from_each(
    cuts: FloatArray, values: FloatArray, shares: FloatArray
) -> tuple[IntArray, FloatArray]:
    """How many values reach each cut, and the sum of their shares."""
    order = np.argsort(-values)
    counts = (-values[order]).searchsorted(-cuts, "right")
    return counts, np.r_[0, shares[order].cumsum()][counts]


def isolation(found: Neighbours, equal: BoolArray, usual: FloatArray, size: int = 1) -> FloatArray:
    """Minus the log of the chance that strangers lead the next neighbour as the best `size` do.

    Coincidences come with near misses: strangers' scores have a tail that is about exponential,
    with the table's `usual` scale for that size or, where it is larger, the row's own.
    """
    scores = found.scores
    lead = np.where(equal, found.own - scores[:, 0], scores[:, size - 1] - scores[:, size])
    return np.asarray(lead / np.maximum(tail_scales(found, size), usual[size]))


def tail_scales(found: Neighbours, size: int) -> FloatArray:
    """The fall in score that makes neighbours e times as many (Hill's estimator), at least 1."""
    beyond = found.scores[:, size + 1 : -1] - found.scores[:, -1:]
    total = beyond.sum(axis=1) + (size + 1) * beyond[:, 0]
    return np.asarray(np.maximum(total / beyond.shape[1], 1))


def isolated(surprise: FloatArray, rate: float = _ALARM) -> BoolArray:
    """The matches that pass Benjamini and Hochberg's test, if the best passes Bonferroni's.

    Many middling matches prove nothing here, as an error of the model would make them all.
    """
    return discoveries(surprise, rate) & bool(surprise.max() >= np.log(len(surprise) / _ALARM))


def discoveries(surprise: FloatArray, rate: float) -> BoolArray:
    """The matches that pass Benjamini and Hochberg's test."""
    ordered = np.sort(surprise)[::-1]
    needed = -np.log(rate * np.arange(1, len(ordered) + 1) / len(ordered))
    return np.asarray(surprise >= ordered[ordered >= needed].min(initial=np.inf))


def fingerprinted(
    rows: FloatArray, distinct: FloatArray, numeric: BoolArray, *, unrepeated: bool
) -> BoolArray:
    """The rows with three free numbers that no other row has, which only a copy could equal.

    Frequencies can't show this, as they can't fall below one in the number of rows. Two
    are enough if they have all of a float's digits, and one if training rows are `unrepeated` too.
    """
    columns = informative(distinct, numeric)
    columns = columns[numeric[columns]]
    sample = spaced(distinct, SAMPLE)[:, columns]
    fine = variety(sample) > 0.9 * len(sample)
    ordered = np.sort(sample[:, fine], axis=0)
    own = np.zeros(len(rows), dtype=np.intp)
    for known, cells in zip(ordered.T, rows[:, columns[fine]].T, strict=True):
        own += np.isfinite(cells) & (
            known.searchsorted(cells, "right") - known.searchsorted(cells) < 2
        )
    enough = 1 if unrepeated else 2
    needed = enough if np.count_nonzero(_are_precise(ordered)) >= enough else _FINGERPRINT
    if not (own >= needed).any():
        return own >= needed
    # Weighted sums of a few counts differ in every row too, but are not free.
    sample = np.where(np.isfinite(sample), sample, 0)
    sample /= np.abs(sample).max(axis=0).clip(np.finfo(float).tiny)
    coarse = np.column_stack([np.ones(len(sample)), sample[:, ~fine]])
    residuals = sample[:, fine] - coarse @ np.linalg.lstsq(coarse, sample[:, fine])[0]
    return np.asarray(np.minimum(own, np.linalg.matrix_rank(residuals, 1e-5)) >= needed)


def identified_twice(distinct: FloatArray, numeric: BoolArray) -> bool:
    """Whether each half of the columns all but tells the rows apart, so that both never agree."""
    # A column that restates another would put the same evidence in both halves.
    sample = spaced(distinct, SAMPLE)[:, informative(distinct, numeric)]
    levels, pairs = variety(sample), _pairs(np.array([len(sample)]))

    def ties(columns: IntArray) -> float:
        key = np.zeros(len(sample), dtype=np.uint64)
        for j in columns.tolist():
            key += cell_hashes(sample[:, j].view(np.uint64), j)
        return _pairs(np.unique(key, return_counts=True)[1])

    # If the coarse columns alone tell the rows apart, the rest may be derived from them.
    if not ties(np.flatnonzero(levels <= _FEW_LEVELS)):
        return False
    order = np.argsort(-levels, kind="stable")
    both = (ties(order[::2]) + 1) * (ties(order[1::2]) + 1) / pairs**2
    return both * _pairs(np.array([len(distinct)])) < _ALARM


def _are_precise(columns: FloatArray) -> BoolArray:
    """The columns whose numbers were neither rounded nor held in single precision."""
    with np.errstate(over="ignore", invalid="ignore"):
        short = (columns.astype(np.float32) == columns) | (columns.round(_DECIMALS) == columns)
    return np.asarray(short.mean(axis=0) < 1 / 2)


def coincidences(distinct: FloatArray, numeric: BoolArray, n_repeats: int) -> float:
    """About how many pairs of rows would be equal by chance, to judge by the near misses.

    The distinct rows are told apart one column at a time. Of the pairs that agree so far, chance
    lets a known share agree in the next column too. Those that are missing from that share became
    equal rows. Columns after the last near miss count for nothing, so derived ones do no harm.
    """
    rows, group = np.arange(len(distinct)), np.zeros(len(distinct), dtype=np.intp)
    before, agree, most = _pairs(np.array([len(rows)])), 1.0, 1.0
    for codes, share in _refinements(distinct, numeric):
        group = pd.factorize(group * (codes.max() + 1) + codes[rows])[0]
        sizes = np.bincount(group)
        after, agree = _pairs(sizes), agree * share
        # Columns that part few pairs are taken together, as each alone would magnify the noise.
        if agree <= 1 / 2 or not after:
            if after <= n_repeats / 4:  # Until then the error in the count rivals the answer.
                most = max(most, (before * agree - after) / max(1 - agree, 1 / 2))
            before, agree = after, 1.0
        if not after:
            break
        crowded = sizes[group] > 1
        rows, group = rows[crowded], group[crowded]
    return max(most, _missing_from_key(distinct))


def _missing_from_key(distinct: FloatArray) -> float:
    """The equal pairs that chance gives in a few coarse columns, if those determine the rest.

    Such columns tell the distinct rows apart only because the rows that agreed in them are equal.
    """
    levels = variety(distinct)
    coarse = [j for j in np.argsort(-levels, kind="stable").tolist() if levels[j] <= _FEW_LEVELS]
    shares = {j: _agreement(pd.factorize(distinct[:, j].view(np.uint64))[0]) for j in coarse}
    # Among columns that seldom differ, some choice would always tell the rows apart.
    coarse = [j for j in coarse if shares[j] < _SELDOM]
    key = np.zeros(len(distinct), dtype=np.uint64)
    for j in coarse:
        key += cell_hashes(distinct[:, j].view(np.uint64), j)
    if not pd.Index(key).is_unique:
        return 0
    expected = _pairs(np.array([len(distinct)]))
    for j in coarse:
        if pd.Index(rest := key - cell_hashes(distinct[:, j].view(np.uint64), j)).is_unique:
            key = rest
        else:
            expected *= shares[j]
    # Bonferroni's bound, over all the choices of columns.
    return expected if expected > len(coarse) * np.log(2) - np.log(_ALARM) else 0


def _agreement(codes: IntArray) -> float:
    """The chance that two rows have the same code."""
    return float(np.sum((np.bincount(codes) / len(codes)) ** 2))


def _refinements(rows: FloatArray, numeric: BoolArray) -> Iterator[tuple[IntArray, float]]:
    """Codes, each with the chance that it leaves a pair together.

    Columns of few values come first, as others are derived from them. Numbers of many values come
    a quarter at a time, as a value's frequency says nothing of how many others are possible.
    """
    levels = variety(rows)
    gradual, order = numeric & (levels > _FEW_LEVELS), np.argsort(levels, kind="stable")
    ranks: dict[int, IntArray] = {}

    def ranked(j: int) -> IntArray:
        if j not in ranks:
            ranks[j] = np.unique(rows[:, j], return_inverse=True)[1]
        return ranks[j]

    few = [(j, 0) for j in order if levels[j] <= _FEW_LEVELS]
    depths = range(1, len(rows).bit_length() // 2 + 2)
    finer = ((j, depth) for depth in depths for j in order[gradual[order]])
    names = [(j, 0) for j in order if levels[j] > _FEW_LEVELS and not numeric[j]]
    together = np.ones(len(numeric))
    for steps in (few, finer, names):
        for j, depth in steps:
            codes = ranked(j)
            if depth:
                codes = codes * min(4**depth, codes.max() + 1) // (codes.max() + 1)
            share = _agreement(codes)
            if share < together[j]:
                yield codes, share / together[j]
                together[j] = share


def _pairs(sizes: IntArray) -> float:
    return float(np.sum(sizes * (sizes - 1.0)) / 2)
