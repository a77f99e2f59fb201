"""What the best-looking model is really worth, given that it was chosen for looking best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.comparison.scored import Scored
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.stats.designs.draws import batch_size
from geinfer.stats.metrics.means import Mean

_MOST_REPLICATES = 1000
_TIE = 1e-12


def interval_after_choice(
    winner: str,
    estimates: Mapping[str, GEEstimate],
    candidates: int,
    at_level: Callable[[float], Interval | None],
) -> Interval | None:
    """An interval for the winner's true value. `at_level` gives its plain one at any level.

    The end that the choice flatters is Bonferroni's, which holds for every candidate at once. The
    other needs less: no model is truly better than the best, so the most hopeful of the plain
    ends will do.
    """
    own = estimates[winner]
    wide = at_level(1 - (1 - own.confidence_level) / candidates)
    if wide is None or own.interval is None:
        return None
    plain = [each.interval or wide for each in estimates.values()]
    low, high = min(wide.low, own.interval.low), max(wide.high, own.interval.high)
    if own.higher_is_better:
        high = min(high, max(interval.high for interval in plain))
    else:
        low = max(low, min(interval.low for interval in plain))
    method = f"{wide.method}, Bonferroni over {candidates:,}" if candidates > 1 else wide.method
    return replace(own.interval, low=low, high=high, method=method)


def selection_bias(
    models: Sequence[Scored], winner: int, *, higher_is_better: bool, options: Options
) -> float | None:
    """What to add to the winner's point: bootstrap bias correction. None if it can't be found.

    Each replicate chooses on the units drawn and scores that choice on the rest. Measuring this
    against the real winner on the same units cancels noise, so a clear winner is left as it is.
    """
    sample = models[winner].sample
    design, total = sample.design, min(options.n_resamples, _MOST_REPLICATES)
    draws, values = design.draws(sample.statistic, options.seed), _evaluator(models)
    size, changes = batch_size(sample.statistic.n), []
    with progress_bar("Correcting for the choice", total, options.progress) as advance:
        for start in range(0, total, size):
            counts = design.row_counts(draws.counts(range(start, min(start + size, total))))
            merits = values(counts, None) * (1 if higher_is_better else -1)
            top = np.where(np.isnan(merits), -np.inf, merits).max(axis=1, keepdims=True)
            chosen = merits >= top - _TIE * np.abs(np.nan_to_num(top))
            others = chosen & (np.arange(len(models)) != winner)
            wanted = others.copy()
            wanted[:, winner] = others.any(axis=1)
            rest = values((counts == 0).astype(counts.dtype), wanted)
            with np.errstate(invalid="ignore"):
                change = np.where(others, rest - rest[:, [winner]], 0).sum(axis=1)
                changes.append(change / chosen.sum(axis=1))
            advance(len(counts))
    found = np.concatenate(changes or [[]])
    defined = found[np.isfinite(found)]
    return float(defined.mean()) if len(defined) > total / 2 else None


def _evaluator(models: Sequence[Scored]) -> Callable[[IntArray, BoolArray | None], FloatArray]:
    """A function of counts that gives replicates by models, at least where a mask wants them."""
    first = models[0].sample.statistic
    shares = first.leverage()
    if all(m.rows is not None and np.array_equal(m.statistic.leverage(), shares) for m in models):
        # Taking off a common offset keeps the digits in which the models differ.
        rows = [np.asarray(model.rows) for model in models]
        offset = float(rows[0].mean())
        columns = np.column_stack([shares, *((each - offset) * shares for each in rows)])
        link = first.link if isinstance(first, Mean) else None

        def at_once(counts: IntArray, wanted: BoolArray | None) -> FloatArray:
            sums = counts.astype(np.float64) @ columns
            with np.errstate(all="ignore"):
                means: FloatArray = sums[:, 1:] / sums[:, :1]
                return means if link is None else link(np.maximum(means + offset, 0))

        return at_once

    def one_by_one(counts: IntArray, wanted: BoolArray | None) -> FloatArray:
        values = np.full((len(counts), len(models)), np.nan)
        for column, model in enumerate(models):
            rows = np.arange(len(counts)) if wanted is None else np.flatnonzero(wanted[:, column])
            if len(rows):
                values[rows, column] = model.sample.statistic.values(counts[rows])
        return values

    return one_by_one


def distinct(models: Sequence[Scored]) -> int:
    """The number of candidates, counting a model that is listed twice once."""
    return len(
        {tuple(hash(key.tobytes()) for key in m.statistic.keys()) for m in models}  # noqa: SIM118
    )
