"""Everything that can be said of one sample: its standard error, three intervals, and notes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from geinfer.notes import Fact, Note
from geinfer.options import Options
from geinfer.progress import part_of, progress_bar
from geinfer.records.interval import Interval
from geinfer.stats.designs.base import NoIntervalError, Spread, autocorrelation
from geinfer.stats.intervals.bias import allowing_for
from geinfer.stats.intervals.bootstrap import Replicates, described, replicate_values
from geinfer.stats.intervals.method import Ends, Level, interval_from, symmetric_ends
from geinfer.stats.intervals.recommended import recommended_ends
from geinfer.stats.intervals.sample import MOST_JACKKNIFE_UNITS, BaseSample, Sample
from geinfer.stats.totals import WeightTotals
from geinfer.wording import counted

_REPLICATES_PER_TAIL = 10
# Beyond this ratio between its jackknife and bootstrap errors, a function is taken to be rough.
SMOOTH_WITHIN = 1.3
_FEW_GROUPS = 30
_FEW_EVENTS = 10
_FEW_ROWS = 50
_FEW_STRETCHES = 10
_PERSISTENT = 0.85


@dataclass(frozen=True, kw_only=True)
class NoInterval(Fact):
    """Why some of the intervals are missing."""

    names: tuple[str, ...]
    """Such as "recommended", "CLT" and "bootstrap"."""
    reason: str

    def __str__(self) -> str:
        return f"No {' or '.join(self.names)} interval: {self.reason}."


@dataclass(frozen=True, kw_only=True)
class FewEvents(Fact):
    """One outcome is so rare that only the recommended interval holds."""

    fewest: int
    rows: int
    which: str

    def __str__(self) -> str:
        return (
            f"Few events: {counted(self.fewest, 'row')} {self.which}, of {self.rows:,}. The CLT "
            "and bootstrap intervals are unreliable here; quote the recommended one, or add test "
            "rows."
        )


def bears_on_recommended(note: Note) -> bool:
    """False for a note that is only about the CLT and bootstrap intervals."""
    if isinstance(note, NoInterval):
        return not {"CLT", "bootstrap"}.issuperset(note.names)
    return not isinstance(note, FewEvents)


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
    notes: list[Note] = field(default_factory=list)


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

    def notes(self) -> list[Note]:
        """A note for each reason."""
        return [NoInterval(names=tuple(names), reason=why) for why, names in self._failed.items()]


def infer(sample: BaseSample, options: Options) -> Inference:
    """Compute the intervals that the options ask for, and say why any is missing."""
    if (reason := sample.objection) is not None:
        note = NoInterval(names=("recommended", "CLT", "bootstrap"), reason=reason)
        return Inference(point=sample.point, notes=[note])
    if sample.statistic.has_influence:
        return _with_intervals(sample, options)
    with after_the_jackknife(sample, options):
        return _with_intervals(sample, options)


@contextmanager
def after_the_jackknife(sample: BaseSample, options: Options) -> Iterator[None]:
    """For a user's function: one bar for its jackknife, and for the bootstrap run within this."""
    units = min(sample.design.n_units, MOST_JACKKNIFE_UNITS)
    with progress_bar("Resampling", units + options.n_resamples, options.progress) as advance:
        with part_of(advance, units):
            _ = sample.has_spread
        with part_of(advance, options.n_resamples):
            yield


def infer_each(samples: Sequence[Sample], options: Options) -> list[Inference]:
    """What `infer` gives for each sample, to rounding. Those with equal draws share them."""
    sharing: list[Sample] = []
    if len(samples) > 1 and options.n_resamples and options.bootstrap_method != "studentized":
        built_in = (each for each in samples if each.statistic.has_influence)
        sharing = [each for each in built_in if each.objection is None and each.has_spread]
    found = {}
    with progress_bar("Bootstrap", len(samples), options.progress) as advance:
        with part_of(advance, len(sharing)):
            values = replicate_values([each.scheme() for each in sharing], options)
        for sample, own in zip(sharing, values, strict=True):
            replicates = Replicates.of(sample.point, own, sample.spread.skew)
            found[sample] = _with_intervals(sample, options, replicates)
        for sample in samples:
            if sample not in found:
                with part_of(advance, 1):
                    found[sample] = infer(sample, options)
    return [found[sample] for sample in samples]


def _with_intervals(
    sample: BaseSample, options: Options, shared: Replicates | None = None
) -> Inference:
    """`shared` is the bootstrap, if it was drawn along with other samples'."""
    result = Inference(point=sample.point)
    attempts = Attempts(sample.statistic.bounds, options)
    try:
        spread = sample.spread
        result.std_error, result.df = sample.std_error, spread.df
    except NoIntervalError:
        spread = None
    result.effective_n = effective_n(sample, spread)
    rough, bias = None, 0.0

    def bootstrap(level: Level) -> Ends:
        nonlocal rough, bias
        replicates = shared or sample.replicates(options)
        result.n_resamples = options.n_resamples
        result.n_resamples_undefined = replicates.n_undefined
        result.notes += bootstrap_notes(replicates, options)
        bias = _bootstrap_bias(sample, replicates)
        ends = described(replicates.ends(options.bootstrap_method, level), sample.design.name)
        if not sample.statistic.has_influence and sample.simple:
            rough = _rough_std_error(sample, replicates)
        return ends

    def recommended(level: Level) -> Ends:
        ends = recommended_ends(sample, level, options.interval_method)
        if sample.statistic.has_influence or result.bootstrap is None:
            return allowing_for(bias, ends)
        if rough is not None:
            plain = symmetric_ends(sample.point, rough, sample.spread.robust_df, level)
            ends = plain if options.interval_method == "auto" else ends.holding(plain)
        drawn = Ends(result.bootstrap.low, result.bootstrap.high, result.bootstrap.method)
        return allowing_for(bias, ends.holding(drawn, f"union of {ends.method} and {drawn.method}"))

    def clt(level: Level) -> Ends:
        if rough is None:
            return symmetric_ends(sample.point, sample.std_error, sample.spread.df, level)
        return symmetric_ends(sample.point, rough, None, level)

    if options.n_resamples:
        result.bootstrap = attempts.interval("bootstrap", bootstrap)
    result.interval = attempts.interval("recommended", recommended)
    result.clt = attempts.interval("CLT", clt)
    if rough is not None:
        result.std_error = rough
        result.notes.append(
            "The standard error is the bootstrap's, because the jackknife disagrees with it. That "
            "is usual for a median, or another metric that is not smooth."
        )
    elif not sample.statistic.has_influence and not options.n_resamples:
        result.notes.append(
            "These intervals rest on the jackknife alone, which is unreliable for a median or "
            "another metric that is not smooth. To check them, give n_resamples=2000."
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


def _bootstrap_bias(sample: BaseSample, replicates: Replicates) -> float:
    """Of a user's function, whose jackknife can't be trusted with it. Others know their own."""
    if sample.statistic.has_influence or len(replicates.values) <= replicates.n_undefined:
        return 0.0
    return float(replicates.values.mean()) - sample.point


def _rough_std_error(sample: BaseSample, replicates: Replicates) -> float | None:
    own = float(np.std(replicates.values, ddof=1))
    return None if own / SMOOTH_WITHIN < sample.std_error < own * SMOOTH_WITHIN else own


def effective_n(sample: BaseSample, spread: Spread | None) -> float | None:
    """Kish's count for independent rows; otherwise that count over the design effect."""
    kish = sample.statistic.weight_totals.effective
    if sample.design.name == "iid":
        return kish
    if spread is None or spread.variance == 0 or not sample.statistic.has_influence:
        return None
    return min(kish, kish * sample.row_squares / spread.variance)


def cautions(sample: BaseSample, spread: Spread | None) -> Iterator[Note]:
    """Every caution that applies. `spread` is None where the sample has none."""
    yield from _few_events(sample)
    if spread is None:
        return
    if sample.design.name in ("clustered", "crossed"):
        yield from _few_groups(sample, spread)
    if sample.design.name == "serial":
        yield from _short_series(sample, spread)
    if sample.design.name == "iid":
        yield from _uneven_weights(sample.statistic.weight_totals)
    if not (sample.statistic.can_pad or np.isfinite(sample.statistic.bounds).all()):
        yield from _few_rows(sample, spread)
        yield from _training_extreme(sample, spread)


def _few_events(sample: BaseSample) -> Iterator[Note]:
    statistic = sample.statistic
    used = statistic.weight_totals.used
    if classes := statistic.class_totals():
        fewest, what = min(each.used for each in classes), "in the smaller class"
    elif statistic.binary:
        ones = statistic.n_ones()
        fewest, rarer = min((ones, 1), (used - ones, 0))
        what = f"where the loss or score is {rarer}"
    else:
        return
    if fewest < _FEW_EVENTS:
        yield FewEvents(fewest=fewest, rows=used, which=what)
        if fewest and sample.design.name == "clustered":
            yield (
                "So few events can't show whether some groups have many at once. If they do, every "
                "interval is too narrow; add groups."
            )


def _few_groups(sample: BaseSample, spread: Spread) -> Iterator[Note]:
    groups = min(sample.design.levels)
    if groups <= _FEW_GROUPS or spread.robust_df < _FEW_GROUPS / 2:
        # Crossed factors pool their degrees of freedom, which then say nothing of the fewest.
        worth = f", which give {spread.robust_df:.1f} degrees of freedom"
        yield (
            f"Few groups: {groups:,}{worth if spread.robust_df <= groups else ''}. The "
            "interval allows for that, but can still be too narrow if the groups' losses are "
            "skewed. More groups will help; more rows from the same groups won't."
        )


def _short_series(sample: BaseSample, spread: Spread) -> Iterator[Note]:
    if not sample.statistic.has_influence:
        return
    ((series, _),) = sample.unit_influences().gather("Variance")
    correlation = autocorrelation(series - series.mean())
    stretches = sample.design.n_units * (1 - correlation) / (1 + abs(correlation))
    if correlation > _PERSISTENT or stretches < _FEW_STRETCHES * 2:
        yield (
            f"Losses are correlated in time (lag-1 correlation {correlation:.2f}), and the "
            f"{sample.design.n_units:,} times are worth about {max(stretches, 1):,.0f} independent "
            "ones. The interval may be too narrow, and assumes no drift; test over a longer period."
        )


def _uneven_weights(weights: WeightTotals) -> Iterator[Note]:
    rows, effective = weights.used, weights.effective
    if effective < min(_FEW_ROWS, rows / 2):
        yield (
            f"A few rows carry most of the weight: the {rows:,} rows are worth {effective:.0f} "
            "equal ones. The interval may be too narrow; sample more of the heavily weighted rows."
        )


def _few_rows(sample: BaseSample, spread: Spread) -> Iterator[Note]:
    if (used := sample.statistic.weight_totals.used) < _FEW_ROWS and spread.variance > 0:
        yield (
            f"Few rows: {used} can easily miss losses larger than the interval allows for. Add "
            "test rows, or use a loss with known bounds."
        )


def _training_extreme(sample: BaseSample, spread: Spread) -> Iterator[Note]:
    """Names the training label, where it is what sets the size of the unseen unit."""
    known = sample.statistic.known()
    if known.source is None or spread.robust_variance == 0:
        return
    if max(known.down, known.up) > max(sample.extremes.steps(spread.robust_variance)):
        yield known.source
