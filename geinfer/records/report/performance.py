"""The sections on how well the model predicts: overall, at each cut-off and in each slice."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from geinfer.records import figures
from geinfer.records.descriptions import Confusion
from geinfer.records.interval import rounder_for
from geinfer.records.render.axes import forest_height
from geinfer.records.render.document import (
    Block,
    Bullets,
    Facts,
    Figure,
    Heading,
    Paragraph,
    Table,
)
from geinfer.records.report.words import (
    at_cut_off,
    cut_off_in_words,
    grouped,
    in_prose,
    metric_title,
    point_and_interval,
    reported,
    with_interval,
)
from geinfer.records.results import NetBenefit, Quantity, Results
from geinfer.wording import counted, percent

_METRICS_SIDE_BY_SIDE = 3
_MOST_PAIRS_LISTED = 10
_CLASSES_SIDE_BY_SIDE = 5
_LOPSIDED = (
    "The interval reaches far below the estimate because one more confident mistake, which a "
    "sample of this size can easily miss, would lower the slope a great deal."
)
_BASELINES = {
    "classification": "always predicts the commonest class, or for a cost the cheapest, with the "
    "observed class shares as its probabilities",
    "survival": "gives every row the same risk",
    "regression": "always predicts the labels' mean, or their median or quantile where that "
    "suits the loss",
}


def metrics(summary: Results) -> Iterator[Block]:
    """The panel beside a constant prediction, and what could not be given."""
    yield Heading("Metrics")
    if summary.verdict == "invalid":
        yield Paragraph("These numbers include the leak. Don't quote them as the risk.", "bad")
    yield _metric_table(summary)
    if len(drawn := figures.on_one_scale(estimates := reported(summary))) > 1:
        draw = partial(figures.draw_estimates, drawn, summary.baselines)
        caption = "Estimates with their intervals." + " Crosses mark no skill." * bool(
            summary.baselines
        )
        yield Figure(draw, caption, forest_height(len(drawn)), beside=True)
    notes = [
        (name, note)
        for name, estimate in estimates.items()
        for note in estimate.notes
        if note not in summary.notes and note not in estimate.secondary_notes
    ]
    lines = grouped(notes, len(estimates))
    if summary.baselines and summary.task in _BASELINES:
        lines.insert(0, f"\u201cNo skill\u201d is a rule that {_BASELINES[summary.task]}.")
    if (headline := summary._headline).proxy is not None:
        write = rounder_for(headline.point, headline.interval)
        yield Paragraph(f"A proxy stood in for the missing labels. For the {headline.metric}:")
        yield Facts(list(headline.proxy.in_words(write)))
    yield Bullets([*lines, *(f"Not available: {x}" for x in grouped(summary.unavailable.items()))])


def _metric_table(summary: Results) -> Table:
    headers = ["metric", "estimate", f"{percent(summary.confidence_level)} interval", "no skill"]
    rows = []
    for name, estimate in reported(summary).items():
        write, baseline = (
            rounder_for(estimate.point, estimate.interval),
            summary.baselines.get(name),
        )
        against = "" if baseline is None else write(baseline)
        rows.append(
            [
                metric_title(name, estimate) + at_cut_off(summary, name),
                *point_and_interval(estimate),
                against,
            ]
        )
    shown = 4 if summary.baselines else 3
    return Table(headers[:shown], [row[:shown] for row in rows], numeric=(1, 3))


def differences(summary: Results) -> Iterator[Block]:
    """Each metric less the baseline model's, on the same rows."""
    rows = []
    for name, estimate in reported(summary).items():
        if (found := summary.differences.get(name)) is not None:
            write = rounder_for(estimate.point, found.estimate.interval and estimate.interval)
            other = "undefined" if found.baseline is None else write(found.baseline)
            words = (
                ("better", "worse") if estimate.higher_is_better is False else ("worse", "better")
            )
            words = ("lower", "higher") if estimate.higher_is_better is None else words
            reading = _reading(found.estimate, 0, *words) or "not shown to differ"
            title = metric_title(name, estimate) + at_cut_off(summary, name)
            rows.append((title, other, *point_and_interval(found.estimate), reading))
    if not rows:
        return
    yield Heading("Against the baseline model")
    n = in_prose(dict.fromkeys(f"{each.n:,}" for each in summary.differences.values()))
    yield Paragraph(
        f"Each difference is this model's figure less the baseline model's, on the same {n} rows. "
        "Each interval holds by itself, not for all metrics at once."
    )
    interval = f"{percent(summary.confidence_level)} interval"
    headers = ("metric", "baseline model", "difference", interval, "this model is")
    yield Table(headers, rows, numeric=(1, 2), tones={"better": "good", "worse": "bad"}, toned=(4,))
    found_by_name = {
        k: v.estimate for k, v in summary.differences.items() if k not in summary.redundant
    }
    yield Bullets(grouped(((k, v.note) for k, v in found_by_name.items() if v.note), len(rows)))


def discrimination(summary: Results) -> Iterator[Block]:
    """The ROC and precision-recall curves, the predicted risks, and the confusion table."""
    if summary.roc or summary.risks or summary.confusion:
        yield Heading("Discrimination")
    band = f"with a pointwise {percent(summary.confidence_level)} band"
    if summary.roc:
        point = figures.operating_point(summary)
        dot = " The dot is the cut-off." * (point is not None)
        draw = partial(figures.draw_roc, summary.roc, point)
        yield Figure(draw, f"The ROC curve, {band}. The dashed line is a guess.{dot}", 3.4)
    if summary.precision_recall:
        yield Figure(
            partial(figures.draw_precision_recall, summary.precision_recall),
            f"Precision against recall, {band}. The dashed line is a guess.",
            3.4,
        )
    if summary.confusion is not None:
        yield from _confusion(summary.confusion, summary)
    if summary.risks:
        yield Figure(
            partial(figures.draw_risks, summary.risks, summary.cut_off),
            "Predicted probabilities by outcome. Each outcome's bars add up to 100%.",
            beside=summary.confusion is not None and len(summary.confusion.classes) == 2,
        )


def _confusion(table: Confusion, summary: Results) -> Iterator[Block]:
    at = f" at {cut_off_in_words(summary.cut_off)}" if summary.cut_off else ""
    weighted = " The shares are weighted, as the metrics are; the counts are not." * bool(
        table.shares
    )
    yield Paragraph(f"Rows by their label and their predicted class{at}.{weighted}")
    rows = []
    for position, (name, counts) in enumerate(zip(table.classes, table.counts, strict=True)):
        cells = [f"{count:,}" for count in counts]
        if table.shares:
            cells = [f"{c} ({s:.1%})" for c, s in zip(cells, table.shares[position], strict=True)]
        rows.append((name, *cells))
    for start in range(0, len(rows), _CLASSES_SIDE_BY_SIDE):
        names = table.classes[start : start + _CLASSES_SIDE_BY_SIDE]
        yield Table(
            ("label", *(f"predicted {name}" for name in names)),
            [(name, *cells[start : start + len(names)]) for name, *cells in rows],
            numeric=range(1, len(names) + 1),
        )


def calibration(summary: Results) -> Iterator[Block]:
    """The three summaries of calibration, each beside its ideal, and the curve."""
    found = summary.calibration
    if found is None:
        return
    measures = (
        ("slope", found.slope, 1, "too extreme", "too cautious"),
        (
            "calibration-in-the-large",
            found.in_the_large,
            0,
            "too high on average",
            "too low on average",
        ),
        (
            "observed / expected",
            found.observed_over_expected,
            1,
            "too high on average",
            "too low on average",
        ),
    )
    rows = [(name, *point_and_interval(each), str(ideal)) for name, each, ideal, *_ in measures]
    level = percent(summary.confidence_level)
    yield Heading("Calibration")
    readings = [_reading(each, ideal, below, above) for _, each, ideal, below, above in measures]
    shown = in_prose(dict.fromkeys(filter(None, readings)))
    finding = (
        f"The probabilities are {shown}."
        if shown
        else "None of the three measures is shown to differ from its ideal."
    )
    yield Paragraph(f"This is about the predicted probability that {found.event}. {finding}")
    yield Table(("measure", "estimate", f"{level} interval", "ideal"), rows, numeric=(1, 3))
    smooth = f", and a spline with its pointwise {level} band" if found.curve else ""
    caption = f"Observed rates in {len(found.bins)} bins of predicted probability{smooth}."
    yield Figure(partial(figures.draw_calibration, found), caption, 3.6, beside=True)
    notes = [(name, each.note) for name, each, *_ in measures if each.note]
    slope, ends = found.slope.point, found.slope.interval
    if slope is not None and ends and slope - ends.low > 2 * (ends.high - slope):
        notes.append(("slope", _LOPSIDED))
    yield Bullets(grouped(notes))


def _reading(found: Quantity, ideal: float, below: str, above: str) -> str | None:
    if found.interval is None or ideal in found.interval:
        return None
    return below if found.interval.high < ideal else above


def net_benefit(summary: Results) -> Iterator[Block]:
    """What the model adds to the better default policy, and the decision curve."""
    if not summary.net_benefit:
        return
    listed = [each for each in summary.net_benefit if each.tabulated]
    yield Heading("Net benefit")
    yield Paragraph(
        "Net benefit is the gain from acting on every row whose probability reaches a threshold t: "
        "true positives per row, less false positives weighted by t / (1 - t). The model is useful "
        "where it adds to the better default: acting on all rows, or on none, which scores 0."
    )
    interval = f"{percent(summary.confidence_level)} interval"
    draw = partial(figures.draw_net_benefit, summary.net_benefit)
    curve = Figure(draw, "The decision curve, with a pointwise band.")
    if any(each.advantage is None for each in listed):
        rows = [(percent(e.threshold), *point_and_interval(e.model), _on_all(e)) for e in listed]
        yield Table(("threshold", "model", interval, "act on all"), rows, numeric=(1, 3))
        yield replace(curve, beside=True)
        return
    yield Table(
        ("threshold", "the model adds", interval, "to acting on", "model", "act on all"),
        [
            (
                percent(each.threshold),
                *point_and_interval(each.advantage),
                "all" if each.act_on_all > 0 else "none",
                point_and_interval(each.model)[0],
                _on_all(each),
            )
            for each in listed
            if each.advantage is not None
        ],
        numeric=(1, 4, 5),
    )
    caption = "What the model adds to the better default, with a pointwise band."
    yield from (Figure(partial(figures.draw_advantage, summary.net_benefit), caption), curve)


def _on_all(benefit: NetBenefit) -> str:
    return rounder_for(benefit.model.point or 0, benefit.model.interval)(benefit.act_on_all)


def slices(summary: Results) -> Iterator[Block]:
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
    has_events = any(part.n_events is not None for part in summary.slices)
    counts = ("rows", "events") if has_events else ("rows",)
    for by in dict.fromkeys(part.by for part in summary.slices):
        for start in range(0, len(names), _METRICS_SIDE_BY_SIDE):
            shown = names[start : start + _METRICS_SIDE_BY_SIDE]
            rows = [
                (
                    part.value,
                    *(f"{n:,}" for n in (part.n, part.n_events or 0)[: len(counts)]),
                    *(with_interval(part.estimates[m]) for m in shown),
                )
                for part in summary.slices
                if part.by == by
            ]
            titles = [name + at_cut_off(summary, name) for name in shown]
            yield Table((by, *counts, *titles), rows, numeric=range(1, len(counts) + 1))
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


def gaps(summary: Results) -> Iterator[Block]:
    """The largest difference between slices in each metric, and the pairs shown to differ."""
    if not summary.gaps:
        return
    yield Heading("Gaps between slices", minor=True)
    yield Paragraph(
        "A gap is the highest slice's figure less the lowest's. For each metric and column, the "
        "intervals hold for all pairs of slices at once. The true gap may lie between other slices "
        "than it does here, and its interval allows for that."
    )
    interval = f"{percent(summary.confidence_level)} interval"
    largest, pairs, notes = [], [], []
    for gap in summary.gaps:
        subject = f"{gap.metric} by {gap.by}"
        ends = (gap.pairs[0].higher, gap.pairs[0].lower) if gap.pairs else ("", "")
        largest.append((subject, *point_and_interval(gap.estimate), *ends))
        clear = [p for p in gap.pairs if p.estimate.interval and p.estimate.interval.low > 0]
        pairs += [
            (subject, *point_and_interval(pair.estimate), pair.higher, pair.lower)
            for pair in clear[:_MOST_PAIRS_LISTED]
            if len(gap.pairs) > 1
        ]
        notes += [(subject, gap.estimate.note)] if gap.estimate.note else []
        if len(clear) > _MOST_PAIRS_LISTED:
            notes.append((subject, "More pairs differ than are listed; the record has them."))
    yield Table(("metric", "gap", interval, "highest", "lowest"), largest, numeric=(1,))
    if pairs:
        yield Paragraph("These pairs are shown to differ:")
        yield Table(("metric", "difference", interval, "higher", "lower"), pairs, numeric=(1,))
    yield Bullets(grouped(notes))


def losses(summary: Results) -> Iterator[Block]:
    """How the loss is spread over the rows, and how the estimate settles as they are added."""
    histogram = summary.losses
    if histogram is None and summary.convergence:
        yield Heading("Convergence")
        yield Paragraph(f"The estimate is followed from {summary.convergence[0].n:,} rows upward.")
    if histogram is not None:
        yield Heading("Loss distribution")
        spread = summary.estimates[histogram.metric].losses
        if spread is None or spread.binary:
            ones, total = histogram.counts[-1], sum(histogram.counts)
            yield Paragraph(
                f"{histogram.metric} is 1 on {ones:,} of {total:,} rows, and 0 on the rest."
            )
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
