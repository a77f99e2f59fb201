"""The ranks that each model could truly have, and what the best is worth once it was chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.comparison.differences import Scored
from geinfer.comparison.pairs import PairedDifference, PairOptions, adjusted, pairs_of
from geinfer.options import Options
from geinfer.records.comparison import Best, Comparison, RankRange, Standings
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.stats.designs.draws import counted_sums
from geinfer.stats.intervals.batches import over_counts, values_of_each

MOST_REPLICATES = 1000
_TIE = 1e-12


def assemble(
    estimates: Mapping[str, GEEstimate],
    differences: Mapping[tuple[str, str], PairedDifference],
    options: Options,
    settings: PairOptions,
    *,
    candidates: int,
    interval_at: Callable[[str, float], Interval | None],
    bias_of: Callable[[str], float | None],
    notes: Sequence[str],
) -> Comparison:
    """`interval_at` gives a model's interval at any level, and `bias_of` a winner's correction."""
    like = next(iter(estimates.values()))
    ranking = None
    if (higher := like.higher_is_better) is not None:
        ranks = _rank_ranges(
            list(estimates),
            differences,
            higher_is_better=higher,
            confidence_level=options.confidence_level,
        )
        order = sorted(estimates, key=lambda name: estimates[name].point, reverse=higher)
        winner, naive = order[0], estimates[order[0]]
        interval = _interval_after_choice(
            winner, estimates, candidates, lambda level: interval_at(winner, level)
        )
        best = Best(
            name=winner,
            metric=like.metric,
            point=_corrected(naive, bias_of(winner), interval),
            interval=interval,
            naive_point=naive.point,
            naive_interval=naive.interval,
            candidates=candidates,
            contenders=tuple(name for name in order if ranks[name].low == 1),
        )
        ranking = Standings(ranks=ranks, best=best)
    return Comparison(
        metric=like.metric,
        higher_is_better=higher,
        estimates=estimates,
        pairs=pairs_of(differences, like, options, settings),
        ranking=ranking,
        adjust=settings.adjust,
        independence=like.independence,
        notes=tuple(notes),
    )


def _corrected(naive: GEEstimate, bias: float | None, interval: Interval | None) -> float | None:
    """Choosing can only flatter, so the correction never improves the point."""
    if bias is None:
        return None
    point = naive.point + (min if naive.higher_is_better else max)(bias, 0.0)
    low, high = naive.bounds if interval is None else (interval.low, interval.high)
    return min(max(point, low), high)


def _rank_ranges(
    names: list[str],
    differences: Mapping[tuple[str, str], PairedDifference],
    *,
    higher_is_better: bool,
    confidence_level: float,
) -> dict[str, RankRange]:
    """Each model ranks below all that beat it and above all that it beats.

    Holm's method decides which pairs differ, so the ranges hold for all the models at once.
    """
    p_values = adjusted(tuple(found.two_sided for found in differences.values()), "holm")
    beaten_by, beats = dict.fromkeys(names, 0), dict.fromkeys(names, 0)
    for ((a, b), found), p_value in zip(differences.items(), p_values, strict=True):
        if p_value is not None and p_value < 1 - confidence_level:
            winner, loser = (a, b) if (found.point > 0) == higher_is_better else (b, a)
            beats[winner] += 1
            beaten_by[loser] += 1
    return {name: RankRange(1 + beaten_by[name], len(names) - beats[name]) for name in names}


def _interval_after_choice(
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
    if not options.n_resamples:
        return None
    sample = models[winner].sample
    design, total = sample.design, min(options.n_resamples, MOST_REPLICATES)
    draws, values = design.draws(sample.statistic, options.seed), _evaluator(models)
    # Means are measured from an offset, so a merit near zero doesn't show how large rounding is.
    rows = models[winner].rows
    scale = 0.0 if rows is None or models[winner].linked else np.abs(rows - rows.mean()).mean()

    def change(counts: IntArray) -> FloatArray:
        merits = values(counts, None) * (1 if higher_is_better else -1)
        top = np.where(np.isnan(merits), -np.inf, merits).max(axis=1, keepdims=True)
        chosen = merits >= top - _TIE * (np.abs(np.nan_to_num(top)) + scale)
        others = chosen & (np.arange(len(models)) != winner)
        wanted = others.copy()
        wanted[:, winner] = others.any(axis=1)
        rest = values((counts == 0).astype(counts.dtype), wanted)
        with np.errstate(invalid="ignore"):
            changes = np.where(others, rest - rest[:, [winner]], 0).sum(axis=1)
            return np.asarray(changes / chosen.sum(axis=1))

    def counts(batch: range) -> IntArray:
        return design.row_counts(draws.counts(batch))

    found = over_counts(change, counts, total, [m.sample.statistic for m in models], options)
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
        columns = np.array([shares, *((each - offset) * shares for each in rows)])
        link = first.link

        def at_once(counts: IntArray, wanted: BoolArray | None) -> FloatArray:
            used = slice(None) if wanted is None else np.append(True, wanted.any(axis=0))
            sums = np.full((len(counts), len(columns)), np.nan)
            sums[:, used] = counted_sums(counts, columns[used].T)
            with np.errstate(all="ignore"):
                means: FloatArray = sums[:, 1:] / sums[:, :1]
                return means if link is None else link(np.maximum(means + offset, 0))

        return at_once

    def one_by_one(counts: IntArray, wanted: BoolArray | None) -> FloatArray:
        if wanted is None:
            return values_of_each([model.sample.statistic for model in models], counts)
        values = np.full((len(counts), len(models)), np.nan)
        for column, model in enumerate(models):
            if len(rows := np.flatnonzero(wanted[:, column])):
                values[rows, column] = model.sample.statistic.values(counts[rows])
        return values

    return one_by_one


def distinct(models: Sequence[Scored]) -> int:
    """The number of candidates, counting a model that is listed twice once."""
    return len(
        {tuple(hash(key.tobytes()) for key in m.statistic.keys()) for m in models}  # noqa: SIM118
    )
