"""Every kind of record that can be saved, by the name that its JSON gives it."""

from pkgutil import resolve_name

from geinfer.records.base import Record

# By name, so that loading one kind doesn't import the code behind all the others.
KINDS = {
    "interval": "geinfer.records.interval:Interval",
    "estimate": "geinfer.records.estimate:GEEstimate",
    "leak_effect": "geinfer.records.estimate:LeakEffect",
    "audit": "geinfer.records.audit:Audit",
    "learning_curve": "geinfer.learners.methods.curve:LearningCurve",
    "comparison": "geinfer.records.comparison:Comparison",
    "pair": "geinfer.records.pair:Pair",
    "best": "geinfer.records.ranking:Best",
    "sample_size": "geinfer.records.sample_size:SampleSize",
    "summary": "geinfer.records.summary:RiskSummary",
    "verification": "geinfer.records.verification:Verification",
}


def record_type(kind: str) -> type[Record]:
    """The class whose `kind` this is."""
    found: type[Record] = resolve_name(KINDS[kind])
    return found
