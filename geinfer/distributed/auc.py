"""A binary AUC, exactly, from rows that are dealt into bands of scores.

Band 2i + 1 holds the scores equal to the i-th cut, and band 2i those between it and the one before.
A common score becomes a cut, and its rows are shared among several blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.observations import present
from geinfer.distributed import unsupported
from geinfer.distributed.exchange import exchange
from geinfer.distributed.groups import group_totals
from geinfer.distributed.intake import BoundPartitions, Observer
from geinfer.distributed.parts import ROW, Parts
from geinfer.distributed.survey import GROUP, WEIGHT
from geinfer.errors import NotEstimableError
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.designs.independent import ByStratum
from geinfer.stats.intervals.bootstrap import Replicates
from geinfer.stats.intervals.sample import Influences
from geinfer.stats.merged import Allotment, MergedSample, MergedUnits, Sketch, allotments
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.ranks import RankedArea
from geinfer.stats.metrics.scores import score_of
from geinfer.stats.metrics.statistic import Aggregate
from geinfer.stats.totals import WeightTotals

_POSITIVE, _SCORE, _BAND = "positive", "score", "band"


class _Block(NamedTuple):
    """The rows of one band in one partition."""

    band: int
    n: int
    contests: FloatArray
    class_totals: list[WeightTotals]


@dataclass(frozen=True, eq=False)
class _BandedArea(Aggregate):
    blocks: Sequence[_Block]
    bounds = (0.0, 1.0)

    @property
    def own_interval(self) -> str:
        return "auc"

    @property
    def can_pad(self) -> bool:
        """It is bounded, which the cautions ask. Its own interval pads nothing."""
        return True

    @cached_property
    def weight_totals(self) -> WeightTotals:
        return WeightTotals.merged(self.class_totals())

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
class AreaSample(MergedSample):
    """Each part of `units` has the columns of `_row_columns`, by row or summed by group."""

    statistic: _BandedArea
    frames: Parts[pd.DataFrame]
    blocks_in_part: Sequence[int]
    row_columns: Parts[FloatArray]
    units: Parts[FloatArray]

    def row_influences(self) -> Parts[FloatArray]:
        return self.row_columns.map(_influence)

    def unit_influences(self) -> Parts[Influences]:
        return self.units.map(_with_leverage)

    def replicates(self, options: Options) -> Replicates:
        if self.design.name == "clustered":
            raise NoIntervalError("AUC is not resampled by group on partitioned data")
        skew = self.spread.skew
        each = iter(allotments([block.n for block in self.statistic.blocks], options))
        shares = [[next(each) for _ in range(count)] for count in self.blocks_in_part]
        parts = self.frames.map_with(_drawn_contests, shares).gather("Bootstrap")
        contests = np.array([block for part in parts for block in part])
        return Replicates.of(self.point, self.statistic.areas(contests), skew)

    def _by_class(self) -> Parts[ByStratum]:
        return self.units.map(_by_class)

    def _class_weights(self) -> Parts[list[FloatArray]]:
        return self.units.map(_class_shares)


def area_sample(
    metric: Metric, rows: BoundPartitions, seed: int
) -> tuple[AreaSample, tuple[str, ...]]:
    """Deal the rows into bands, and total each. The notes are on the groups' labels."""
    if (
        not metric.compares_pairs
        or metric.bounds != (0, 1)
        or metric.averaging(rows.stand_ins) != "binary"
    ):
        raise unsupported("Of the rank metrics, only the AUC of one class is supported")
    scored = rows.frames.map(partial(_scored, rows.observer))
    n_parts = len(scored)
    sketch = Sketch.merged(scored.map(_sketch).gather("Finding bands"))
    cuts = sketch.quantiles(np.linspace(0, 1, n_parts + 1)[1:-1])
    like = _with_scores(rows.like, np.empty(0, np.bool_), np.empty(0), np.empty(0))
    frames = exchange(scored, like, partial(_address, cuts), n_parts)
    frames = frames.map(partial(_in_bands, np.unique(cuts))).kept("Sorting")
    blocks = frames.map(_blocks).gather("Sorting")
    statistic = _BandedArea([block for part in blocks for block in part])
    if not all(side.used for side in statistic.class_totals()):
        raise NotEstimableError("auc is undefined here: it needs rows of both classes.")
    totals = statistic.by_band(np.array([block.contests for block in statistic.blocks]))[1:, :, 0]
    frames = frames.where([bool(part) for part in blocks])
    row_columns = frames.map(partial(_row_columns, statistic.value(), totals))
    units = row_columns = row_columns.kept("Ranking")
    n_units, notes = statistic.n, tuple[str, ...]()
    if rows.grouped:
        units, sizes, notes = group_totals(frames.zip(_paired, row_columns), rows.like, 4)
        n_units = sum(sizes)
    sample = AreaSample(
        statistic=statistic,
        design=MergedUnits("clustered" if rows.grouped else "iid", n_units),
        seed=seed,
        units=units,
        frames=frames,
        blocks_in_part=[len(part) for part in blocks if part],
        row_columns=row_columns,
    )
    return sample, notes


def _with_scores(frame: pd.DataFrame, *columns: object) -> pd.DataFrame:
    kept = frame[[name for name in (ROW, GROUP) if name in frame]]
    return kept.assign(
        **dict(zip((_POSITIVE, _SCORE, WEIGHT), map(np.asarray, columns), strict=True))
    )


def _scored(observer: Observer, frame: pd.DataFrame) -> pd.DataFrame:
    data = observer(frame)
    code = 1 if data.positive is None else data.positive
    positive = present(data.y_true) == code
    return _with_scores(frame, positive, score_of(data, code, "auc"), weights_of(data))


def _sketch(frame: pd.DataFrame) -> Sketch:
    with np.errstate(over="ignore", invalid="ignore"):
        return Sketch.of(frame[_SCORE].to_numpy(), np.ones(len(frame)))


def _address(cuts: FloatArray, frame: pd.DataFrame) -> IntArray:
    score = frame[_SCORE].to_numpy()
    addresses = cuts.searchsorted(score)
    tied = np.flatnonzero(np.append(cuts, np.nan)[addresses] == score)
    room = cuts.searchsorted(score[tied], "right") - addresses[tied]
    addresses[tied] += frame[ROW].to_numpy()[tied] % room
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
        _Block(band, each.n, _contests(each), each.class_totals())
        for band, each in _rankings(frame).items()
    ]


def _contests(ranking: RankedArea) -> FloatArray:
    """Its `contests` with every row drawn once, sparing each worker the compiled kernels."""
    positives = ranking.weights * ranking.positive
    negatives = ranking.weights - positives
    return np.array([[positives @ ranking.others_below(), positives.sum(), negatives.sum()]])


def _drawn_contests(frame: pd.DataFrame, shares: Sequence[Allotment]) -> list[FloatArray]:
    results = []
    for ranking, allotment in zip(_rankings(frame).values(), shares, strict=True):
        scheme = allotment.scheme(ranking)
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


def _influence(rows: FloatArray) -> FloatArray:
    return rows[:, 0]


def _with_leverage(units: FloatArray) -> Influences:
    return Influences(units[:, 0], (units[:, 1] + units[:, 2]) / 2)


def _by_class(rows: FloatArray) -> ByStratum:
    return [_with_leverage(rows[rows[:, 3] == side]) for side in (0, 1)]


def _class_shares(units: FloatArray) -> list[FloatArray]:
    return [units[:, 1], units[:, 2]]


def _paired(frame: pd.DataFrame, columns: FloatArray) -> tuple[pd.DataFrame, FloatArray]:
    return frame, columns
