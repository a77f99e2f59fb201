"""What a summary says. A section is a function from the results to blocks of a document.

`geinfer.records.summary.SECTIONS` lists them in order.
"""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from geinfer.records import figures
from geinfer.records.audit import Audit, sensitivity_lines, verdict_line
from geinfer.records.estimate import GEEstimate, LeakEffect
from geinfer.records.interval import bracketed, rounder_for
from geinfer.records.render.axes import forest_height
from geinfer.records.render.document import (
    Banner,
    Block,
    Bullets,
    Facts,
    Figure,
    Heading,
    Paragraph,
    SignOff,
    Table,
    Tone,
)
from geinfer.records.requirements import Judgement, Limit, Requirement
from geinfer.records.results import Quantity, Results, suspicions
from geinfer.wording import counted, percent, plain_number, rounder

_MOST_SLICES_LISTED = 8
_METRICS_SIDE_BY_SIDE = 3
_BASELINES = {
    "classification": "always predicts the commonest class, or for a cost the cheapest, with the "
    "observed class shares as its probabilities",
    "regression": "always predicts the labels' mean, or their median or quantile where that "
    "suits the loss",
}
_MOST_CLASSES_LISTED = 8
_DESIGNS = {
    "iid": "Rows were treated as independent.",
    "clustered": "Uncertainty allowed for dependence within groups.",
    "crossed": "Uncertainty allowed for dependence within each of the crossed kinds of unit.",
    "serial": "Uncertainty allowed for dependence in time.",
}
_OUTCOMES = {
    "leak": "found a leak",
    "suspect": "gave grounds to suspect a leak",
    "inconclusive": "was inconclusive",
    "none_found": "found no leak, which does not prove independence",
}
TONES: Mapping[str, Tone] = {
    "met": "good",
    "not met": "bad",
    "invalid": "bad",
    "inconclusive": "caution",
}
_OTHER_NAMES = {"recall": "sensitivity", "precision": "PPV"}


def banner(summary: Results) -> Iterator[Block]:
    """The verdict, with the audit's status beside it."""
    if summary.verdict == "invalid":
        yield Banner("Verdict: invalid, because of a leak", _leak_in_words(summary), "bad")
        return
    if summary.verdict is None:
        headline = summary._headline
        text = (
            f"The {headline.metric} is {with_interval(headline)} on {counted(headline.n, 'row')}."
        )
        title = "nothing was required" if summary else "the audit did not pass"
        yield Banner(f"No verdict: {title}", text)
    else:
        status = status_in_words(summary.verdict)
        yield Banner(f"Verdict: {status}", _tally(summary), TONES[status])
    if summary.independence.status == "leak":
        yield Paragraph(f"A leak was allowed. {_leak_in_words(summary)}", "caution")
    else:
        yield verdict_line(summary.independence)
    yield from sensitivity_lines(summary.independence)


def requirements(summary: Results) -> Iterator[Block]:
    """A row for each requirement, and for each set of rows that decided it."""
    if not summary.requirements:
        return
    yield Heading("Requirements")
    bound = f"one-sided {percent(summary.confidence_level)} bound"
    rows = [row for each in summary.requirements for row in _requirement_rows(each)]
    headers = ("requirement", "status", "judged on", "estimate", bound)
    yield Table(headers, rows, numeric=(3,), tones=TONES, toned=(1,))
    yield Bullets(grouped(note for each in summary.requirements for note in _remarks(each)))


def _tally(summary: Results) -> str:
    total = len(summary.requirements)
    if summary.verdict == "met":
        subject = {1: "The requirement is", 2: "Both requirements are"}
        return f"{subject.get(total, f'All {total} requirements are')} met."
    sentences = []
    for status, opening in (("not_met", "Not met"), ("inconclusive", "The data can't settle")):
        if texts := [each.text for each in summary.requirements if each.status == status]:
            sentences.append(f"{opening}: {'; '.join(texts)}.")
    if suspected := suspicions(summary.independence):
        sentences.insert(0, f"A leak is suspected ({', '.join(suspected)}).")
    if met := sum(each.status == "met" for each in summary.requirements):
        sentences.append(f"{met} of {total} requirements {'is' if met == 1 else 'are'} met.")
    return " ".join(sentences)


def _leak_in_words(summary: Results) -> str:
    headline, flagged = summary._headline, summary.n_flagged
    leaks = [finding for finding in summary.independence.findings if finding.status == "leak"]
    sentences = [finding.message for finding in leaks if not finding.test_rows]
    if flagged is not None:
        checks = ", ".join(dict.fromkeys(finding.check.replace("_", " ") for finding in leaks))
        allowed = f", and {percent(summary.allow_leak)} may be" if summary.allow_leak else ""
        sentences.append(
            f"{flagged:,} of {counted(headline.n, 'test row')} ({share(flagged, headline.n)}) "
            f"{'is' if flagged == 1 else 'are'} not independent of the training data "
            f"({checks}){allowed}."
        )
    elif not sentences:
        sentences = [finding.message for finding in leaks]
    if headline.leak_effect and (rest := headline.leak_effect.unflagged):
        sentences.append(
            f"The {headline.metric} is {with_interval(headline)} on all rows, and "
            f"{with_interval(rest)} on the {rest.n:,} unflagged."
        )
    if summary.verdict == "invalid":
        sentences.append("The numbers in this report are not valid estimates of the model's risk.")
    return " ".join(sentences)


def _requirement_rows(requirement: Requirement) -> Iterator[tuple[str, ...]]:
    if requirement.limit is None:
        yield requirement.text, status_in_words(requirement.status), "the audit", "", ""
        return
    for position, check in enumerate(_shown(requirement)):
        point, bound = _numbers(requirement.limit, check)
        rows = f"{_place(check)}, n = {check.n:,}"
        yield (
            "" if position else requirement.text,
            status_in_words(check.status),
            rows,
            point,
            bound,
        )


def _shown(requirement: Requirement) -> list[Judgement]:
    """The deciding check first; then the other slices that fall short, and whole sets of rows."""
    first, *others = requirement.ranked
    short = [c for c in others if c.by is not None and c.status in ("not_met", "inconclusive")]
    return [first, *short[:_MOST_SLICES_LISTED], *(c for c in others if c.by is None)]


def _place(check: Judgement) -> str:
    if check.by is None:
        return f"{check.scope} rows"
    return f"{check.by} = {check.slice}" + (" (unflagged)" if check.scope == "unflagged" else "")


def _numbers(limit: Limit, check: Judgement) -> tuple[str, str]:
    if check.point is None:
        return "undefined", "none"
    failed = check.status == "not_met"
    bound = check.opposite_bound if failed else check.bound
    if bound is None:
        return plain_number(check.point), "none"
    upper = limit.is_ceiling != failed
    # Rounding must not carry a bound across its threshold, or onto it.
    for digits in range(2, 16):
        write = rounder(check.point, bound, math.inf, digits)
        shown = float(write(bound))
        if shown != limit.threshold and limit.allows(shown) == limit.allows(bound):
            break
    return write(check.point), f"{'at most' if upper else 'at least'} {write(bound)}"


def _remarks(requirement: Requirement) -> Iterator[tuple[str, str]]:
    if requirement.reason:
        yield requirement.text, requirement.reason
    if statuses := Counter(check.status for check in requirement.checks if check.by is not None):
        counts = in_prose(
            f"{n} {'is' if n == 1 else 'are'} {status_in_words(status)}"
            for status, n in statuses.items()
        )
        yield requirement.text, f"Of the checks on slices, {counts}."
    for check in _shown(requirement) if requirement.checks else ():
        several = len(requirement.checks) > 1
        subject = f"{requirement.text} ({_place(check)})" if several else requirement.text
        words = [check.reason] if check.reason else []
        if check.rows_needed is not None:
            words.append(
                f"About {check.rows_needed:,} rows, in place of {check.n:,}, would settle it "
                "4 times in 5 if the estimate is the truth."
            )
        if words:
            yield subject, " ".join(words)


def metrics(summary: Results) -> Iterator[Block]:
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
        if note not in summary.notes and note not in estimate.secondary_notes
    ]
    lines = grouped(notes, len(summary.estimates))
    if summary.baselines and summary.task in _BASELINES:
        lines.insert(0, f"The baseline {_BASELINES[summary.task]}.")
    yield Bullets([*lines, *(f"Not available: {x}" for x in grouped(summary.unavailable.items()))])


def _metric_table(summary: Results) -> Table:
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


def losses(summary: Results) -> Iterator[Block]:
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


def net_benefit(summary: Results) -> Iterator[Block]:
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


def audit(summary: Results) -> Iterator[Block]:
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


def methods(summary: Results) -> Iterator[Block]:
    """The paragraph for a paper."""
    yield from (Heading("Methods"), Paragraph(methods_paragraph(summary)))


def provenance(summary: Results) -> Iterator[Block]:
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


def _statement(summary: Results) -> str:
    digest = hashlib.sha256((summary.to_json() + "\n").encode()).hexdigest()
    verdict = status_in_words(summary.verdict or "none")
    return (
        f"Verdict: {verdict}. This page shows the record whose JSON file has SHA-256 {digest}. "
        "Run geinfer verify on that file to recompute every number from the inputs."
    )


def methods_paragraph(summary: Results) -> str:
    """Sentences on the data, the intervals, the requirements, the audit and each analysis."""
    return " ".join([*_estimation(summary), _auditing(summary.independence), *_analyses(summary)])


def _estimation(summary: Results) -> Iterator[str]:
    headline, rows, level = summary._headline, summary.rows, percent(summary.confidence_level)
    version = summary.provenance.versions.get("geinfer", "")
    yield f"Using geinfer {version}, the fixed model was evaluated on {headline._data_in_words()}."
    if rows.dropped:
        yield f"The analysis left out {counted(rows.dropped, 'incomplete row')} of {rows.given:,}."
    if rows.counted_as_worst:
        unscored = counted(rows.counted_as_worst, "row")
        yield f"The worst possible loss was assigned to {unscored} without a prediction."
    found = {name: each.undeclared for name, each in summary.estimates.items() if each.undeclared}
    if found:
        sources = in_prose(dict.fromkeys(source for each in found.values() for source in each))
        yield (
            f"No dependence between rows was declared, but the data showed some by {sources}, and "
            f"the intervals and bounds for {in_prose(found)} allowed for it."
        )
    else:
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
        yield "For an unbounded metric, a more cautious bound had to satisfy it too."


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


def _analyses(summary: Results) -> Iterator[str]:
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


def status_in_words(status: str) -> str:
    """``not_met`` as ``not met``."""
    return status.replace("_", " ")


def metric_title(name: str, estimate: GEEstimate) -> str:
    """A metric's name with its averaging, or with the name that clinicians know it by."""
    if estimate.average in ("macro", "weighted"):
        return f"{estimate.metric} ({estimate.average})"
    return f"{name} ({_OTHER_NAMES[name]})" if name in _OTHER_NAMES else name


def point_and_interval(found: Quantity | GEEstimate) -> tuple[str, str]:
    """A point and its interval, rounded to what the interval supports."""
    if found.point is None:
        return "undefined", ""
    write = rounder_for(found.point, found.interval)
    return write(found.point), bracketed(found.interval, write)


def with_interval(found: Quantity | GEEstimate) -> str:
    """A point followed by its interval, if it has one."""
    point, interval = point_and_interval(found)
    return point if found.interval is None else f"{point} {interval}"


def share(count: int, total: int) -> str:
    """A count as a percentage that is never rounded to none or to all."""
    text = f"{100 * count / total:.3g}%"
    return "over 99.9%" if text == "100%" and count != total else text


def in_prose(items: Iterable[str]) -> str:
    """``a, b and c``."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def grouped(notes: Iterable[tuple[str, str]], out_of: int = 0) -> list[str]:
    """Each note once, after the things it is about; bare if it is about all `out_of` of them."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, note in notes:
        subjects.setdefault(note, {})[subject] = None
    lines = []
    for note, about in subjects.items():
        named = list(about) if len(about) <= 8 else [*list(about)[:6], f"{len(about) - 6} others"]
        lines.append(note if len(about) == out_of else f"{in_prose(named)}: {note}")
    return lines
