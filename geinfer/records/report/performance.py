"""The sections on how well the model does: metrics, slices and the loss distribution."""

from collections.abc import Iterator
from functools import partial

from geinfer.records.interval import rounder_for
from geinfer.records.parts import bears_on_recommended
from geinfer.records.render.axes import forest_height
from geinfer.records.render.document import Block, Bullets, Figure, Heading, Paragraph, Table
from geinfer.records.report import figures
from geinfer.records.report.wording import (
    grouped,
    metric_title,
    point_and_interval,
    with_interval,
)
from geinfer.records.summary import RiskSummary
from geinfer.wording import counted, percent

_METRICS_SIDE_BY_SIDE = 3
_BASELINES = {
    "classification": "always predicts the commonest class, or for a cost the cheapest, with the "
    "observed class shares as its probabilities",
    "regression": "always predicts the labels' mean, or their median or quantile where that "
    "suits the loss",
}


def metrics(summary: RiskSummary) -> Iterator[Block]:
    """The panel beside its baseline, and what could not be given."""
    yield Heading("Metrics")
    if summary.verdict == "invalid":
        yield Paragraph("These numbers include the leak. Don't quote them as the risk.", "bad")
    yield _metric_table(summary)
    if len(drawn := figures.on_one_scale(summary.estimates)) > 1:
        draw = partial(figures.draw_estimates, drawn, summary.baselines)
        caption = "Estimates with their intervals." + " Crosses mark the baseline." * bool(
            summary.baselines
        )
        yield Figure(draw, caption, forest_height(len(drawn)), beside=True)
    notes = [
        (name, note)
        for name, estimate in summary.estimates.items()
        for note in estimate.notes
        if note not in summary.notes and bears_on_recommended(note)
    ]
    lines = grouped(notes, len(summary.estimates))
    if summary.baselines and summary.task in _BASELINES:
        lines.insert(0, f"The baseline {_BASELINES[summary.task]}.")
    yield Bullets([*lines, *(f"Not available: {x}" for x in grouped(summary.unavailable.items()))])


def _metric_table(summary: RiskSummary) -> Table:
    headers = ["metric", "estimate", f"{percent(summary.confidence_level)} interval", "baseline"]
    rows = []
    for name, estimate in summary.estimates.items():
        write, baseline = (
            rounder_for(estimate.point, estimate.interval),
            summary.baselines.get(name),
        )
        against = "" if baseline is None else write(baseline)
        rows.append([metric_title(name, estimate), *point_and_interval(estimate), against])
    shown = 4 if summary.baselines else 3
    return Table(headers[:shown], [row[:shown] for row in rows], numeric=(1, 3))


def slices(summary: RiskSummary) -> Iterator[Block]:
    """A table for each `by` column, and a plot for each metric."""
    if not summary.slices:
        return
    count, names = len(summary.slices), list(summary.slices[0].estimates)
    yield Heading("Slices")
    yield Paragraph(
        f"Each metric's intervals are simultaneous: they hold for {counted(count, 'slice')} at "
        f"once with {percent(summary.confidence_level)} confidence (Bonferroni). No slice is left "
        "out for being small."
    )
    for by in dict.fromkeys(part.by for part in summary.slices):
        for start in range(0, len(names), _METRICS_SIDE_BY_SIDE):
            shown = names[start : start + _METRICS_SIDE_BY_SIDE]
            rows = [
                (part.value, f"{part.n:,}", *(with_interval(part.estimates[m]) for m in shown))
                for part in summary.slices
                if part.by == by
            ]
            yield Table((by, "rows", *shown), rows, numeric=(1,))
    yield Bullets(
        grouped(
            (f"{part.by} = {part.value}", found.note)
            for part in summary.slices
            for found in part.estimates.values()
            if found.note
        )
    )
    drawn = min(count, figures.MOST_SLICES_DRAWN)
    which = "by slice" if drawn == count else f"in the {drawn} worst of {count} slices"
    for name in names:
        yield Figure(
            partial(figures.draw_slices, summary.slices, name, summary.estimates[name]),
            f"{name} {which}. The dashed line is its value on all rows.",
            forest_height(drawn),
        )


def losses(summary: RiskSummary) -> Iterator[Block]:
    """How the loss is spread over the rows, and how the estimate settles as they are added."""
    histogram = summary.losses
    if histogram is not None or summary.convergence:
        yield Heading("Loss distribution")
    if histogram is not None:
        spread = summary.estimates[histogram.metric].losses
        if spread is None or spread.binary:
            ones, total = histogram.counts[-1], sum(histogram.counts)
            yield Paragraph(f"{histogram.metric} is 1 on {ones:,} of {total:,} rows, and else 0.")
        else:
            yield Paragraph(f"{histogram.metric} per row: {spread.in_words()}.")
            caption = f"How {histogram.metric} is spread over the rows."
            yield Figure(partial(figures.draw_histogram, histogram), caption)
    if summary.convergence:
        name = summary._headline.metric
        order = "time" if summary._headline.design == "serial" else "random"
        yield Figure(
            partial(figures.draw_convergence, summary.convergence, name),
            f"{name} as test rows are added in {order} order, with pointwise intervals.",
        )
