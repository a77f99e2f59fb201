"""What a model is required to do, and the rule that says whether it does."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from geinfer.records.frozen import Frozen

Verdict: TypeAlias = Literal["met", "not_met", "inconclusive", "invalid"]
Relation: TypeAlias = Literal["<", "<=", ">", ">="]
Scope: TypeAlias = Literal["all", "unflagged"]

NO_LEAKAGE = "no leakage"

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_GRAVEST_FIRST: tuple[Verdict, ...] = ("invalid", "not_met", "inconclusive", "met")


@dataclass(frozen=True, kw_only=True)
class Limit(Frozen):
    """A metric's true value is required to stand in this relation to the threshold."""

    metric: str
    relation: Relation
    threshold: float
    every_slice: bool = False

    @property
    def is_ceiling(self) -> bool:
        """Whether the metric must be low, so that its upper bound can show the limit met."""
        return self.relation in ("<", "<=")

    def allows(self, value: float) -> bool:
        """Whether a true value of the metric would satisfy the limit."""
        return bool(_RELATIONS[self.relation](value, self.threshold))

    def status(self, bound: float | None, opposite: float | None, *, trusted: bool) -> Verdict:
        """Met if even the unfavourable bound passes; not met if even the favourable one fails."""
        if bound is not None and trusted and self.allows(bound):
            return "met"
        if opposite is not None and not self.allows(opposite):
            return "not_met"
        return "inconclusive"


@dataclass(frozen=True, kw_only=True)
class Check(Frozen):
    """A limit tested on one set of rows: all of them, the unflagged ones, or a slice of either."""

    scope: Scope
    by: str | None
    slice: str | None
    n: int
    point: float | None
    bound: float | None
    """The one-sided bound that has to pass: the upper one for ``<``, the lower one for ``>``."""
    opposite_bound: float | None
    """The bound on the other side, which has to fail for the limit to be called not met."""
    trusted: bool
    """False where the data shows that `bound` may not hold its level."""
    status: Verdict
    reason: str | None = None
    rows_needed: int | None = None
    """About how many rows in all would settle an inconclusive check, if the point is the truth."""


@dataclass(frozen=True, kw_only=True)
class Requirement(Frozen):
    """A requirement and how it fared. `limit` is None for one about leakage."""

    text: str
    status: Verdict
    limit: Limit | None = None
    checks: tuple[Check, ...] = ()
    reason: str | None = None

    @property
    def ranked(self) -> list[Check]:
        """The checks from the gravest status down, and then from the least favourable bound."""
        sign = 1 if self.limit and self.limit.is_ceiling else -1

        def gravity(check: Check) -> tuple[int, float]:
            reach = float("inf") if check.bound is None else sign * check.bound
            return _GRAVEST_FIRST.index(check.status), -reach

        return sorted(self.checks, key=gravity)

    @property
    def deciding(self) -> Check | None:
        """The check that gives the requirement its status."""
        return self.ranked[0] if self.checks else None

    @property
    def point(self) -> float | None:
        """The estimate in the deciding check."""
        return self.deciding.point if self.deciding else None

    @property
    def bound(self) -> float | None:
        """The one-sided bound in the deciding check."""
        return self.deciding.bound if self.deciding else None

    @property
    def rows_needed(self) -> int | None:
        """The rows that would settle the deciding check, if it is inconclusive."""
        return self.deciding.rows_needed if self.deciding else None

    def _inconsistencies(self) -> Iterator[str]:
        if self.limit is None:
            return
        if self.status != gravest(check.status for check in self.checks):
            yield f"the status {self.status!r} of {self.text!r} does not follow from its checks"
        for check in self.checks:
            due = self.limit.status(check.bound, check.opposite_bound, trusted=check.trusted)
            if check.status not in (due, "invalid"):
                yield f"{self.text!r} is called {check.status!r}, but its bounds make it {due!r}"


def gravest(statuses: Iterable[Verdict]) -> Verdict | None:
    """Requirements are met together only if each is; None if there are none."""
    return min(statuses, key=_GRAVEST_FIRST.index, default=None)


def stricter_level(confidence_level: float) -> float:
    """The level at which a bound on an unbounded metric has to pass as well: a fifth of the risk.

    A sample that happens to lack the rare, large losses looks both good and certain, so no test on
    the sample itself can catch it.
    """
    return 1 - (1 - confidence_level) / 5
