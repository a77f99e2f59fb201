"""The sections on what the numbers rest on: rows, the audit, methods and provenance."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from geinfer.records.estimate import LeakEffect
from geinfer.records.parts import Quantity
from geinfer.records.render.axes import forest_height
from geinfer.records.render.document import (
    Block,
    Bullets,
    Facts,
    Figure,
    Heading,
    Paragraph,
    SignOff,
    Table,
)
from geinfer.records.report import figures
from geinfer.records.report.wording import grouped, share, status_in_words, with_interval
from geinfer.records.summary import RiskSummary
from geinfer.wording import counted

_MOST_CLASSES_LISTED = 8


def rows(summary: RiskSummary) -> Iterator[Block]:
    """Where every row went."""
    counts, headline = summary.rows, summary._headline
    facts = [("given", counted(counts.given, "row")), ("scored", f"{counts.scored:,}")]
    facts.append(("dropped", f"{counts.dropped:,}"))
    if counts.counted_as_worst:
        facts.append(("counted as worst", f"{counts.counted_as_worst:,}, with no prediction"))
    if counts.unmatched_predictions:
        unmatched = counted(counts.unmatched_predictions, "prediction")
        facts.append(("left out", f"{unmatched} with no label"))
    if summary.n_flagged:
        facts.append(("flagged as leaked", f"{summary.n_flagged:,}"))
    if (evaluated := headline._data_in_words()) != counted(headline.n, "row"):
        facts.append(("evaluated as", evaluated))
    if len(summary.class_counts) > _MOST_CLASSES_LISTED:
        sizes = summary.class_counts.values()
        facts.append(("labels", f"{len(sizes):,} classes of {min(sizes):,} to {max(sizes):,} rows"))
    elif summary.class_counts:
        classes = summary.class_counts.items()
        shown = [f"{n:,} of class {name} ({share(n, headline.n)})" for name, n in classes]
        facts.append(("labels", "; ".join(shown)))
    estimates = summary.estimates.values()
    if positive := next((each.positive for each in estimates if each.positive), None):
        facts.append(("positive class", positive))
    columns = {role: column for each in estimates for role, column in each.columns.items()}
    if renamed := [f"{role} = {column}" for role, column in columns.items() if role != column]:
        facts.append(("columns", ", ".join(renamed)))
    yield from (Heading("Rows"), Facts(facts), Bullets(summary.notes))


def audit(summary: RiskSummary) -> Iterator[Block]:
    """The audit as it prints by itself, and what any leak did to the metrics that matter."""
    document = summary.independence._document()
    yield Heading(f"Leakage audit: {status_in_words(summary.independence.status)}")
    for block in document.blocks:
        yield replace(block, minor=True) if isinstance(block, Heading) else block
    required = [each.limit.metric for each in summary.requirements if each.limit]
    chosen = {next(iter(summary.estimates)), *required}
    effects = {
        k: e.leak_effect for k, e in summary.estimates.items() if e.leak_effect and k in chosen
    }
    if not effects:
        return
    yield Heading("Effect of the leak", minor=True)
    yield Table(
        ("metric", "flagged rows", "unflagged rows", "optimism"),
        [(name, *_effect_cells(effect)) for name, effect in effects.items()],
    )
    notes = [(name, note) for name, effect in effects.items() for note in effect.notes]
    meaning = "Optimism is how much better all rows look than the unflagged ones."
    yield Bullets([meaning, *grouped(notes, len(effects))])
    name, effect = next(iter(effects.items()))
    draw = partial(figures.draw_leak_effect, effect, summary.estimates[name])
    yield Figure(draw, f"{name} with and without the flagged rows.", forest_height(3))


def _effect_cells(effect: LeakEffect) -> list[str]:
    optimism = Quantity(point=effect.optimism, interval=effect.interval)
    parts = (effect.flagged, effect.unflagged, optimism)
    return ["undefined" if part is None else with_interval(part) for part in parts]


def methods(summary: RiskSummary) -> Iterator[Block]:
    """The paragraph for a paper."""
    yield from (Heading("Methods"), Paragraph(summary.methods))


def provenance(summary: RiskSummary) -> Iterator[Block]:
    """The inputs' digests, the options, the seed and the versions; then the lines to sign."""
    source = summary.provenance
    facts = [
        (each.name, f"{each.path or 'in memory'}, SHA-256 {each.sha256}") for each in source.inputs
    ]
    options = {**source.options, **source.read_options}
    settings = [
        f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in options.items() if k != "seed"
    ]
    facts += [
        ("options", ", ".join([*settings, *(f"{name} (not saved)" for name in source.unsaved)])),
        ("seed", str(source.seed)),
        ("versions", ", ".join(f"{name} {version}" for name, version in source.versions.items())),
    ]
    yield from (Heading("Provenance"), Facts(facts))
    yield SignOff(partial(_statement, summary), ("Reviewer", "Signature", "Date"))


def _statement(summary: RiskSummary) -> str:
    digest = hashlib.sha256((summary.to_json() + "\n").encode()).hexdigest()
    verdict = status_in_words(summary.verdict or "none")
    return (
        f"Verdict: {verdict}. This page shows the record whose JSON file has SHA-256 {digest}. "
        "Run geinfer verify on that file to recompute every number from the inputs."
    )
