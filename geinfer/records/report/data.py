"""The sections on what was evaluated: the model's use, the rows, and the training data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from geinfer.records import figures
from geinfer.records.descriptions import MOST_SHIFTS, ColumnShift
from geinfer.records.estimate import LeakEffect
from geinfer.records.render.axes import forest_height
from geinfer.records.render.document import (
    Block,
    Bullets,
    Facts,
    Figure,
    Heading,
    Paragraph,
    Table,
    Tone,
)
from geinfer.records.report.words import (
    cut_off_in_words,
    grouped,
    role_in_words,
    rows_in_words,
    share,
    status_in_words,
    with_interval,
)
from geinfer.records.results import ABOUT, Quantity, Results
from geinfer.wording import counted, percent

_MOST_CLASSES_LISTED = 8
# The bands that credit scoring reads the population stability index by.
_SHIFTS = ((0.25, "large"), (0.1, "moderate"), (0.0, "small"))
_SHIFT_TONES: dict[str, Tone] = {"large": "bad", "moderate": "caution"}
_USUAL_SHIFTS_LISTED = 15


def about(summary: Results) -> Iterator[Block]:
    """The author's own words."""
    given = {
        name.replace("_", " "): [line for line in summary.about[name].splitlines() if line.strip()]
        for name in ABOUT
        if summary.about.get(name)
    }
    if given:
        yield Heading("The model, as its author describes it")
    if short := [(name, lines[0]) for name, lines in given.items() if len(lines) == 1]:
        yield Facts(short)
    for name, lines in given.items():
        if len(lines) > 1:
            yield Heading(name.capitalize(), minor=True)
            yield from map(Paragraph, lines)


def rows(summary: Results) -> Iterator[Block]:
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
    if (evaluated := rows_in_words(summary)) != counted(headline.n, "row"):
        facts.append(("evaluated as", evaluated))
    if len(summary.class_counts) > _MOST_CLASSES_LISTED:
        sizes = summary.class_counts.values()
        facts.append(("labels", f"{len(sizes):,} classes of {min(sizes):,} to {max(sizes):,} rows"))
    elif summary.class_counts:
        classes = summary.class_counts.items()
        kind = "" if summary.task == "survival" else "class "
        labelled = sum(summary.class_counts.values())
        shown = [f"{kind}{name}: {n:,} ({share(n, labelled)})" for name, n in classes]
        facts.append(("labels", "; ".join(shown)))
    estimates = summary.estimates.values()
    if positive := next((each.positive for each in estimates if each.positive), None):
        facts.append(("positive class", positive))
    if summary.cut_off is not None:
        rule = "at or above" if summary.cut_off.chosen else "above"
        facts.append(("predicted positive", f"{rule} {cut_off_in_words(summary.cut_off)}"))
    if headline.prevalence is not None:
        facts.append(("prevalence", f"reweighted to {percent(headline.prevalence)}"))
    if headline.horizon is not None:
        facts.append(("horizon", f"{headline.horizon:.10g}"))
    columns = {role: column for each in estimates for role, column in each.columns.items()}
    if renamed := [
        f"{column} ({role_in_words(role)})" for role, column in columns.items() if role != column
    ]:
        facts.append(("columns", ", ".join(renamed)))
    yield from (Heading("Rows"), Facts(facts), Bullets(summary.notes))


def audit(summary: Results, for_signer: bool, shown: Sequence[Block]) -> Iterator[Block]:
    """The audit, less what is `shown` already; and what a leak did to the metrics that matter."""
    if summary.independence.status == "not_checked" and summary.independence.n_test is None:
        return
    yield Heading(f"Leakage audit: {status_in_words(summary.independence.status)}")
    for block in summary.independence._document(for_signer=for_signer).blocks:
        if block not in shown:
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


def shift(summary: Results) -> Iterator[Block]:
    """How each column differs from the training set's."""
    if not summary.shift:
        return
    yield Heading("Test set against training set")
    yield Paragraph(
        "Numbers are given as the median and quartiles. Categories are not named: the one whose "
        "share differs most stands for its column. The population stability index (PSI) is usually "
        "read as small below 0.1 and large from 0.25. Rows count equally here. \u201cWithin "
        "chance\u201d means that a random split of these sizes could give as high an index in one "
        "of this many columns."
    )
    for source in dict.fromkeys(each.source for each in summary.shift):
        shifts = [each for each in summary.shift if each.source == source]
        rows = [
            (each.column, each.train, each.test, f"{each.psi:.3f}", _size_of(each))
            for place, each in enumerate(shifts)
            if place < _USUAL_SHIFTS_LISTED or _size_of(each) in _SHIFT_TONES
        ]
        headers = ("column", source, "test", "PSI", "shift")
        yield Table(headers, rows, (3,), _SHIFT_TONES, toned=(4,))
        if len(rows) < len(shifts) or len(rows) == MOST_SHIFTS:
            yield Paragraph(f"The table has the {len(rows)} columns that differ most.")


def _size_of(shift: ColumnShift) -> str:
    size = next(word for least, word in _SHIFTS if shift.psi >= least)
    return "within chance" if size != "small" and shift.psi <= shift.chance else size
