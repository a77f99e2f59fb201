"""A summary rests on typed facts and on a protocol, not on words or on one kind of estimate."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.data.outcomes import VALUES
from geinfer.estimators.independence import Auditor
from geinfer.notes import Fact
from geinfer.options import Options
from geinfer.records.audit import not_checked
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.summary import fixed_model
from geinfer.summary.analysis import Evaluation, Request, summary_of
from geinfer.summary.provenance import Recorder
from tests.summary import cases

LOSSES = np.random.default_rng(0).exponential(size=400)
HEAVY = np.append(LOSSES, 400)


def thin_margin():
    bound = gi.estimate(
        value=LOSSES, metric="mean", alternative="less", n_resamples=0
    ).interval.high
    return f"mean < {bound + 0.01:.3f}"


def outcomes():
    """All that each of several delicate summaries decided, and none of its words."""
    test = cases.patients(200)
    summaries = [
        gi.summarize(value=HEAVY, metric="mean", require=["mean < 9", "mean > 30"]),
        gi.summarize(value=-HEAVY, metric="mean", require=["mean > -9", "mean < -30"]),
        gi.summarize(value=LOSSES, metric="mean", require=[thin_margin(), "mean < 2"]),
        gi.summarize(value=LOSSES[:8], metric="mean", require="mean < 50"),
        gi.summarize(cases.errors(0, 40), metrics=["error"], require="error < 5%"),
        cases.summarize_quietly(
            test,
            train=cases.training(test, 2),
            metrics=["error"],
            require=["error < 0.4", "no leakage"],
            allow_leak=0.05,
        ),
    ]
    return [
        (s.verdict, r.text, r.status, [replace(c, reason=c.reason is None) for c in r.checks])
        for s in summaries
        for r in s.requirements
    ]


def kinds_of(kind):
    for each in kind.__subclasses__():
        yield from (each, *kinds_of(each))


@pytest.mark.parametrize("words", ["Noted.", "Heavy tail: The margin is too thin. No CLT interval"])
def test_rewording_every_note_changes_no_verdict(words, monkeypatch):
    before = outcomes()
    checks = {text: checks[0] for _, text, _, checks in before if checks}
    # Too few rows and a thin margin each decide a case, and only the second leaves a plan.
    assert [checks[text].trusted for text in ("mean < 50", thin_margin())] == [False, False]
    assert checks["mean < 50"].rows_needed is None
    assert checks[thin_margin()].rows_needed

    infer, audit = fixed_model.infer, Auditor.audit

    def reworded_inference(*arguments):
        found = infer(*arguments)
        return replace(found, notes=[n if isinstance(n, Fact) else words for n in found.notes])

    def reworded_audit(*arguments):
        found = audit(*arguments)
        findings = [replace(each, message=words, remedy=words) for each in found.findings]
        return replace(found, findings=findings, notes=[words])

    for kind in kinds_of(Fact):
        monkeypatch.setattr(kind, "__str__", lambda _: words)
    monkeypatch.setattr(fixed_model, "infer", reworded_inference)
    monkeypatch.setattr(Auditor, "audit", reworded_audit)
    assert outcomes() == before


def test_notes_on_intervals_that_a_summary_does_not_show_stay_in_its_record_only():
    summary = gi.summarize(cases.errors(1, 100), metrics=["error"])
    (note,) = summary.estimates["error"].secondary_notes
    assert note in summary.estimates["error"].notes
    assert "Few events" in note
    assert "Few events" not in str(summary)


@dataclass(frozen=True)
class WithinATenth:
    """Stands for another origin of estimates: its interval is the mean, give or take 0.1."""

    rows: object
    values: np.ndarray
    metric = resolve_metric("mean", bounds=(0, 1))
    options = Options()
    bounds, units = (0, 1), (100, "row")

    def on(self, subset):
        return replace(self, values=self.values[subset])

    def sliced_into(self, parts):
        return self

    def infer(self, options):
        mean, level = self.values.mean(), options.confidence_level
        ends = gi.Interval(low=mean - 0.1, high=mean + 0.1, confidence_level=level, method="given")
        return Inference(point=mean, interval=ends)

    def pilot(self, options):
        return None

    def estimate(self, audit):
        like = gi.estimate(value=self.values, metric="mean", bounds=(0, 1), n_resamples=0)
        return replace(like, interval=self.infer(self.options).interval, independence=audit)


def test_a_summary_can_be_made_from_estimates_of_another_origin(tmp_path):
    values, sides = np.tile([0.25, 0.5], 50), np.tile(["a", "b"], 50)
    rows = bind(None, None, {"value": values}, VALUES)
    require = ["mean < 0.48", "mean < 0.47", "mean < 0.39 for every slice"]
    request = Request(recorder=Recorder({}, {}), require=require, by=sides).resolved(str)
    audit = not_checked("There is no training data.")
    evaluation = Evaluation(
        task="values", measures={"mean": WithinATenth(rows, values)}, audit=audit, repeats=audit
    )
    summary = summary_of(request, evaluation, request.slicer(rows))
    assert [each.status for each in summary.requirements] == ["met", "inconclusive", "not_met"]
    assert [part.interval.high for part in summary.slices] == pytest.approx([0.35, 0.6])
    summary.save(tmp_path / "summary.json")
    assert gi.load(tmp_path / "summary.json") == summary
