"""The paragraph that says, for a paper, how the summary was made."""

import math
from collections.abc import Iterator

from geinfer.records.audit import Audit
from geinfer.records.report.wording import in_prose
from geinfer.records.requirements import stricter_level
from geinfer.records.summary import RiskSummary
from geinfer.wording import counted, percent

_DESIGNS = {
    "iid": "Rows were treated as independent.",
    "clustered": "Uncertainty allowed for dependence within groups.",
    "serial": "Uncertainty allowed for dependence in time.",
}
_OUTCOMES = {
    "leak": "found a leak",
    "suspect": "gave grounds to suspect a leak",
    "inconclusive": "was inconclusive",
    "none_found": "found no leak, which does not prove independence",
}


def methods_paragraph(summary: RiskSummary) -> str:
    """Sentences on the data, the intervals, the requirements, the audit and each analysis."""
    return " ".join([*_estimation(summary), _auditing(summary.independence), *_analyses(summary)])


def _estimation(summary: RiskSummary) -> Iterator[str]:
    headline, rows, level = summary._headline, summary.rows, percent(summary.confidence_level)
    version = summary.provenance.versions.get("geinfer", "")
    yield f"Using geinfer {version}, the fixed model was evaluated on {headline._data_in_words()}."
    if rows.dropped:
        yield f"The analysis left out {counted(rows.dropped, 'incomplete row')} of {rows.given:,}."
    if rows.counted_as_worst:
        unscored = counted(rows.counted_as_worst, "row")
        yield f"The worst possible loss was assigned to {unscored} without a prediction."
    yield _DESIGNS[headline.design]
    if "weight" in (*headline.columns, *(each.name for each in summary.provenance.inputs)):
        yield "Sampling weights were applied."
    by_method: dict[str, list[str]] = {}
    for name, estimate in summary.estimates.items():
        if estimate.interval is not None:
            by_method.setdefault(estimate.interval.method, []).append(name)
    if by_method:
        methods = "; ".join(f"{in_prose(names)} ({method})" for method, names in by_method.items())
        yield f"Two-sided {level} confidence intervals were computed for {methods}."
    if any(each.limit for each in summary.requirements):
        yield (
            f"A requirement was called met only if its one-sided {level} confidence bound "
            "satisfied it, not met if the opposite bound violated it, and otherwise inconclusive."
        )
    limits = [
        (each.limit, summary.estimates.get(each.limit.metric))
        for each in summary.requirements
        if each.limit
    ]
    if any(found and math.isinf(found.bounds[limit.is_ceiling]) for limit, found in limits):
        stricter = percent(stricter_level(summary.confidence_level))
        yield f"For an unbounded metric, the bound had also to satisfy it at {stricter}."


def _auditing(audit: Audit) -> str:
    if audit.status == "not_checked":
        return "Independence of the test data from the training data was not checked."
    ran, skipped = (
        dict.fromkeys(
            finding.check.replace("_", " ")
            for finding in audit.findings
            if (finding.status == "not_checked") == unchecked
        )
        for unchecked in (False, True)
    )
    sentence = f"An audit of the test data against the training data ({', '.join(ran)})"
    omitted = f" It did not check: {', '.join(skipped)}." if skipped else ""
    outcome = f"{sentence} {_OUTCOMES[audit.status]}."
    if audit.accepted:
        accepted = in_prose(check.replace("_", " ") for check in audit.accepted)
        outcome += (
            f" That sets aside a suspicion which the analyst accepted as harmless ({accepted})."
        )
    return outcome + omitted


def _analyses(summary: RiskSummary) -> Iterator[str]:
    if summary.slices:
        columns = in_prose(dict.fromkeys(part.by for part in summary.slices))
        yield (
            f"Intervals for the {counted(len(summary.slices), 'slice')} by {columns} were made "
            "simultaneous, for each metric, by Bonferroni's correction."
        )
    if summary.calibration is not None:
        curve = (
            ", and its curve from a restricted cubic spline" if summary.calibration.curve else ""
        )
        yield (
            "The calibration slope and calibration-in-the-large came from logistic regression of "
            f"the outcome on the logit of the predicted probability{curve}."
        )
    if summary.net_benefit:
        yield "Net benefit was assessed by decision curve analysis."
