"""What a model is required to do: its text, its limit, and the rule that says if it is met."""

import math
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, TypeAlias, cast

from geinfer.errors import InputError
from geinfer.records.base import Frozen

Verdict: TypeAlias = Literal["met", "not_met", "inconclusive", "invalid"]
Relation: TypeAlias = Literal["<", "<=", ">", ">="]
Scope: TypeAlias = Literal["all", "unflagged"]

NO_LEAKAGE = "no leakage"

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_GRAVEST_FIRST: tuple[Verdict, ...] = ("invalid", "not_met", "inconclusive", "met")
# A requirement is matched against this, and never evaluated.
_LIMIT = re.compile(
    r"""(?P<metric>[^\W\d][\w.-]* (?:\([^()<>]*\))?) \s*
    (?P<relation><=|>=|<|>) \s*
    (?P<number>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?) \s* (?P<percent>%)?
    (?P<every_slice>,?\s+(?:(?:for|in|on)\s+(?:every|each|all)|per)\s+slices?)?""",
    re.VERBOSE | re.IGNORECASE,
)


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
class Judgement(Frozen):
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
    checks: tuple[Judgement, ...] = ()
    reason: str | None = None

    @property
    def ranked(self) -> list[Judgement]:
        """The checks from the gravest status down, and then from the least favourable bound."""
        sign = 1 if self.limit and self.limit.is_ceiling else -1

        def gravity(check: Judgement) -> tuple[int, float]:
            reach = float("inf") if check.bound is None else sign * check.bound
            return _GRAVEST_FIRST.index(check.status), -reach

        return sorted(self.checks, key=gravity)

    @property
    def deciding(self) -> Judgement | None:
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


def parse_requirement(text: object) -> Limit | None:
    """The limit that the text states, with its metric as written; None for "no leakage"."""
    words = " ".join(text.split()) if isinstance(text, str) else ""
    if words.lower() in (NO_LEAKAGE, "no leakage found", "no leak", "no leaks"):
        return None
    found = _LIMIT.fullmatch(words.replace("\u2264", "<=").replace("\u2265", ">="))
    # Decimal, so that 7% is exactly the number that 0.07 is.
    threshold = float(Decimal(found["number"]) / (100 if found["percent"] else 1)) if found else 0
    if found is None or not math.isfinite(threshold):
        raise InputError(
            f"Can't read the requirement {text!r:.200}. Write a metric, one of < <= > >=, and a "
            "number, as in 'error < 0.04', 'error < 4%' or 'auc >= 0.8 for every slice'; or "
            f"write {NO_LEAKAGE!r}. Give each requirement on its own."
        )
    if found["metric"].lower().startswith("neg_"):
        raise InputError(
            f"In {text!r:.200}, neg_ leaves the sign in doubt, since losses are reported as "
            "positive numbers. Write a limit on the loss itself, as in 'mse < 2'."
        )
    return Limit(
        metric=found["metric"],
        relation=cast(Relation, found["relation"]),
        threshold=threshold,
        every_slice=found["every_slice"] is not None,
    )


def states(text: str, limit: Limit) -> bool:
    """Whether the text is that of this limit, whichever way it spells the metric."""
    try:
        parsed = parse_requirement(text)
    except InputError:
        return False
    return parsed is not None and replace(parsed, metric=limit.metric) == limit
