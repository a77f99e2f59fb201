"""The record that `summarize` returns: its report, and its tidy frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, get_args

from geinfer.records import report
from geinfer.records.audit import Status
from geinfer.records.interval import Interval
from geinfer.records.render.document import Document
from geinfer.records.render.html import html_fragment
from geinfer.records.render.text import text
from geinfer.records.report.methods import methods_paragraph
from geinfer.records.requirements import Requirement, Scope, Verdict
from geinfer.records.results import Results

if TYPE_CHECKING:
    import pandas as pd
    from pandera.pandas import DataFrameSchema

_FRAME_SECTIONS = (
    "requirement",
    "metric",
    "baseline",
    "optimism",
    "difference",
    "slice",
    "gap",
    "calibration",
    "net_benefit",
)
_DTYPES = {
    "section": "string",
    "metric": "string",
    "scope": "string",
    "by": "string",
    "slice": "string",
    "n": "int64",
    "point": "float64",
    "low": "float64",
    "high": "float64",
    "confidence_level": "float64",
    "method": "string",
    "requirement": "string",
    "threshold": "float64",
    "status": "string",
    "independence": "string",
    "note": "string",
}
_NEVER_MISSING = ("section", "metric", "scope", "n", "independence")


@dataclass(frozen=True, kw_only=True, repr=False)
class RiskSummary(Results):
    """A verdict on a model's requirements, with everything that a reviewer needs to sign it.

    ``save("report.html")`` writes the page to sign. ``save("summary.json")`` writes the file that
    `geinfer.load` opens and `geinfer.verify` checks. Neither holds the rows of your data.

    A summary is true if its verdict is ``"met"``, so ``assert summary`` is a test. If nothing was
    required, it is true unless an audit ran and didn't pass. ``geinfer summary`` exits with 0 in
    the same cases. A field that doesn't apply to the task is None or empty.

    Attributes:
        verdict: The most serious status among the requirements: ``"not_met"``, then
            ``"inconclusive"``, then ``"met"``. After a leak it is ``"invalid"``. It is None if
            nothing was required and nothing leaked.
        requirements: Each requirement with its status, and the bound that decided it.
        estimates: Each metric's estimate, by the metric's name. The first is the main one.
        baselines: What a rule that ignores the features scores on the same rows, by metric.
        differences: With ``baseline=``, each metric's difference from the second model's.
        unavailable: Why each metric or analysis that suits the task could not be given.
        redundant: The metrics that only repeat another and that you didn't ask for, as accuracy
            repeats error. The report leaves them out.
        independence: The search for leakage from the training data into the test rows.
        allow_leak: The share of rows that may be flagged without making the verdict invalid.
        n_flagged: How many of the scored rows leaked. It is None if there is a leak that can't be
            traced to particular rows.
        rows: How many rows were given, scored, dropped or counted as worst.
        class_counts: The number of rows of each true class.
        cut_off: Where probabilities or scores were cut into two predicted classes.
        slices: The estimates for each value of each ``by=`` column.
        gaps: The largest difference between the slices, for each metric and column.
        calibration: How well the predicted probabilities agree with the observed rates.
        net_benefit: The decision curve, which is the gain from acting at each threshold.
        roc: The ROC curve, as the recall at each false positive rate.
        precision_recall: The precision at each recall.
        confusion: The rows of each true class, counted by their predicted class.
        risks: How the predicted probabilities are spread, for each true class.
        shift: How each column differs between the training set and the test set.
        losses: A histogram of the losses of the single rows.
        convergence: The main metric on growing parts of the test set.
        name: The model's name.
        about: Your own descriptions, under keys such as ``"intended_use"``.
        task: ``"classification"``, ``"regression"``, ``"values"``, ``"text"`` or ``"survival"``.
        confidence_level: The level of the intervals, and of the requirements' one-sided bounds.
        notes: Cautions about the result, and what was decided for you.
        provenance: The inputs' checksums, the options, the seed, the versions and the date.

    Examples:
        No error in 100 rows shows that the error rate is at most 2.95%:

        >>> import geinfer as gi
        >>> labels = [0, 1] * 50
        >>> summary = gi.summarize(y_true=labels, y_pred=labels, require="error < 5%")
        >>> summary.verdict, round(summary.requirements[0].bound, 4)
        ('met', 0.0295)
    """

    kind: ClassVar[str] = "summary"

    @property
    def methods(self) -> str:
        """A paragraph that describes the analysis, to paste into a paper."""
        return methods_paragraph(self)

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each figure. `geinfer.schemas.summary` describes it.

        Examples:
            >>> import geinfer as gi
            >>> labels = [0, 1] * 50
            >>> summary = gi.summarize(y_true=labels, y_pred=labels, require="error < 5%")
            >>> summary.to_frame().loc[0, ["section", "metric", "status"]].tolist()
            ['requirement', 'error', 'met']
        """
        import pandas as pd

        # Each row carries the audit's status, so that it can't be left behind.
        shared = {"scope": "all", "n": self._headline.n, "independence": self.independence.status}
        rows = [shared | row for row in _rows(self)]
        return pd.DataFrame(
            {k: pd.Series([row.get(k) for row in rows], dtype=t) for k, t in _DTYPES.items()}
        )

    def _document(self) -> Document:
        return report.document(self, for_signer=True)

    def __str__(self) -> str:
        return text(report.document(self, for_signer=False))

    def _repr_html_(self) -> str:
        return html_fragment(report.document(self, for_signer=False))


def tidy_schema() -> "DataFrameSchema":
    """The pandera schema of `RiskSummary.to_frame`."""
    from pandera.pandas import Check, Column, DataFrameSchema

    checks = {
        "section": Check.isin(_FRAME_SECTIONS),
        "scope": Check.isin([*get_args(Scope), "flagged"]),
        "n": Check.ge(0),
        "confidence_level": Check.in_range(0, 1, include_min=False, include_max=False),
        "status": Check.isin(get_args(Verdict)),
        "independence": Check.isin(get_args(Status)),
    }
    columns = {
        name: Column(dtype, checks.get(name), nullable=name not in _NEVER_MISSING)
        for name, dtype in _DTYPES.items()
    }
    ordered = Check(lambda frame: ~(frame["low"] > frame["high"]), error="low is above high")
    return DataFrameSchema(columns, checks=ordered, strict=True, name="summary")


def _row(
    section: str, metric: str, point: float | None, interval: Interval | None = None, **more: Any
) -> dict[str, Any]:
    ends = {} if interval is None else vars(interval)
    return {"section": section, "metric": metric, "point": point} | ends | more


def _rows(summary: RiskSummary) -> Iterator[dict[str, Any]]:
    for requirement in summary.requirements:
        yield from _requirement_rows(requirement)
    for metric, estimate in summary.estimates.items():
        note = " ".join(estimate.notes) or None
        yield _row("metric", metric, estimate.point, estimate.interval, n=estimate.n, note=note)
    for metric, point in summary.baselines.items():
        yield _row("baseline", metric, point, n=summary.estimates[metric].n)
    for metric, estimate in summary.estimates.items():
        for part, n, point, interval in (
            estimate.leak_effect._quantities() if estimate.leak_effect else ()
        ):
            if n is None:
                yield _row("optimism", metric, point, interval, n=estimate.n)
            else:
                yield _row("metric", metric, point, interval, n=n, scope=part)
    yield from _analysis_rows(summary)


def _analysis_rows(summary: RiskSummary) -> Iterator[dict[str, Any]]:
    for each in summary.slices:
        place = {"by": each.by, "slice": each.value, "n": each.n}
        for metric, found in each.estimates.items():
            yield _row("slice", metric, found.point, found.interval, note=found.note, **place)
    for gap in summary.gaps:
        named = [
            (None, gap.estimate),
            *((f"{p.higher} - {p.lower}", p.estimate) for p in gap.pairs),
        ]
        for pair, found in named:
            yield _row(
                "gap",
                gap.metric,
                found.point,
                found.interval,
                note=found.note,
                by=gap.by,
                slice=pair,
            )
    for metric, paired in summary.differences.items():
        found = paired.estimate
        yield _row("difference", metric, found.point, found.interval, note=found.note, n=paired.n)
    for name, found in summary.calibration._quantities().items() if summary.calibration else ():
        yield _row("calibration", name, found.point, found.interval, note=found.note)
    for benefit in summary.net_benefit:
        if benefit.tabulated:
            at, model = benefit.threshold, benefit.model
            yield _row("net_benefit", "model", model.point, model.interval, threshold=at)
            yield _row("net_benefit", "act_on_all", benefit.act_on_all, threshold=at)
            if (added := benefit.advantage) is not None:
                yield _row("net_benefit", "advantage", added.point, added.interval, threshold=at)


def _requirement_rows(requirement: Requirement) -> Iterator[dict[str, Any]]:
    stated = {"requirement": requirement.text}
    if requirement.limit is None:
        outcome = {"status": requirement.status, "note": requirement.reason}
        yield _row("requirement", "leakage", None) | stated | outcome
        return
    for check in requirement.checks:
        limit = requirement.limit_of(check)
        bounds = (check.opposite_bound, check.bound)
        low, high = bounds if limit.is_ceiling else reversed(bounds)
        yield (
            _row("requirement", limit.quantity, check.point, low=low, high=high, note=check.reason)
            | {name: getattr(check, name) for name in ("scope", "by", "slice", "n", "status")}
            | {"threshold": limit.threshold, "method": "one-sided bounds"}
            | stated
        )
