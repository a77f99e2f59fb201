"""What a summary says. A section is a function from the results to blocks of a document."""

from collections.abc import Iterator

from geinfer.records.render.document import Block, Document, Paragraph
from geinfer.records.report import data, methods, performance, verdict
from geinfer.records.report.words import in_plain_words, status_in_words
from geinfer.records.results import Results

__all__ = ["document", "status_in_words"]


def document(summary: Results, *, for_signer: bool) -> Document:
    """The report. Notes name arguments for the analyst, and say the same in words for a signer."""
    title = f"Risk summary: {summary.name}" if summary.name else "Risk summary"
    return Document(title, list(_blocks(summary, for_signer)))


def _blocks(summary: Results, for_signer: bool) -> Iterator[Block]:
    shown = in_plain_words(summary) if for_signer else summary
    if for_signer and summary.provenance.date:
        yield Paragraph(f"Computed on {summary.provenance.date}.")
    yield from verdict.banner(shown)
    yield from (on_the_audit := list(verdict.independence(shown, for_signer)))
    yield from verdict.requirements(shown)
    yield from data.about(shown)
    yield from data.rows(shown)
    yield from performance.metrics(shown)
    yield from performance.differences(shown)
    yield from performance.discrimination(shown)
    yield from performance.calibration(shown)
    yield from performance.net_benefit(shown)
    yield from performance.slices(shown)
    yield from performance.gaps(shown)
    yield from data.audit(shown, for_signer, on_the_audit)
    yield from data.shift(shown)
    yield from performance.losses(shown)
    yield from methods.methods(shown)
    yield from methods.provenance(summary)
