"""Everything public has a docstring with its arguments or fields, and an example.

pytest runs the examples themselves, as doctests of the package.
"""

import dataclasses
import inspect
import re
import typing

import pytest

import geinfer as gi
from geinfer.options import Options
from geinfer.records.comparison import Standings
from geinfer.records.loading import KINDS
from geinfer.stats.metrics.registry import METRICS


def methods(kind):
    if issubclass(kind, gi.Metric | BaseException):
        return {}
    if issubclass(kind, Options):
        return {"estimate": kind.estimate}
    found = inspect.getmembers(kind, inspect.isfunction)
    return {name: method for name, method in found if not name.startswith("_")}


def public():
    for module, prefix in ((gi, ""), (gi.plots, "plots."), (gi.schemas, "schemas.")):
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                yield prefix + name, value
            if inspect.isclass(value):
                yield from ((f"{name}.{key}", each) for key, each in methods(value).items())
    yield from ((f"metric {name}", metric) for name, metric in METRICS.items())


def records_in(hint):
    """The records that a value of this type can hold, at any depth."""
    if dataclasses.is_dataclass(hint):
        yield hint
        inner = typing.get_type_hints(hint).values()
    else:
        inner = typing.get_args(hint)
    for each in set(inner):
        if each is not gi.LeakEffect:  # It holds estimates, and an estimate holds it.
            yield from records_in(each)


PUBLIC = dict(public())
# A comparison's ranking is read through its ranks and its best.
RECORDS = {each for kind in KINDS.values() for each in records_in(kind)} - {Standings}


def described(value, section):
    """The names that have an entry in a section. Several may share one, as in "a, b: ..."."""
    found = re.search(rf"^{section}:\n((?:    .*\n?)+)", inspect.cleandoc(value.__doc__), re.M)
    entries = re.findall(r"^    \*?(\w[\w, ]*): \S", found[1], re.M) if found else []
    return {name for entry in entries for name in entry.split(", ")}


def parameters(value):
    made_by_users = inspect.isclass(value) and issubclass(value, gi.Metric | Options)
    if not (inspect.isfunction(value) or made_by_users):
        return set()
    return set(inspect.signature(value).parameters) - {"self"}


def test_everything_public_has_an_example():
    example = re.compile(r"\n *Examples:\n.*>>> ", re.DOTALL)
    assert [name for name, value in PUBLIC.items() if not example.search(value.__doc__ or "")] == []


def test_every_argument_is_described_and_no_other():
    wrong = {}
    for name, value in PUBLIC.items():
        # estimate() describes `average` for every metric that takes it.
        optional = {"average"} if name.startswith("metric ") else set()
        if taken := parameters(value):
            wrong[name] = (taken ^ described(value, "Args")) - optional
    assert {name: names for name, names in wrong.items() if names} == {}


@pytest.mark.parametrize("record", sorted(RECORDS, key=str), ids=lambda record: record.__name__)
def test_every_field_is_described_and_no_other(record):
    assert described(record, "Attributes") == {field.name for field in dataclasses.fields(record)}
    properties = inspect.getmembers(record, lambda member: isinstance(member, property))
    assert [name for name, each in properties if not (name.startswith("_") or each.__doc__)] == []
