# TRANSITIONAL
# ruff: noqa
from typing import Any, Literal, TypedDict

Adjustment = Literal["holm", "bonferroni", "fdr_bh", "fdr_by", "none"]
PAIR_OPTION_NAMES = ("adjust", "margin")


class PairKeywords(TypedDict, total=False):
    adjust: Adjustment
    margin: float | None


def PairOptions(**given: Any) -> Any:
    from geinfer.comparison import pairs

    return pairs.PairOptions(**given)
