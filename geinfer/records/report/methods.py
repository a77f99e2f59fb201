"""The end of a report: the methods paragraph, the provenance and the lines to sign."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from functools import partial

from geinfer.records.render.document import (
    Block,
    Facts,
    Heading,
    Paragraph,
    SignOff,
)
from geinfer.records.report.words import (
    cut_off_in_words,
    in_prose,
    is_learner,
    is_weighted,
    reported,
    role_in_words,
    rows_in_words,
    status_in_words,
)
from geinfer.records.results import Results
from geinfer.wording import counted, percent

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
# What each check looks for.
_SOUGHT = {
    "exact_copies": "exact copies",
    "near_copies": "copies with small changes",
    "text": "copied text",
    "images": "copied images",
    "embeddings": "nearly identical embeddings",
    "ids": "shared ids",
    "groups": "shared groups",
    "time_order": "training on later times",
    "target": "features that give the label away",
    "entities": "undeclared subjects on both sides",
    "windows": "overlapping windows of a series",
    "neighbours": "labels that nearby training rows fit too well",
    "predictions": "implausibly good predictions",
    "test_copies": "copies within the test set",
    "shift": "shifted columns",
    "preprocessing": "preprocessing that used test rows",
    "feature_selection": "features chosen on all the data",
    "test_reuse": "earlier use of the test set",
}
# The words in the intervals' names that a statistician would not know.
_GLOSSARY = {
    "pseudo-": "A pseudo-row or pseudo-group is an imagined one, the worst or the best possible, "
    "that is added to the data to find each end of an interval.",
    "unseen": "An unseen loss or extreme is a large one that the sample may have missed, and the "
    "interval is widened to allow for it.",
}
_RESAMPLING = {
    "cv": "cross-validation",
    "nested_cv": "nested cross-validation",
    "holdout": "one random holdout",
    "corrected_t": "repeated splits, with Nadeau and Bengio's corrected variance",
    "conservative_z": "repeated splits, with Nadeau and Bengio's conservative variance",
    "optimism": "Harrell's bootstrap correction for optimism",
}


def methods(summary: Results) -> Iterator[Block]:
    """The paragraph for a paper, broken up for reading."""
    yield Heading("Methods")
    yield from (Paragraph(" ".join(sentences)) for sentences in _passages(summary))


def provenance(summary: Results) -> Iterator[Block]:
    """The inputs' digests, the settings, the seed and the versions; then the lines to sign."""
    source = summary.provenance
    facts = [("date", source.date)] if source.date else []
    facts += [
        (role_in_words(each.name), f"{each.path or 'in memory'}, SHA-256 {each.sha256}")
        for each in source.inputs
    ]
    options = {**source.options, **source.read_options}
    settings = [
        f"{role_in_words(name)}: {_setting(value)}"
        for name, value in options.items()
        if name not in ("seed", *summary.about)
    ]
    settings += [f"{role_in_words(name)} (not saved)" for name in source.unsaved]
    facts += [
        ("settings", "; ".join(settings) or "none"),
        ("seed", str(source.seed)),
        ("versions", ", ".join(f"{name} {version}" for name, version in source.versions.items())),
    ]
    yield from (Heading("Provenance"), Facts(facts))
    yield SignOff(partial(_statement, summary), ("Reviewer", "Signature", "Date"))


def _setting(value: object) -> str:
    if isinstance(value, Mapping):
        # An array among them is listed with the inputs instead.
        return ", ".join(k if v is None else f"{k} ({_setting(v)})" for k, v in value.items())
    if isinstance(value, tuple):
        return ", ".join(map(_setting, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def _statement(summary: Results) -> str:
    digest = hashlib.sha256((summary.to_json() + "\n").encode()).hexdigest()
    verdict, source = status_in_words(summary.verdict or "none"), summary.provenance
    if source.unsaved:
        lacking = in_prose(f"the {role_in_words(name)}" for name in source.unsaved)
        check = f"That file could not hold {lacking}, so its numbers can't be recomputed from it."
    elif any(each.path is None for each in source.inputs):
        check = "Not every input was a file, so recomputing its numbers takes the analyst's data."
    else:
        check = "Run geinfer verify on that file to recompute every number from the inputs."
    return (
        f"Verdict: {verdict}. This page shows the record whose JSON file has SHA-256 {digest}. "
        + check
    )


def methods_paragraph(summary: Results) -> str:
    """Sentences on the data, the intervals, the requirements, the audit and each analysis."""
    return " ".join(sentence for passage in _passages(summary) for sentence in passage)


def _passages(summary: Results) -> list[list[str]]:
    estimation = [*_estimation(summary), *_decisions(summary)]
    return [estimation, [_auditing(summary)], list(_analyses(summary))]


def _estimation(summary: Results) -> Iterator[str]:
    headline, rows, level = summary._headline, summary.rows, percent(summary.confidence_level)
    version = summary.provenance.versions.get("geinfer", "")
    evaluated = rows_in_words(summary)
    if is_learner(summary):
        method = _RESAMPLING.get(headline.method, f"the {headline.method} method of resampling")
        fits = f" ({counted(headline.n_fits, 'fit')})" if headline.n_fits else ""
        yield (
            f"Using geinfer {version}, the procedure that fits the model was evaluated on "
            f"{evaluated}, by {method}{fits}, with no separate test set. The "
            f"first figure estimates {headline.estimand}. Choices made outside that procedure, "
            "after seeing the data, are not allowed for."
        )
    else:
        yield f"Using geinfer {version}, the fixed model was evaluated on {evaluated}."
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
    if is_weighted(summary):
        yield "Sampling weights were applied."
    by_method: dict[str, list[str]] = {}
    for name, estimate in reported(summary).items():
        if estimate.interval is not None:
            by_method.setdefault(estimate.interval.method, []).append(name)
    if by_method:
        methods = "; ".join(f"{in_prose(names)} ({method})" for method, names in by_method.items())
        yield f"Two-sided {level} confidence intervals were computed for {methods}."
        yield from (meaning for word, meaning in _GLOSSARY.items() if word in "".join(by_method))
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
    if any(
        found and math.isinf(found.bounds[side.is_ceiling])
        for limit, found in limits
        if limit.subject == "value"
        for side in limit.sides
    ):
        yield (
            "For an unbounded metric, a more cautious bound, which allows for one very large "
            "error, had to satisfy it too."
        )


def _decisions(summary: Results) -> Iterator[str]:
    """What the figures are conditional on."""
    headline = summary._headline
    if (found := summary.cut_off) and (cut := [m for m in reported(summary) if m in found.metrics]):
        rule = "at or above" if found.chosen else "above"
        yield f"For {in_prose(cut)}, a row was predicted positive {rule} {cut_off_in_words(found)}."
    if headline.prevalence is not None:
        yield (
            f"The classes were reweighted to a prevalence of {percent(headline.prevalence)}, which "
            "was taken as known."
        )
    if summary.task == "survival":
        horizon = headline.horizon
        judged = "" if horizon is None else f", and risks were judged at time {horizon:.10g}"
        yield (
            f"Follow-up was right-censored{judged}. Censoring was taken to be independent of the "
            "outcome and the predictions, with no competing risk. Harrell's C and the Cox slope, "
            "where given, use the order of the events. The other measures weight rows by the "
            "inverse of the Kaplan-Meier probability of being uncensored, and their intervals "
            "allow for estimating it."
        )
    if headline.proxy is not None:
        yield (
            f"Only {counted(headline.proxy.n_labelled, 'row')} had a true label. A proxy was used "
            "for all rows, and its bias was corrected from those, taken as a random sample."
        )


def _auditing(summary: Results) -> str:
    audit, subject = summary.independence, "the test data from the training data"
    if is_learner(summary):
        subject = "each fit's test rows from its training rows"
    if audit.status == "not_checked":
        return f"Independence of {subject} was not checked."
    ran, skipped = (
        dict.fromkeys(
            _SOUGHT.get(finding.check, finding.check.replace("_", " "))
            for finding in audit.findings
            if (finding.status == "not_checked") == unchecked
        )
        for unchecked in (False, True)
    )
    sentences = [f"An audit of the independence of {subject} looked for {in_prose(ran)}."]
    if is_learner(summary):
        sentences.append(
            "Any search for copies, groups or times covered every split, and any other check one "
            "division of the rows."
        )
    sentences.append(f"It {_OUTCOMES[audit.status]}.")
    if audit.accepted:
        accepted = in_prose(check.replace("_", " ") for check in audit.accepted)
        sentences.append(
            f"That sets aside a suspicion which the analyst accepted as harmless ({accepted})."
        )
    if skipped:
        sentences.append(f"It did not check: {', '.join(skipped)}.")
    return " ".join(sentences)


def _analyses(summary: Results) -> Iterator[str]:
    if summary.slices:
        columns = in_prose(dict.fromkeys(part.by for part in summary.slices))
        yield (
            f"Intervals for the {counted(len(summary.slices), 'slice')} by {columns} were made "
            "simultaneous, for each metric, by Bonferroni's correction."
        )
    if methods := {g.estimate.interval.method: None for g in summary.gaps if g.estimate.interval}:
        yield (
            f"Intervals for gaps were built from the slices' own ({in_prose(methods)}), with "
            "Bonferroni's correction over the pairs."
        )
    if summary.differences:
        yield "Differences from the baseline model were paired by row."
    if summary.roc:
        yield (
            "The ROC and precision-recall curves have pointwise bands, built from the intervals of "
            "the rates at each cut-off."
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
        paired = ", as a paired difference from the better of acting on all rows and on none"
        paired *= any(each.advantage for each in summary.net_benefit)
        yield f"Net benefit was assessed by decision curve analysis{paired}."
    if is_learner(summary) and (summary.roc or summary.calibration or summary.net_benefit):
        yield (
            "The ROC, precision-recall and calibration curves use one held-out prediction of each "
            "row, and their bands don't allow for refitting. Every other interval comes from the "
            "resampling method."
        )
    if summary.shift:
        yield (
            "The population stability index used up to ten bins, cut at the training deciles or "
            "holding the commonest categories, with bins for the rest and for missing values."
        )
