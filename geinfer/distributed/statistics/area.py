"""A binary AUC, exactly, from rows that are dealt into bands of scores.

Band 2i + 1 holds the scores equal to the i-th cut, and band 2i those between it and the one before.
A common score becomes a cut, and its rows are shared among several blocks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.data.observations import present
from geinfer.distributed.parts import ROW, Parts, exchange
from geinfer.distributed.routing import unsupported
from geinfer.distributed.rows.align import Rows
from geinfer.distributed.rows.observing import Observer
from geinfer.distributed.rows.plan import GROUP, WEIGHT
from geinfer.distributed.statistics.groups import group_totals
from geinfer.distributed.statistics.sample import (
    Allotment,
    Influences,
    PooledSample,
    allotments,
    design_of,
)
from geinfer.distributed.statistics.sketch import Sketch
from geinfer.errors import NotEstimableError
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.bootstrap import Replicates
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.ranks import RankedArea
from geinfer.stats.metrics.scores import RankMetric
from geinfer.stats.totals import WeightTotals

# Addresses are hashed to partitions, so several for each even out their sizes.
_CUTS_PER_PART = 4
_POSITIVE, _SCORE, _BAND = "positive", "score", "band"


class _Block(NamedTuple):
    """The rows of one band in one partition."""

    band: int
    n: int
    contests: FloatArray
    class_totals: list[WeightTotals]


class _PooledArea(RankedArea):
    blocks: Sequence[_Block]

    def __init__(self, blocks: Sequence[_Block]) -> None:
        totals = WeightTotals.merged(each for block in blocks for each in block.class_totals)
        vars(self).update(blocks=blocks, weight_totals=totals)

    @property
    def n(self) -> int:
        return sum(block.n for block in self.blocks)

    def value(self) -> float:
        return float(self.areas(np.array([block.contests for block in self.blocks]))[0])

    def class_totals(self) -> list[WeightTotals]:
        return [WeightTotals.merged(b.class_totals[side] for b in self.blocks) for side in (0, 1)]

    def by_band(self, contests: FloatArray) -> FloatArray:
        """Blocks' contests as the pairs won and the two classes' weights, by band and replicate."""
        bands = np.array([block.band for block in self.blocks])
        totals = np.zeros((bands.max() + 1, *contests.shape[1:]))
        np.add.at(totals, bands, contests)
        return np.moveaxis(totals, -1, 0)

    def areas(self, contests: FloatArray) -> FloatArray:
        """The AUC of each replicate, from each block's contests."""
        won, positives, negatives = self.by_band(contests)
        won[1::2] = 0
        won += positives * _outscored(negatives)
        with np.errstate(all="ignore"):
            return np.asarray(won.sum(axis=0) / (positives.sum(axis=0) * negatives.sum(axis=0)))


def _outscored(weights: FloatArray) -> FloatArray:
    """For each band, the weight in lower ones, and half of its own if its scores are tied."""
    below = np.cumsum(weights, axis=0) - weights
    below[1::2] += weights[1::2] / 2
    return below


@dataclass(frozen=True, kw_only=True, eq=False)
class AreaSample(PooledSample):
    """Each part of `units` has the columns of `_row_columns`, by row or summed by group."""

    statistic: _PooledArea
    frames: Parts[pd.DataFrame]
    blocks_in_part: Sequence[int]
    row_columns: Parts[FloatArray]

    def replicates(self, options: Options) -> Replicates:
        if self.grouped:
            raise NoIntervalError("AUC is not resampled by group on partitioned data")
        skew = self.spread.skew
        each = iter(allotments([block.n for block in self.statistic.blocks], options))
        shares = [[next(each) for _ in range(count)] for count in self.blocks_in_part]
        parts = self.frames.map_with(_drawn_contests, shares).gather("Bootstrap")
        contests = np.array([block for part in parts for block in part])
        return Replicates.of(self.point, self.statistic.areas(contests), skew)

    def class_units(self) -> list[float]:
        parts = self.units.map(_class_totals).gather("Variance")
        return [WeightTotals.merged(side).effective for side in zip(*parts, strict=True)]

    def _influences(self) -> Callable[[FloatArray], Influences]:
        return partial(_influences, self.simple)

    def _grouped_row_squares(self) -> float:
        return sum(self.row_columns.map(_squares).gather("Variance"))


def area_sample(metric: RankMetric, rows: Rows, seed: int) -> AreaSample:
    """Deal the rows into bands, and total each."""
    if metric.ranking is not RankedArea or metric.averaging(rows.stand_ins) != "binary":
        raise unsupported("Of the rank metrics, only the AUC of one class is supported")
    scored = rows.frames.map(partial(_scored, metric, rows.observer))
    n_parts = len(scored)
    sketch = Sketch.merged(scored.map(_sketch).gather("Finding bands"))
    cuts = sketch.quantiles(np.linspace(0, 1, _CUTS_PER_PART * n_parts + 1)[1:-1])
    like = _with_scores(rows.like, np.empty(0, np.bool_), np.empty(0), np.empty(0))
    frames = exchange(scored, like, partial(_address, cuts), n_parts)
    frames = frames.map(partial(_in_bands, np.unique(cuts))).kept("Sorting")
    blocks = frames.map(_blocks).gather("Sorting")
    statistic = _PooledArea([block for part in blocks for block in part])
    if not all(side.used for side in statistic.class_totals()):
        raise NotEstimableError("auc is undefined here: it needs rows of both classes.")
    totals = statistic.by_band(np.array([block.contests for block in statistic.blocks]))[1:, :, 0]
    frames = frames.where([bool(part) for part in blocks])
    units = row_columns = frames.map(partial(_row_columns, statistic.value(), totals))
    n_units, notes = statistic.n, tuple[str, ...]()
    if rows.grouped:
        units, sizes, notes = group_totals(frames.zip(_paired, row_columns), rows.like, 4)
        n_units = sum(sizes)
    return AreaSample(
        statistic=statistic,
        design=design_of(n_units, grouped=rows.grouped),
        seed=seed,
        units=units,
        notes=notes,
        frames=frames,
        blocks_in_part=[len(part) for part in blocks if part],
        row_columns=row_columns,
    )


def _with_scores(frame: pd.DataFrame, *columns: object) -> pd.DataFrame:
    kept = frame[[name for name in (ROW, GROUP) if name in frame]]
    return kept.assign(
        **dict(zip((_POSITIVE, _SCORE, WEIGHT), map(np.asarray, columns), strict=True))
    )


def _scored(metric: RankMetric, observer: Observer, frame: pd.DataFrame) -> pd.DataFrame:
    data = observer(frame)
    code = 1 if data.positive is None else data.positive
    positive = present(data.y_true) == code
    return _with_scores(frame, positive, metric.score_of(data, code), weights_of(data))


def _sketch(frame: pd.DataFrame) -> Sketch:
    with np.errstate(over="ignore", invalid="ignore"):
        return Sketch.of(frame[_SCORE].to_numpy(), np.ones(len(frame)))


def _address(cuts: FloatArray, frame: pd.DataFrame) -> IntArray:
    first, beyond = (
        cuts.searchsorted(frame[_SCORE].to_numpy(), side) for side in ("left", "right")
    )
    addresses: IntArray = first + frame[ROW].to_numpy() % np.maximum(beyond - first, 1)
    return addresses


def _in_bands(cuts: FloatArray, frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.take(np.argsort(frame[_SCORE].to_numpy(), kind="stable"))
    score = frame[_SCORE].to_numpy()
    return frame.assign(
        **{_BAND: cuts.searchsorted(score, "left") + cuts.searchsorted(score, "right")}
    )


def _rankings(frame: pd.DataFrame) -> dict[int, RankedArea]:
    bands, starts = np.unique(frame[_BAND].to_numpy(), return_index=True)
    columns = (np.split(frame[name].to_numpy(), starts)[1:] for name in (_POSITIVE, _SCORE, WEIGHT))
    return dict(zip(bands.tolist(), map(RankedArea, *columns), strict=True))


def _blocks(frame: pd.DataFrame) -> list[_Block]:
    return [
        _Block(band, each.n, each.contests(np.ones((1, each.n), np.int32)), each.class_totals())
        for band, each in _rankings(frame).items()
    ]


def _drawn_contests(frame: pd.DataFrame, shares: Sequence[Allotment]) -> list[FloatArray]:
    results = []
    for ranking, allotment in zip(_rankings(frame).values(), shares, strict=True):
        scheme = allotment.scheme(ranking)
        assert isinstance(scheme.statistic, RankedArea)
        results.append(scheme.map(scheme.statistic.contests, allotment.options))
    return results


def _row_columns(area: float, totals: FloatArray, frame: pd.DataFrame) -> FloatArray:
    """Each row's influence, its share of the positives and of the negatives, and its class."""
    within = np.concatenate(
        [each.others_below() * (band % 2 == 0) for band, each in _rankings(frame).items()]
    )
    positive, band = frame[_POSITIVE].to_numpy(), frame[_BAND].to_numpy()
    (positives, negatives), outscored = totals.sum(axis=1), _outscored(totals.T)
    below = within + outscored[band, positive.astype(np.intp)]
    share = frame[WEIGHT].to_numpy() / np.where(positive, positives, negatives)
    influence = share * (np.where(positive, below / negatives, 1 - below / positives) - area)
    return np.column_stack([influence, share * positive, share * ~positive, positive])


def _influences(by_class: bool, units: FloatArray) -> Influences:
    influence, shares = units[:, 0], units[:, 1] + units[:, 2]
    if not by_class:
        return [(influence, shares / 2)]
    # Centring within each class gives DeLong's variance.
    return [(influence[rows], shares[rows]) for rows in (units[:, 3] == 0, units[:, 3] == 1)]


def _class_totals(units: FloatArray) -> list[WeightTotals]:
    return [WeightTotals.of(units[:, column]) for column in (1, 2)]


def _squares(rows: FloatArray) -> float:
    return dot(rows[:, 0], rows[:, 0])


def _paired(frame: pd.DataFrame, columns: FloatArray) -> tuple[pd.DataFrame, FloatArray]:
    return frame, columns
