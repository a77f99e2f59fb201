"""Putting estimates and differences together as a `Comparison`, for models and learners alike."""

from collections.abc import Callable, Mapping, Sequence

from geinfer.comparison.options import PairOptions
from geinfer.comparison.pairs import Difference, pairs_of
from geinfer.comparison.ranking import rank_ranges
from geinfer.comparison.selection import interval_after_choice
from geinfer.options import Options
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.records.ranking import Best, Ranking


def assemble(
    estimates: Mapping[str, GEEstimate],
    differences: Mapping[tuple[str, str], Difference],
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
        ranks = rank_ranges(
            list(estimates),
            differences,
            higher_is_better=higher,
            confidence_level=options.confidence_level,
        )
        order = sorted(estimates, key=lambda name: estimates[name].point, reverse=higher)
        winner, naive = order[0], estimates[order[0]]
        interval = interval_after_choice(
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
        ranking = Ranking(ranks=ranks, best=best)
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
