"""Turning tested differences into pairs, with p-values that allow for their number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, get_args

from geinfer.notes import Note, in_words
from geinfer.options import Adjustment, Alternative, Options, check_choice, check_number
from geinfer.records.comparison import Pair
from geinfer.records.estimate import GEEstimate
from geinfer.stats.intervals.inference import Attempts
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.paired import PairedTest
from geinfer.wording import plain_number

_MIRROR: Mapping[Alternative, Alternative] = {
    "two-sided": "two-sided",
    "less": "greater",
    "greater": "less",
}


@dataclass(frozen=True, kw_only=True)
class PairOptions:
    """How p-values allow for many pairs, and the difference that is too small to matter."""

    adjust: Adjustment = "holm"
    margin: float | None = None

    def __post_init__(self) -> None:
        check_choice("adjust", self.adjust, get_args(Adjustment))
        if self.margin is not None:
            check_number("margin", self.margin, above=0)
            object.__setattr__(self, "margin", float(self.margin))


@dataclass(frozen=True, kw_only=True)
class PairedDifference:
    """One model's metric minus another's, and the test of it if there is one."""

    point: float
    std_error: float | None = None
    test: PairedTest | None = None
    sign_tail: float | None = None
    """Where there is no test of other values, a one-sided p-value for zero."""
    effective_n: float | None = None
    df: float | None = None
    disagreement: float | None = None
    notes: tuple[str, ...] = ()
    worst_case: PairedTest | None = None
    """The test had one more group been seen, failed whole. It must clear a margin too."""

    @cached_property
    def two_sided(self) -> float | None:
        """The p-value that both the ranks and the pair use."""
        return self._p_value("two-sided")

    def p_value(self, alternative: Alternative) -> float | None:
        """The p-value of no difference."""
        return self.two_sided if alternative == "two-sided" else self._p_value(alternative)

    def _p_value(self, alternative: Alternative) -> float | None:
        if self.test is not None:
            return self.test.p_value(0.0, alternative)
        if self.sign_tail is None:
            return None
        if self.point == 0 or alternative == ("less" if self.point > 0 else "greater"):
            return 1.0
        return min(self.sign_tail * (2 if alternative == "two-sided" else 1), 1.0)


def pairs_of(
    differences: Mapping[tuple[str, str], PairedDifference],
    like: GEEstimate,
    options: Options,
    settings: PairOptions,
) -> tuple[Pair, ...]:
    """A record for each difference. One-sided, the other order is another test and has its own."""
    orders = [(a, b, options.alternative) for a, b in differences]
    one_sided = options.alternative != "two-sided"
    if one_sided:
        orders += [(a, b, _MIRROR[options.alternative]) for a, b in differences]
    p_values = tuple(differences[a, b].p_value(side) for a, b, side in orders)
    # Of two models, the caller means one of the two orders.
    p_adjusted = adjusted(p_values, settings.adjust if len(differences) > 1 else "none")
    shared: dict[str, Any] = {
        name: getattr(like, name)
        for name in ("metric", "higher_is_better", "confidence_level", "n", "n_units", "design")
    } | {"undeclared": like.undeclared}
    sided = {side: replace(options, alternative=side) for side in {side for *_, side in orders}}
    pairs, status = [], like.independence.status
    for (a, b, side), p_value, p_family in zip(orders, p_values, p_adjusted, strict=True):
        found = differences[a, b]
        pair = Pair(
            a=a,
            b=b,
            point=found.point,
            std_error=found.std_error,
            p_value=p_value,
            p_adjusted=p_family,
            alternative=options.alternative,
            effective_n=found.effective_n,
            df=found.df,
            disagreement=found.disagreement,
            margin=settings.margin,
            leaks=status == "leak",
            **_tested(found, sided[side], settings.margin, status),
            **shared,
        )
        pairs.append(pair if side == options.alternative else pair._mirrored())
    return tuple(pairs)


def _tested(
    found: PairedDifference, options: Options, margin: float | None, status: str
) -> dict[str, Any]:
    """The fields of a pair that need its test."""
    if found.test is None:
        return {"interval": None, "notes": found.notes}
    attempts = Attempts(found.test.bounds, options)
    fields: dict[str, Any] = {"interval": attempts.interval("paired", found.test.ends)}
    notes: list[Note] = [*found.notes, *attempts.notes()]
    if margin is not None and status in ("leak", "suspect"):
        notes.append(
            "The margin was not tested, because of the audit's findings. Remove their cause, or "
            "name a suspicion that you have looked into in accept= (--accept)."
        )
    elif margin is not None:
        tests = [found.test] if found.worst_case is None else [found.test, found.worst_case]
        # Doubled for a two-sided interval, so that it is small just when that clears the margin.
        sides = 2 if options.alternative == "two-sided" else 1
        below = max(test.p_value(margin, "less") for test in tests)
        above = max(test.p_value(-margin, "greater") for test in tests)
        fields["p_below_margin"] = min(sides * below, 1.0)
        fields["p_above_minus_margin"] = min(sides * above, 1.0)
        if found.worst_case is not None:
            ends = found.worst_case.ends(Level.of(options))
            notes.append(
                "A model may fail on whole groups, too rarely to have been seen. Allowing for "
                f"that, the difference is from {plain_number(ends.low)} to "
                f"{plain_number(ends.high)}, and this range too must clear the margin. More groups "
                "would narrow it."
            )
    return fields | {"notes": in_words(notes)}


# The ranks and the pairs usually ask the same, and statsmodels collects garbage on every call.
@lru_cache(maxsize=1)
def adjusted(p_values: tuple[float | None, ...], method: Adjustment) -> Sequence[float | None]:
    """P-values that allow for the whole family. A pair with no test still counts as one."""
    if method == "none" or len(p_values) < 2:
        return p_values
    from statsmodels.stats.multitest import multipletests

    raised = multipletests([1.0 if p is None else p for p in p_values], method=method)[1].tolist()
    return tuple(None if p is None else max(q, p) for p, q in zip(p_values, raised, strict=True))
