"""The sections on predicted probabilities: calibration and net benefit."""

from collections.abc import Iterator
from functools import partial

from geinfer.records.interval import rounder_for
from geinfer.records.parts import Quantity
from geinfer.records.render.document import Block, Bullets, Figure, Heading, Paragraph, Table
from geinfer.records.report import figures
from geinfer.records.report.wording import grouped, in_prose, point_and_interval
from geinfer.records.summary import RiskSummary
from geinfer.wording import percent


def calibration(summary: RiskSummary) -> Iterator[Block]:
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
        else "No measure is shown to differ from its ideal."
    )
    yield Paragraph(f"This is about the predicted probability that {found.event}. {finding}")
    yield Table(("measure", "estimate", f"{level} interval", "ideal"), rows, numeric=(1, 3))
    smooth = f", and a spline with its pointwise {level} band" if found.curve else ""
    caption = f"Observed rates in {len(found.bins)} bins of predicted probability{smooth}."
    yield Figure(partial(figures.draw_calibration, found), caption, 3.6, beside=True)
    yield Bullets(grouped((name, each.note) for name, each, *_ in measures if each.note))


def _reading(found: Quantity, ideal: float, below: str, above: str) -> str | None:
    if found.interval is None or ideal in found.interval:
        return None
    return below if found.interval.high < ideal else above


def net_benefit(summary: RiskSummary) -> Iterator[Block]:
    """The decision curve, with a few of its thresholds as a table."""
    if not summary.net_benefit:
        return
    rows = []
    for each in summary.net_benefit:
        if each.tabulated:
            write = rounder_for(each.model.point or 0, each.model.interval)
            cells = (*point_and_interval(each.model), write(each.act_on_all))
            rows.append((percent(each.threshold), *cells))
    yield Heading("Net benefit")
    yield Paragraph(
        "The gain from acting on every row whose probability reaches a threshold t: true "
        "positives per row, less false positives weighted by t / (1 - t). The model is useful "
        "where it beats both acting on all and acting on none, which scores 0."
    )
    interval = f"{percent(summary.confidence_level)} interval"
    yield Table(("threshold", "model", interval, "act on all"), rows, numeric=(1, 3))
    draw = partial(figures.draw_net_benefit, summary.net_benefit)
    yield Figure(draw, "The decision curve, with a pointwise band.", beside=True)
