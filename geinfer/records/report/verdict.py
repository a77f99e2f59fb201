"""The first screen of a report: the verdict, and how each requirement fared."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from geinfer.records.audit import sensitivity_lines, verdict_line
from geinfer.records.render.document import (
    Banner,
    Block,
    Bullets,
    Heading,
    Paragraph,
    Table,
    Tone,
)
from geinfer.records.report.words import (
    cut_off_in_words,
    grouped,
    in_prose,
    is_learner,
    share,
    status_in_words,
    with_interval,
)
from geinfer.records.requirements import Judgement, Limit, Requirement
from geinfer.records.results import Results, suspicions
from geinfer.wording import counted, percent, plain_number, rounder

_MOST_SLICES_LISTED = 8
_TONES: Mapping[str, Tone] = {
    "met": "good",
    "not met": "bad",
    "invalid": "bad",
    "inconclusive": "caution",
}


def banner(summary: Results) -> Iterator[Block]:
    """The verdict, what it was judged at, and any clear miscalibration."""
    if summary.verdict == "invalid":
        yield Banner("Verdict: invalid, because of a leak", _leak_in_words(summary), "bad")
        return
    tone: Tone = "plain"
    if summary.verdict is None:
        headline = summary._headline
        text = (
            f"The {headline.metric} is {with_interval(headline)} on {counted(headline.n, 'row')}."
        )
        title = "No verdict: " + ("nothing was required" if summary else "the audit did not pass")
    else:
        status = status_in_words(summary.verdict)
        title, text, tone = f"Verdict: {status}", _tally(summary), _TONES[status]
    faults = summary.calibration.faults if summary.calibration else ()
    if faults:
        title += (
            f", {'but' if summary.verdict in ('met', None) else 'and'} the risks are miscalibrated"
        )
        tone = "bad" if tone == "bad" else "caution"
    yield Banner(title, " ".join([text, *_conditions(summary), *faults]), tone)


def _conditions(summary: Results) -> Iterator[str]:
    judged = {each.text: each.limit.metric for each in summary.requirements if each.limit}
    if summary.verdict is None:
        judged = {f"the {summary._headline.metric}": next(iter(summary.estimates))}
    if (found := summary.cut_off) and (cut := [k for k, m in judged.items() if m in found.metrics]):
        subject = "Rows" if found.chosen else f"For {in_prose(cut)}, rows"
        yield f"{subject} are classed at {cut_off_in_words(found)}."
    if (prevalence := summary._headline.prevalence) is not None:
        yield f"The figures are for a prevalence of {percent(prevalence)}."
    if (horizon := summary._headline.horizon) is not None:
        yield f"The risk is of the event by time {horizon:.10g}."
    if is_learner(summary):
        yield "There was no separate test set: the figures come from resampling."


def independence(summary: Results, for_signer: bool) -> Iterator[Block]:
    """The audit's status, unless the verdict has given it."""
    audit = summary.independence
    if summary.verdict == "invalid":
        return
    if audit.status == "leak":
        yield Paragraph(f"A leak was allowed. {_leak_in_words(summary)}", "caution")
    elif (
        for_signer
        and audit.status == "not_checked"
        and audit.n_test is None
        and not is_learner(summary)
    ):
        yield Paragraph(
            "Independence was not checked, since the training data was not given.", "caution"
        )
    else:
        yield verdict_line(audit, for_signer=for_signer)
    yield from sensitivity_lines(audit)


def requirements(summary: Results) -> Iterator[Block]:
    """A row for each requirement, and for each set of rows that decided it."""
    if not summary.requirements:
        return
    yield Heading("Requirements")
    bound = f"one-sided {percent(summary.confidence_level)} bound"
    rows = [row for each in summary.requirements for row in _requirement_rows(each, summary)]
    headers = ("requirement", "status", "judged on", "estimate", bound)
    yield Table(headers, rows, numeric=(3,), tones=_TONES, toned=(1,))
    yield Bullets(
        grouped(note for each in summary.requirements for note in _remarks(each, summary))
    )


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


def _requirement_rows(requirement: Requirement, summary: Results) -> Iterator[tuple[str, ...]]:
    if requirement.limit is None:
        yield requirement.text, status_in_words(requirement.status), "the audit", "", ""
        return
    for position, check in enumerate(_shown(requirement)):
        point, bound = _numbers(requirement.limit_of(check), check)
        rows = f"{_place(check)}, n = {check.n:,}"
        if summary.cut_off and requirement.limit.metric in summary.cut_off.metrics:
            rows += f", cut-off {summary.cut_off.value:.10g}"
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
    short = [c for c in others if c.slice is not None and c.status in ("not_met", "inconclusive")]
    return [first, *short[:_MOST_SLICES_LISTED], *(c for c in others if c.slice is None)]


def _place(check: Judgement) -> str:
    if check.by is None:
        return f"{check.scope} rows"
    place = f"slices by {check.by}" if check.slice is None else f"{check.by} = {check.slice}"
    return place + (" (unflagged)" if check.scope == "unflagged" else "")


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


def _remarks(requirement: Requirement, summary: Results) -> Iterator[tuple[str, str]]:
    # A limit's own reason is its cut-off, and one that was chosen is in the table.
    if requirement.reason and not (
        requirement.limit and summary.cut_off and summary.cut_off.chosen
    ):
        yield requirement.text, requirement.reason
    if statuses := Counter(check.status for check in requirement.checks if check.slice is not None):
        counts = in_prose(
            f"{n} {'is' if n == 1 else 'are'} {status_in_words(status)}"
            for status, n in statuses.items()
        )
        yield requirement.text, f"Of the checks on slices, {counts}."
    for check in _shown(requirement) if requirement.checks else ():
        several = len(set(map(_place, requirement.checks))) > 1
        subject = f"{requirement.text} ({_place(check)})" if several else requirement.text
        words = [check.reason] if check.reason else []
        if check.rows_needed is not None:
            words.append(
                f"About {check.rows_needed:,} rows, in place of {check.n:,}, would settle it "
                "4 times in 5 if the estimate is the truth."
            )
        if words:
            yield subject, " ".join(words)
