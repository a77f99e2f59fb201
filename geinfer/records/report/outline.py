"""The order of a report."""

from geinfer.records.render.document import Document
from geinfer.records.report import evidence, performance, probabilities, verdict
from geinfer.records.summary import RiskSummary

_SECTIONS = (
    verdict.banner,
    verdict.requirements,
    evidence.rows,
    performance.metrics,
    evidence.audit,
    performance.slices,
    probabilities.calibration,
    probabilities.net_benefit,
    performance.losses,
    evidence.methods,
    evidence.provenance,
)


def report(summary: RiskSummary) -> Document:
    """The content of every displayed form of a summary."""
    title = f"Risk summary: {summary.name}" if summary.name else "Risk summary"
    return Document(title, [block for section in _SECTIONS for block in section(summary)])
