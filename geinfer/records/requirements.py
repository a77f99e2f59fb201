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
Subject: TypeAlias = Literal["value", "gap", "difference"]

NO_LEAKAGE = "no leakage"

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_GRAVEST_FIRST: tuple[Verdict, ...] = ("invalid", "not_met", "inconclusive", "met")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?(?:\s*%)?"
# A requirement is matched against this, and never evaluated.
_LIMIT = re.compile(
    rf"""(?:(?P<left>{_NUMBER}) \s* (?P<left_relation>[<>]=?) \s*)?
    (?P<metric>[^\W\d][\w.@-]*? (?:\([^()<>]*\))?)
    (?:(?P<gap>\s+gap) | (?P<difference>\s*-\s*baseline))?
    (?:\s* (?P<relation>[<>]=?) \s* (?P<right>{_NUMBER})
     | \s+between\s+ (?P<least>{_NUMBER}) \s+and\s+ (?P<most>{_NUMBER}))
    (?P<every_slice>,?\s+(?:(?:for|in|on)\s+(?:every|each|all)|per)\s+slices?)?""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Limit(Frozen):
    """The limit that a requirement sets on a metric's true value.

    Attributes:
        metric: The metric's name.
        relation: ``"<"``, ``"<="``, ``">"`` or ``">="``.
        threshold: The number that the metric is compared with. For a range, its lower end.
        every_slice: Whether the limit must hold in each slice too.
        subject: What is limited: the metric's own ``"value"``, its largest ``"gap"`` between
            slices, or its ``"difference"`` from the baseline model's.
        upper_relation, upper_threshold: For a range, its upper end.
    """

    metric: str
    relation: Relation
    threshold: float
    every_slice: bool = False
    subject: Subject = "value"
    upper_relation: Relation | None = None
    upper_threshold: float | None = None

    @property
    def sides(self) -> tuple["Limit", ...]:
        """The limit itself or, of a range, its lower and its upper end."""
        if self.upper_relation is None or self.upper_threshold is None:
            return (self,)
        lower = replace(self, upper_relation=None, upper_threshold=None)
        return lower, replace(lower, relation=self.upper_relation, threshold=self.upper_threshold)

    @property
    def quantity(self) -> str:
        """What is limited, as in ``auc``, ``fpr gap`` and ``auc - baseline``."""
        return self.metric + {"value": "", "gap": " gap", "difference": " - baseline"}[self.subject]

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
    """One test of a limit, on all the rows or on a part of them.

    Attributes:
        scope: ``"all"``, or ``"unflagged"`` for the rows that the audit didn't flag.
        by: The column whose slice or gap was tested, if any.
        slice: The slice's value. It is None for a gap, which is between all the slices.
        n: The number of rows.
        point: The estimate.
        bound: The one-sided bound that must satisfy the limit for it to be met. It is the upper
            bound for ``<`` and the lower bound for ``>``.
        opposite_bound: The bound on the other side, which must violate the limit for it to be not
            met.
        trusted: False if the data shows that `bound` may not hold its confidence level.
        status: The outcome of this test.
        reason: Why, if the bounds alone don't explain it.
        rows_needed: About how many rows in all would settle an inconclusive test, if the estimate
            is the truth.
        side: For a range, 0 if its lower end was tested and 1 if its upper end was.
    """

    scope: Scope
    by: str | None
    slice: str | None
    n: int
    point: float | None
    bound: float | None
    opposite_bound: float | None
    trusted: bool
    status: Verdict
    reason: str | None = None
    rows_needed: int | None = None
    side: int = 0


@dataclass(frozen=True, kw_only=True)
class Requirement(Frozen):
    """One requirement, and whether it is met.

    Attributes:
        text: The requirement as you wrote it.
        status: ``"met"``, ``"not_met"``, ``"inconclusive"``, or ``"invalid"`` after a leak.
        limit: The limit that it sets, or None for a requirement about leakage.
        checks: The tests of that limit: one on all rows, and one on each slice if it asks for that.
        reason: Why it has its status, if the bounds alone don't explain it.
    """

    text: str
    status: Verdict
    limit: Limit | None = None
    checks: tuple[Judgement, ...] = ()
    reason: str | None = None

    def limit_of(self, check: Judgement) -> Limit:
        """The one-sided limit that one of the checks tested."""
        if self.limit is None:
            raise TypeError("A requirement about leakage has no checks.")
        return self.limit.sides[check.side]

    @property
    def ranked(self) -> list[Judgement]:
        """The checks from the gravest status down, and then from the least favourable bound."""

        def gravity(check: Judgement) -> tuple[int, float]:
            limit = self.limit_of(check)
            room = -math.inf
            if check.bound is not None:
                room = (limit.threshold - check.bound) * (1 if limit.is_ceiling else -1)
            return _GRAVEST_FIRST.index(check.status), room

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
        if {check.side for check in self.checks} != set(range(len(self.limit.sides))):
            yield f"the checks of {self.text!r} are not those of its limits"
            return
        for check in self.checks:
            limit = self.limit_of(check)
            due = limit.status(check.bound, check.opposite_bound, trusted=check.trusted)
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
    ends = sorted(_ends(found), key=lambda end: end[0] in ("<", "<=")) if found else []
    if found is None or not all(math.isfinite(number) for _, number in ends):
        raise InputError(
            f"Can't read the requirement {text!r:.200}. Write a metric, one of < <= > >=, and a "
            "number, as in 'error < 4%', 'auc >= 0.8 for every slice', 'fpr gap < 0.05' or "
            "'auc - baseline > -0.01'; a range, as in '0.8 < calibration_slope < 1.2'; or "
            f"{NO_LEAKAGE!r}. Give each requirement on its own."
        )
    (relation, threshold), *upper = ends
    if upper and (len(upper) > 1 or relation[0] == upper[0][0][0] or threshold >= upper[0][1]):
        raise InputError(
            f"{text!r:.200} is not a range. Write its lower end and then its upper one, as in "
            "'0.8 < calibration_slope < 1.2' or 'calibration_slope between 0.8 and 1.2'."
        )
    if found["gap"] and found["every_slice"]:
        raise InputError(f"In {text!r:.200}, a gap is between slices. Leave out 'for every slice'.")
    if found["metric"].lower().startswith("neg_"):
        raise InputError(
            f"In {text!r:.200}, neg_ leaves the sign in doubt, since losses are reported as "
            "positive numbers. Write a limit on the loss itself, as in 'mse < 2'."
        )
    return Limit(
        metric=found["metric"],
        relation=relation,
        threshold=threshold,
        every_slice=found["every_slice"] is not None,
        subject="gap" if found["gap"] else "difference" if found["difference"] else "value",
        upper_relation=upper[0][0] if upper else None,
        upper_threshold=upper[0][1] if upper else None,
    )


def _ends(found: re.Match[str]) -> Iterator[tuple[Relation, float]]:
    """Each relation that the metric must stand in, with its number."""
    for relation, number in (
        (_MIRRORED.get(found["left_relation"]), found["left"]),
        (found["relation"], found["right"]),
        (">=", found["least"]),
        ("<=", found["most"]),
    ):
        if number is not None:
            # Decimal, so that 7% is exactly the number that 0.07 is.
            value = Decimal(number.rstrip("% ")) / (100 if "%" in number else 1)
            yield cast(Relation, relation), float(value)


def states(text: str, limit: Limit) -> bool:
    """Whether the text is that of this limit, whichever way it spells the metric."""
    try:
        parsed = parse_requirement(text)
    except InputError:
        return False
    return parsed is not None and replace(parsed, metric=limit.metric) == limit
