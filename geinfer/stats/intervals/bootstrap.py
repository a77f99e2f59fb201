"""The bootstrap: the replicates of one statistic or of several at once, and their intervals."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from scipy.special import ndtr, ndtri

from geinfer.arrays import FloatArray, IntArray, run_starts
from geinfer.options import BootstrapMethod, Options
from geinfer.progress import part_of, progress_bar
from geinfer.stats.designs.base import Design, NoIntervalError, Spread
from geinfer.stats.designs.draws import Draws, KindDraws, StratumDraws, batch_size
from geinfer.stats.intervals.batches import in_order, joined, over_counts, ranges, values_of_each
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.metrics.statistic import Statistic, Term

# One binomial draw costs about as much as drawing this many rows.
_ROWS_PER_KIND = 60
_ALWAYS_FEW_KINDS = 8
_TIE = 1e-9
_SCHEME_NAMES = {
    "iid": "",
    "clustered": " over groups",
    "serial": " over circular blocks",
    "crossed": " over each factor",
}
_S = TypeVar("_S", bound=Statistic)
_Stratum: TypeAlias = tuple[Term, StratumDraws, IntArray]
"""A term, its draws, and the unit among those of each of its rows."""


@dataclass(frozen=True, eq=False)
class Scheme(Generic[_S]):
    """A statistic with the draws that resample it."""

    statistic: _S
    draws: Draws
    row_counts: Callable[[IntArray], IntArray]
    """Turns the counts that are drawn into counts of the statistic's rows."""
    totals: Callable[[FloatArray], FloatArray]
    """Sums an array over the rows of each thing that is drawn."""
    as_given: IntArray
    """The counts that give the data itself."""

    @classmethod
    def for_design(cls, statistic: _S, design: Design, seed: int) -> "Scheme[_S]":
        """The fastest exact scheme."""
        if (sizes := design.row_strata) is not None and statistic.has_influence:
            starts = run_starts(statistic.keys())
            edges = np.cumsum(sizes)[:-1]
            starts[edges] = True
            if starts.sum() <= max(_ALWAYS_FEW_KINDS, statistic.n // _ROWS_PER_KIND):
                firsts = np.flatnonzero(starts)
                frequencies = np.diff(np.append(firsts, statistic.n))
                draws = KindDraws(np.split(frequencies, firsts.searchsorted(edges)), seed)
                return cls(statistic.take(firsts), draws, np.asarray, np.asarray, frequencies)
        ones = np.ones(design.n_units, dtype=np.int8)
        return cls(statistic, design.draws(statistic, seed), design.row_counts, design.totals, ones)

    def values(self, options: Options) -> FloatArray:
        """The statistic in each replicate; NaN where it is undefined."""
        return replicate_values([self], options)[0]

    def sums(self, options: Options) -> FloatArray | None:
        """The sums of the statistic's summands in each replicate, if it has them."""
        units = self._unit_summands()
        return None if units is None else _summed(self.draws, units, options)

    def map(self, function: Callable[[IntArray], FloatArray], options: Options) -> FloatArray:
        """Apply a function to each batch of drawn counts, and join the results in order."""
        return over_counts(
            function, self.draws.counts, options.n_resamples, [self.statistic], options
        )

    def _unit_summands(self) -> FloatArray | None:
        rows = self.statistic.summands()
        return None if rows is None else np.asfortranarray(self.totals(rows))


def replicate_values(schemes: Sequence[Scheme[Any]], options: Options) -> list[FloatArray]:
    """Each statistic in each replicate, as it would be alone. Equal draws are made only once."""
    summands = [scheme._unit_summands() for scheme in schemes]
    alike: dict[Hashable, list[int]] = {}
    for index, (scheme, units) in enumerate(zip(schemes, summands, strict=True)):
        # Sums are taken over the units. Other statistics share counts of rows, and so their units.
        rows = None
        if units is None and len(schemes) > 1:
            rows = scheme.row_counts(np.arange(scheme.draws.n_units)).tobytes()
        alike.setdefault((scheme.draws.signature, rows), []).append(index)
    values: dict[int, FloatArray] = {}
    with progress_bar("Bootstrap", len(schemes), options.progress) as advance:
        for indices in alike.values():
            sharing = [schemes[index] for index in indices]
            summed = [units for index in indices if (units := summands[index]) is not None]
            with part_of(advance, len(indices)):
                if summed:
                    found = _from_sums(sharing, summed, options)
                else:
                    found = _from_counts(sharing, options)
            values.update(zip(indices, found, strict=True))
    return [values[index] for index in range(len(schemes))]


def _from_sums(
    schemes: Sequence[Scheme[Any]], summands: Sequence[FloatArray], options: Options
) -> list[FloatArray]:
    """Every statistic's columns are summed in one pass, and equal weights only once."""
    first, *others = summands
    pieces, places, width = [first], [np.arange(first.shape[1])], first.shape[1]
    for units in others:
        shared = int(np.array_equal(units[:, 0], first[:, 0]))
        pieces.append(units[:, shared:])
        places.append(np.r_[:shared, width : (width := width + units.shape[1] - shared)])
    columns = np.concatenate([piece.T for piece in pieces]).T if others else first
    sums = _summed(schemes[0].draws, np.asfortranarray(columns), options)
    return [each.statistic.from_sums(sums[:, at]) for each, at in zip(schemes, places, strict=True)]


def _from_counts(schemes: Sequence[Scheme[Any]], options: Options) -> list[FloatArray]:
    if all(split := [_terms_by_stratum(each, options) for each in schemes]):
        return list(_sums_of_strata(split, options))

    first, statistics = schemes[0], [each.statistic for each in schemes]

    def counts(batch: range) -> IntArray:
        return first.row_counts(first.draws.counts(batch))

    values = partial(values_of_each, statistics)
    return list(over_counts(values, counts, options.n_resamples, statistics, options).T)


def _terms_by_stratum(scheme: Scheme[Any], options: Options) -> list[_Stratum]:
    """Empty unless the statistic has a term for each stratum of its draws.

    A user's function is called once for each replicate anyway, and so gains nothing.
    """
    if not ((terms := scheme.statistic.separate_terms()) and scheme.statistic.has_influence):
        return []
    strata = scheme.draws.by_stratum(ranges(options.n_resamples, batch_size(scheme.statistic.n)))
    if len(strata) != len(terms):
        return []
    unit_of_row, found = scheme.row_counts(np.arange(scheme.draws.n_units)), []
    for term, draws in zip(terms, strata, strict=True):
        units = unit_of_row[term.rows] - draws.units.start
        if units.min() < 0 or units.max() >= len(draws.units):
            return []
        found.append((term, draws, units))
    return found


def _sums_of_strata(statistics: list[list[_Stratum]], options: Options) -> FloatArray:
    """A stratum at a time. Visiting each for every batch would take a time that is quadratic."""

    def work(task: tuple[int, _Stratum, range]) -> FloatArray:
        _, (term, draws, units), batch = task
        return term.values(draws.counts(batch).take(units, axis=1))

    total = options.n_resamples
    tasks = [
        (index, stratum, batch)
        for index, strata in enumerate(statistics)
        for stratum in strata
        for batch in ranges(total, batch_size(len(stratum[2]), total))
    ]
    rows = sum(len(units) * len(batch) for _, (_, _, units), batch in tasks)
    sums = np.zeros((len(statistics), total))
    with progress_bar("Bootstrap", len(tasks), options.progress) as advance:
        for (index, _, batch), values in zip(
            tasks, in_order(work, tasks, rows, options), strict=True
        ):
            sums[index, batch.start : batch.stop] += values
            advance(1)
    return sums


def _summed(draws: Draws, columns: FloatArray, options: Options) -> FloatArray:
    total, work = options.n_resamples, partial(draws.sums, columns)
    batches = ranges(total, draws.replicates_per_sum())
    rows = total * len(columns) * (columns.shape[1] - 1)
    return joined(in_order(work, batches, rows, options), total, options)


@dataclass(frozen=True, eq=False)
class Replicates:
    """The replicates in which a statistic was defined."""

    point: float
    values: FloatArray
    n_undefined: int
    skew: float
    std_errors: FloatArray | None = None
    """For studentizing: each replicate's standard error over the data's own."""

    @classmethod
    def drawn(
        cls, scheme: Scheme[Any], point: float, spread: Spread, options: Options
    ) -> "Replicates":
        """Bootstrap a statistic that has this point and spread."""
        if options.bootstrap_method != "studentized":
            return cls.of(point, scheme.values(options), spread.skew)
        values, std_errors = _with_std_errors(scheme, spread, options).T
        return cls.of(point, values, spread.skew, std_errors)

    @classmethod
    def of(
        cls, point: float, values: FloatArray, skew: float, std_errors: FloatArray | None = None
    ) -> "Replicates":
        """Set aside, and count, the replicates that are undefined."""
        defined = np.isfinite(values)
        std_errors = None if std_errors is None else std_errors[defined]
        return cls(point, values[defined], int((~defined).sum()), skew, std_errors)

    def ends(self, method: BootstrapMethod, level: Level) -> Ends:
        """The interval by one of the methods."""
        if len(self.values) <= self.n_undefined:
            raise NoIntervalError("the metric is undefined in most replicates")
        if np.ptp(self.values) <= 8 * np.finfo(float).eps * abs(self.point):
            raise NoIntervalError("every replicate is the same, so it would have zero width")
        low, high = _METHODS[method](self, np.array([level.tail, 1 - level.tail]))
        return Ends(float(low), float(high), "BCa" if method == "bca" else method)


def described(ends: Ends, design: str) -> Ends:
    """Name the resampling scheme along with the method."""
    return ends._replace(method=ends.method + _SCHEME_NAMES[design])


def _percentile(replicates: Replicates, levels: FloatArray) -> FloatArray:
    return np.quantile(replicates.values, levels)


def _basic(replicates: Replicates, levels: FloatArray) -> FloatArray:
    return 2 * replicates.point - _percentile(replicates, levels[::-1])


def _bca(replicates: Replicates, levels: FloatArray) -> FloatArray:
    deviations = replicates.values - replicates.point
    # Replicates that equal the point but for rounding count half, as exact ties do.
    signs = np.sign(deviations) * (np.abs(deviations) > _TIE * deviations.std())
    below = (1 - signs.mean()) / 2
    if not 0 < below < 1:
        raise NoIntervalError("every replicate lies on one side of the point")
    bias = ndtri(below)
    shifted = bias + ndtri(levels)
    # Past the pole of this formula the adjusted level has already reached 0 or 1.
    stretch = np.maximum(1 - replicates.skew / 2 * shifted, 1e-9)
    return _percentile(replicates, ndtr(bias + shifted / stretch))


def _studentized(replicates: Replicates, levels: FloatArray) -> FloatArray:
    deviations = replicates.values - replicates.point
    with np.errstate(all="ignore"):
        pivots = np.where(deviations == 0, 0, deviations / np.asarray(replicates.std_errors))
    # Order statistics, since a replicate with no variation has an infinite pivot.
    ends: FloatArray = replicates.point - np.quantile(pivots, levels[::-1], method="nearest")
    if not np.isfinite(ends).all():
        raise NoIntervalError("too many replicates have no variation to studentize by")
    return ends


_METHODS: dict[BootstrapMethod, Callable[[Replicates, FloatArray], FloatArray]] = {
    "bca": _bca,
    "percentile": _percentile,
    "basic": _basic,
    "studentized": _studentized,
}


def _with_std_errors(scheme: Scheme[Any], spread: Spread, options: Options) -> FloatArray:
    def std_error(counts: IntArray) -> float:
        with np.errstate(all="ignore"):
            influence = scheme.totals(scheme.statistic.influence(scheme.row_counts(counts)))
        # The copies of a unit share its influence equally.
        return float(np.sqrt((influence**2 / np.maximum(counts, 1)).sum()))

    own = std_error(scheme.as_given)
    if own == 0 or spread.variance == 0:
        raise NoIntervalError("the data shows no variation, so it would have zero width")

    def both(batch: IntArray) -> FloatArray:
        values = scheme.statistic.values(scheme.row_counts(batch))
        return np.column_stack([values, [std_error(counts) / own for counts in batch]])

    return scheme.map(both, options)
