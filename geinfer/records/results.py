"""What a summary holds, and when it contradicts itself. It holds no raw rows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from geinfer.records.audit import Audit, audit_of
from geinfer.records.base import Frozen, Record
from geinfer.records.descriptions import ColumnShift, Confusion, Risks
from geinfer.records.estimate import GEEstimate, RowCounts
from geinfer.records.interval import Interval
from geinfer.records.provenance import Provenance, originals
from geinfer.records.requirements import NO_LEAKAGE, Limit, Requirement, Verdict, gravest, states

Task: TypeAlias = Literal["classification", "regression", "values", "text", "survival"]

ABOUT = ("intended_use", "population", "outcome", "model_version", "limitations")
"""The fields that a summary's author may fill in, in the order in which they are shown."""

# Calibration is called poor where it is shown to be off by more than this factor.
_TOLERATED_FACTOR = 1.25


@dataclass(frozen=True, kw_only=True)
class Quantity(Frozen):
    """A number with its interval.

    Attributes:
        point: The estimate, or None if it can't be given.
        interval: Its confidence interval, or None if it can't be given.
        note: Why either is None, or a caution about them.
    """

    point: float | None
    interval: Interval | None = None
    note: str | None = None

    def _inconsistencies(self) -> Iterator[str]:
        if self.interval is not None and self.point is None:
            yield "there is an interval but no point"
        elif (
            self.interval is not None and self.point is not None and self.point not in self.interval
        ):
            yield f"the point {self.point!r} is outside its interval"


@dataclass(frozen=True, kw_only=True)
class Slice(Frozen):
    """The rows that share one value of a ``by=`` column. Intervals hold for all slices at once.

    Attributes:
        by: The column.
        value: Its value, as text.
        n: The number of rows.
        estimates: Each metric on these rows, by its name.
        n_events: How many of the rows are of the positive class, if there is one.
    """

    by: str
    value: str
    n: int
    estimates: Mapping[str, Quantity]
    n_events: int | None = None

    @property
    def point(self) -> float | None:
        """The estimate of the first metric."""
        return next(iter(self.estimates.values())).point

    @property
    def interval(self) -> Interval | None:
        """The interval of the first metric."""
        return next(iter(self.estimates.values())).interval

    def _inconsistencies(self) -> Iterator[str]:
        if self.n < 1 or not self.estimates:
            yield f"the slice {self.value!r} has no rows or no estimates"


@dataclass(frozen=True, kw_only=True)
class SliceDifference(Frozen):
    """How much a metric differs between two slices.

    Attributes:
        higher: The slice in which the metric is higher.
        lower: The other slice.
        estimate: The difference.
    """

    higher: str
    lower: str
    estimate: Quantity


@dataclass(frozen=True, kw_only=True)
class Gap(Frozen):
    """The largest difference in one metric between the slices of one column.

    Attributes:
        by: The column.
        metric: The metric's name.
        estimate: The largest difference.
        pairs: Up to 45 differences between two slices, the largest first. Their intervals and the
            gap's hold for all pairs at once.
    """

    by: str
    metric: str
    estimate: Quantity
    pairs: tuple[SliceDifference, ...]


@dataclass(frozen=True, kw_only=True)
class BaselineDifference(Frozen):
    """How one metric differs from that of the model given as ``baseline=``.

    Attributes:
        baseline: The baseline model's own value.
        estimate: The model's value minus the baseline model's.
        n: The number of rows that both models scored.
    """

    baseline: float | None
    estimate: Quantity
    n: int


@dataclass(frozen=True, kw_only=True)
class CutOff(Frozen):
    """Where probabilities or scores were cut into two predicted classes.

    Attributes:
        value: The probability or score.
        chosen: True if you gave it as ``threshold=``, and False for the default probability of 0.5.
        metrics: The metrics that depend on it.
    """

    value: float
    chosen: bool
    metrics: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CurvePoint(Frozen):
    """One point on a curve.

    Attributes:
        at: Its position on the horizontal axis.
        n: The number of rows that it rests on.
        estimate: The height of the curve there.
    """

    at: float
    n: int
    estimate: Quantity


@dataclass(frozen=True, kw_only=True)
class Calibration(Frozen):
    """How well predicted probabilities agree with observed rates.

    Attributes:
        event: What the probabilities are of, in words.
        slope: The calibration slope, which is ideally 1. Below 1, the probabilities are too
            extreme.
        in_the_large: The intercept when the slope is held at 1. It is ideally 0. Above 0, the
            probabilities are too low.
        observed_over_expected: The events seen, divided by the events predicted. It is ideally 1.
        bins: The observed rate in up to ten bins of about equal size, at their mean probability.
        curve: A smoothed observed rate with its pointwise band. It is empty if there is too little
            data.
    """

    event: str
    slope: Quantity
    in_the_large: Quantity
    observed_over_expected: Quantity
    bins: tuple[CurvePoint, ...]
    curve: tuple[CurvePoint, ...]

    @property
    def faults(self) -> tuple[str, ...]:
        """A sentence for each measure whose whole interval lies below 0.8 or above 1.25."""
        ratio, slope, faults = self.observed_over_expected, self.slope, []
        if _clearly_not_one(ratio) and ratio.point is not None:
            faults.append(
                f"The predicted risks are too {'low' if ratio.point > 1 else 'high'}: there were "
                f"{ratio.point:.3g} times as many events as predicted."
            )
        if _clearly_not_one(slope) and slope.point is not None:
            faults.append(
                f"The predicted risks are too {'cautious' if slope.point > 1 else 'extreme'}: the "
                f"calibration slope is {slope.point:.3g}, and should be 1."
            )
        return tuple(faults)

    def _quantities(self) -> dict[str, Quantity]:
        return {
            "slope": self.slope,
            "in_the_large": self.in_the_large,
            "observed_over_expected": self.observed_over_expected,
        }


def _clearly_not_one(found: Quantity) -> bool:
    ends = found.interval
    return ends is not None and (ends.low > _TOLERATED_FACTOR or ends.high < 1 / _TOLERATED_FACTOR)


@dataclass(frozen=True, kw_only=True)
class NetBenefit(Frozen):
    """The gain from acting on every row whose probability reaches a threshold.

    Its unit is true positives per row, and acting on no row gains 0.

    Attributes:
        threshold: The probability.
        model: The gain from acting as the model says.
        act_on_all: The gain from acting on every row.
        tabulated: Whether the report's table has a row for this threshold.
        advantage: What the model adds to the better of acting on all rows and acting on none.
    """

    threshold: float
    model: Quantity
    act_on_all: float
    tabulated: bool
    advantage: Quantity | None = None


@dataclass(frozen=True, kw_only=True)
class Histogram(Frozen):
    """The single rows' values of one metric, counted in bins of equal width.

    Attributes:
        metric: The metric's name.
        edges: The bins' edges.
        counts: The number of rows in each bin.
        n_beyond: The rows above the last edge. They are kept out so that a few large values don't
            flatten the rest.
        mean: The mean of all the values.
        sd: Their standard deviation, if there are enough rows for one.
    """

    metric: str
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    n_beyond: int
    mean: float
    sd: float | None

    def _inconsistencies(self) -> Iterator[str]:
        if len(self.edges) != len(self.counts) + 1 or any(a >= b for a, b in pairwise(self.edges)):
            yield "the histogram's edges don't rise around its counts"


@dataclass(frozen=True, kw_only=True, repr=False)
class Results(Record):
    """The fields of a `RiskSummary` and the rules that tie them. The report is made from these."""

    verdict: Verdict | None
    """``"invalid"`` after a leak; None when nothing is required and nothing leaked."""
    requirements: tuple[Requirement, ...]
    name: str | None
    task: Task
    confidence_level: float
    allow_leak: float
    """The share of rows that may be flagged as leaked without making the verdict invalid."""
    n_flagged: int | None
    """The evaluated rows that leaked; None if there is a leak that isn't confined to known rows."""
    rows: RowCounts
    class_counts: Mapping[str, int]
    estimates: Mapping[str, GEEstimate]
    """By metric. The first is the headline, which `convergence` follows."""
    baselines: Mapping[str, float]
    """What a model that ignores the features scores on the same rows, where that is defined."""
    unavailable: Mapping[str, str]
    """Why each metric or analysis that suits the task could not be given."""
    independence: Audit
    slices: tuple[Slice, ...]
    calibration: Calibration | None
    net_benefit: tuple[NetBenefit, ...]
    losses: Histogram | None
    convergence: tuple[CurvePoint, ...]
    """The headline metric on growing parts of the test set."""
    notes: tuple[str, ...]
    provenance: Provenance
    about: Mapping[str, str] = field(default_factory=dict)
    """The author's own words, by the names in `ABOUT`."""
    cut_off: CutOff | None = None
    redundant: tuple[str, ...] = ()
    """The `estimates` that only repeat another and that nobody asked for. Reports omit them."""
    gaps: tuple[Gap, ...] = ()
    differences: Mapping[str, BaselineDifference] = field(default_factory=dict)
    """By metric, where a second model was given as ``baseline=``."""
    roc: tuple[CurvePoint, ...] = ()
    """Recall at each false positive rate."""
    precision_recall: tuple[CurvePoint, ...] = ()
    """Precision at each recall."""
    confusion: Confusion | None = None
    risks: Mapping[str, Risks] = field(default_factory=dict)
    """The predicted risks, by true class."""
    shift: tuple[ColumnShift, ...] = ()

    def __post_init__(self) -> None:
        # The audit can list very many rows, so JSON holds them once and the estimates share them.
        brief = _without_rows(self.independence)
        if brief != self.independence:
            shared = _with_audit(self.estimates, self.independence, instead_of=brief)
            object.__setattr__(self, "estimates", shared)
        super().__post_init__()

    def __bool__(self) -> bool:
        if self.verdict is None:
            return bool(self.independence) or not self.independence.n_train
        return self.verdict == "met"

    @property
    def _headline(self) -> GEEstimate:
        return next(iter(self.estimates.values()))

    def _stored(self) -> Self:
        stored = replace(self)
        brief = _without_rows(self.independence)
        estimates = _with_audit(self.estimates, brief, instead_of=self.independence)
        object.__setattr__(stored, "estimates", estimates)
        return stored

    def _input_paths(self) -> tuple[Path, ...]:
        return tuple(path for each in self.provenance.inputs for path in originals(each))

    def _inconsistencies(self) -> Iterator[str]:
        if not self.estimates:
            yield "the summary has no estimates"
            return
        yield from self._verdict_faults()
        yield from self._count_faults()
        for metric, estimate in self.estimates.items():
            if estimate.independence != self.independence:
                yield f"the audit on {metric} is not the summary's"
            if estimate.confidence_level != self.confidence_level:
                yield f"{metric} is at another confidence level than the summary"
            if estimate.seed != self.provenance.seed:
                yield f"{metric} has another seed than the provenance"
        for requirement in self.requirements:
            yield from self._requirement_faults(requirement)

    def _verdict_faults(self) -> Iterator[str]:
        invalid = is_invalid(self.independence, self.n_flagged, self._headline.n, self.allow_leak)
        due = "invalid" if invalid else gravest(each.status for each in self.requirements)
        if self.verdict != due:
            yield f"the verdict is {self.verdict!r}, but the requirements and audit make it {due!r}"
        stated = {each.text for each in self.requirements}
        for text in self.provenance.options.get("require", ()):
            if text not in stated:
                yield f"{text!r} was required but is not among the requirements"

    def _count_faults(self) -> Iterator[str]:
        rows, n = self.rows, self._headline.n
        if rows.given != rows.scored + rows.counted_as_worst + rows.dropped:
            yield "the rows scored, counted as worst and dropped don't add up to the rows given"
        if n != rows.scored + rows.counted_as_worst:
            yield f"the first estimate's n ({n}) is not the number of rows evaluated"
        sliced: Counter[str] = Counter()
        for part in self.slices:
            sliced[part.by] += part.n
        for by, total in sliced.items():
            if total != n:
                yield f"the slices by {by} hold {total} rows, not {n}"

    def _requirement_faults(self, requirement: Requirement) -> Iterator[str]:
        limit = requirement.limit
        # The rules have tightened since format 1; `verify` says whether such a verdict stands.
        current = self.provenance.made_in_format > 1
        if current and limit and requirement.status == "met" and suspicions(self.independence):
            yield f"{requirement.text!r} is 'met', but the audit suspects a leak"
        if limit is None:
            due = leakage_status(requirement.text, self.independence, self.verdict == "invalid")
            if not current and requirement.text != NO_LEAKAGE and due == "inconclusive":
                due = "met"
            if requirement.status != due:
                yield f"{requirement.text!r} is {requirement.status!r}, but the audit says {due!r}"
            return
        if not states(requirement.text, limit):
            yield f"{requirement.text!r} does not state the limit that was judged"
        points = self._points_of(limit)
        whole = [c for c in requirement.checks if (c.scope, c.slice) == ("all", None)]
        if any(check.point != points.get(check.by) for check in whole):
            yield f"{requirement.text!r} was judged on another point than that of {limit.quantity}"

    def _points_of(self, limit: Limit) -> dict[str | None, float | None]:
        """What the limit is on, for all rows; by column for a gap."""
        if limit.subject == "gap":
            return {gap.by: gap.estimate.point for gap in self.gaps if gap.metric == limit.metric}
        if limit.subject == "difference":
            found = self.differences.get(limit.metric)
            return {None: found.estimate.point} if found else {}
        return {None: self.estimates[limit.metric].point} if limit.metric in self.estimates else {}


def is_invalid(audit: Audit, n_flagged: int | None, n: int, allow_leak: float) -> bool:
    """A leak is tolerated only if it is confined to known rows, and no more than are allowed."""
    return audit.status == "leak" and not (n_flagged and n > 0 and n_flagged / n <= allow_leak)


def leakage_status(text: str, audit: Audit, invalid: bool) -> Verdict:
    """The status of "no leakage", or of the requirement that stands for `allow_leak`."""
    if text != NO_LEAKAGE:
        return "not_met" if invalid else "met" if beside_the_leak(audit) else "inconclusive"
    if audit:
        return "met"
    return "not_met" if audit.status == "leak" else "inconclusive"


def beside_the_leak(audit: Audit) -> Audit:
    """The audit as it would stand without its leaks, which hide its other findings."""
    findings = [
        replace(finding, status="none_found") if finding.status == "leak" else finding
        for finding in audit.findings
    ]
    return audit_of(findings, accepted=audit.accepted)


def suspicions(audit: Audit) -> list[str]:
    """The checks that suspect a leak, less those whose findings were accepted."""
    suspect = dict.fromkeys(each.check for each in audit.findings if each.status == "suspect")
    return [check for check in suspect if check not in audit.accepted]


def _without_rows(audit: Audit) -> Audit:
    lists = "test_rows train_rows test_ids train_ids test_files train_files train_records"
    cleared: dict[str, Any] = dict.fromkeys(lists.split(), ())
    findings = [replace(finding, **cleared) for finding in audit.findings]
    return replace(audit, findings=tuple(findings))


def _with_audit(
    estimates: Mapping[str, GEEstimate], audit: Audit, *, instead_of: Audit
) -> dict[str, GEEstimate]:
    return {
        metric: replace(each, independence=audit) if each.independence == instead_of else each
        for metric, each in estimates.items()
    }
