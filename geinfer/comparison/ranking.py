"""The ranks that each model could truly have."""

from collections.abc import Mapping

from geinfer.comparison.pairs import Difference, adjusted
from geinfer.records.ranking import RankRange


def rank_ranges(
    names: list[str],
    differences: Mapping[tuple[str, str], Difference],
    *,
    higher_is_better: bool,
    confidence_level: float,
) -> dict[str, RankRange]:
    """Each model ranks below all that beat it and above all that it beats.

    Holm's method decides which pairs differ, so the ranges hold for all the models at once.
    """
    p_values = adjusted([found.p_value("two-sided") for found in differences.values()], "holm")
    beaten_by, beats = dict.fromkeys(names, 0), dict.fromkeys(names, 0)
    for ((a, b), found), p_value in zip(differences.items(), p_values, strict=True):
        if p_value is not None and p_value < 1 - confidence_level:
            winner, loser = (a, b) if (found.point > 0) == higher_is_better else (b, a)
            beats[winner] += 1
            beaten_by[loser] += 1
    return {name: RankRange(1 + beaten_by[name], len(names) - beats[name]) for name in names}
