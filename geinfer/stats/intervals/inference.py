"""Everything that can be said of one sample: its standard error, three intervals, and notes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from geinfer.options import Options
from geinfer.records.interval import Interval
from geinfer.stats.designs.base import NoIntervalError, Spread
from geinfer.stats.intervals.bootstrap import Replicates, described
from geinfer.stats.intervals.cautions import cautions
from geinfer.stats.intervals.clt import CLT, symmetric_ends
from geinfer.stats.intervals.method import Ends, Level, interval_from
from geinfer.stats.intervals.registry import recommended_ends
from geinfer.stats.intervals.sample import Sample

_REPLICATES_PER_TAIL = 10
# Beyond this ratio between its jackknife and bootstrap errors, a function is taken to be rough.
SMOOTH_WITHIN = 1.3


@dataclass(kw_only=True)
class Inference:
    """The statistical fields of a `GEEstimate`."""

    point: float
    std_error: float | None = None
    df: float | None = None
    effective_n: float | None = None
    interval: Interval | None = None
    clt: Interval | None = None
    bootstrap: Interval | None = None
    n_resamples: int = 0
    n_resamples_undefined: int = 0
    notes: list[str] = field(default_factory=list)


class Attempts:
    """Makes intervals, and gathers the reasons for those that can't be made."""

    def __init__(self, bounds: tuple[float, float], options: Options) -> None:
        self._bounds, self._options = bounds, options
        self._failed: dict[str, list[str]] = {}

    def interval(self, name: str, ends: Callable[[Level], Ends]) -> Interval | None:
        """The interval with these ends, or None."""
        try:
            return interval_from(ends(Level.of(self._options)), self._bounds, self._options)
        except NoIntervalError as reason:
            self._failed.setdefault(str(reason), []).append(name)
            return None

    def notes(self) -> list[str]:
        """A note for each reason."""
        return [f"No {' or '.join(names)} interval: {why}." for why, names in self._failed.items()]


def infer(
    sample: Sample,
    options: Options,
    draw: Callable[[Sample, Options], Replicates] = Replicates.drawn,
) -> Inference:
    """Compute the intervals that the options ask for, and say why any is missing."""
    result = Inference(point=sample.point)
    attempts = Attempts(sample.statistic.bounds, options)
    try:
        spread = sample.spread
        result.std_error, result.df = sample.std_error, spread.df
    except NoIntervalError:
        spread = None
    result.effective_n = effective_n(sample, spread)
    rough = None

    def bootstrap(level: Level) -> Ends:
        nonlocal rough
        replicates = draw(sample, options)
        result.n_resamples = options.n_resamples
        result.n_resamples_undefined = replicates.n_undefined
        result.notes += bootstrap_notes(replicates, options)
        ends = described(replicates.ends(options.bootstrap_method, level), sample.design.name)
        if not sample.statistic.has_influence and sample.simple:
            rough = _rough_std_error(sample, replicates)
        return ends

    def recommended(level: Level) -> Ends:
        ends = recommended_ends(sample, level, options.interval_method)
        if sample.statistic.has_influence or result.bootstrap is None:
            return ends
        if rough is not None:
            ends = symmetric_ends(sample.point, rough, sample.spread.robust_df, level)
        low, high = min(ends.low, result.bootstrap.low), max(ends.high, result.bootstrap.high)
        return Ends(low, high, f"union of {ends.method} and {result.bootstrap.method}")

    def clt(level: Level) -> Ends:
        if rough is None:
            return CLT.ends(sample, level)
        return symmetric_ends(sample.point, rough, None, level)

    if options.n_resamples:
        result.bootstrap = attempts.interval("bootstrap", bootstrap)
    result.interval = attempts.interval("recommended", recommended)
    result.clt = attempts.interval("CLT", clt)
    if rough is not None:
        result.std_error = rough
        result.notes.append(
            "The jackknife and the bootstrap disagree, as they do for a median or another metric "
            "that is not smooth, so the standard error is the bootstrap's."
        )
    elif not sample.statistic.has_influence and not options.n_resamples:
        result.notes.append(
            "These intervals rest on the jackknife alone, which is unreliable for a median or "
            "another metric that is not smooth. Turn the bootstrap on to check it."
        )
    result.notes = [*attempts.notes(), *cautions(sample, spread), *result.notes]
    return result


def bootstrap_notes(replicates: Replicates, options: Options) -> list[str]:
    """What a reader should know about the replicates."""
    notes = []
    if replicates.n_undefined:
        notes.append(
            f"{replicates.n_undefined:,} of {options.n_resamples:,} bootstrap replicates lost a "
            "class or left the metric undefined, and were left out."
        )
    if options.n_resamples * options.tail < _REPLICATES_PER_TAIL - 1e-9:
        notes.append(
            f"{options.n_resamples:,} resamples are too few for a steady bootstrap interval at "
            f"this level; use at least {round(_REPLICATES_PER_TAIL / options.tail):,}."
        )
    return notes


def _rough_std_error(sample: Sample, replicates: Replicates) -> float | None:
    own = float(np.std(replicates.values, ddof=1))
    return None if own / SMOOTH_WITHIN < sample.std_error < own * SMOOTH_WITHIN else own


def effective_n(sample: Sample, spread: Spread | None) -> float | None:
    """Kish's count for independent rows; otherwise that count over the design effect."""
    kish = sample.statistic.weight_totals.effective
    if sample.design.name == "iid":
        return kish
    if spread is None or spread.variance == 0 or not sample.statistic.has_influence:
        return None
    return min(kish, kish * sample.row_squares / spread.variance)
