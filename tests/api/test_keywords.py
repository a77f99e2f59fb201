"""Every public call spells out its keywords, and all agree on those that they share."""

import dataclasses
import inspect
import pickle
import subprocess
import sys

import pytest
import typer

import geinfer as gi
from geinfer.cli.app import app
from geinfer.data.roles import AUDITED_ROLES, LEARNER_ROLES, ROLE_NAMES
from geinfer.io.options import ReadOptions
from geinfer.leakage.options import AuditOptions
from geinfer.notes import Fact
from geinfer.options import Options


def defaults_of(kind):
    return {field.name: field.default for field in dataclasses.fields(kind)}


def public_calls():
    for name in gi.__all__:
        if inspect.isfunction(value := getattr(gi, name)):
            yield name, value
        elif name.endswith("Estimator"):
            yield from ((name, value), (f"{name}.estimate", value.estimate))


CALLS = dict(public_calls())
PARAMETERS = {name: inspect.signature(call).parameters for name, call in CALLS.items()}
OPTIONS = [*defaults_of(Options), "average", "bounds", "higher_is_better"]
AUDITING = [*defaults_of(AuditOptions)]
ESTIMATING = [*ROLE_NAMES, *OPTIONS, *AUDITING]
LEARNERS = [name for name in CALLS if name.endswith("Estimator") and name != "FixedModelEstimator"]
TAKES = {
    **dict.fromkeys(["estimate", "compare", "summarize"], ESTIMATING),
    **dict.fromkeys(
        ["estimate_learner", "learning_curve", "compare_learners"], (*LEARNER_ROLES, *OPTIONS)
    ),
    **dict.fromkeys(["FixedModelEstimator", *LEARNERS], OPTIONS),
    **{f"{name}.estimate": LEARNER_ROLES for name in LEARNERS},
    "FixedModelEstimator.estimate": [*ROLE_NAMES, *AUDITING],
    "estimate_resampled": OPTIONS,
    "audit": [*AUDITING, "y_pred", "y_prob", "seed", "n_jobs", "progress"],
    "read": [*defaults_of(ReadOptions)],
}
# A summary draws bootstrap samples only where an interval needs them.
DIFFERENT = {("summarize", "n_resamples")}


@pytest.mark.parametrize("name", CALLS)
def test_no_argument_is_hidden_and_a_wrong_one_is_named(name):
    assert not [each for each in PARAMETERS[name].values() if each.kind is each.VAR_KEYWORD]
    last = [*PARAMETERS[name]][-1]
    with pytest.raises(gi.InputError, match=f"Did you mean '{last}'") as raised:
        CALLS[name](**{last + "x": None})
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), TypeError)


@pytest.mark.parametrize("name", TAKES)
def test_a_shared_keyword_has_one_type_and_one_default(name):
    usual = {**PARAMETERS["estimate"], **PARAMETERS["read"]}
    shared = [keyword for keyword in TAKES[name] if (name, keyword) not in DIFFERENT]
    assert {k: str(PARAMETERS[name].get(k)) for k in shared} == {k: str(usual[k]) for k in shared}


@pytest.mark.parametrize(
    ("name", "kind"), [("estimate", Options), ("estimate", AuditOptions), ("read", ReadOptions)]
)
def test_a_signature_shows_the_real_defaults(name, kind):
    assert {k: PARAMETERS[name][k].default for k in defaults_of(kind)} == defaults_of(kind)


@pytest.mark.parametrize("name", ["audit", "split"])
def test_the_audited_roles_are_optional(name):
    # Their type is their own, since an audit takes an array for each set.
    keywords = [role for role in AUDITED_ROLES if role in ROLE_NAMES]
    assert all(PARAMETERS[name][role].default is None for role in keywords)


def test_every_keyword_is_a_flag():
    flags = {each.name for each in typer.main.get_command(app).commands["estimate"].params}
    assert {*PARAMETERS["estimate"], *PARAMETERS["read"]} - flags == {"on_leak", "path"}


def test_help_imports_no_slow_library():
    script = (
        "import sys; from geinfer.cli.app import app\n"
        "app(['estimate', '--help'], standalone_mode=False)\n"
        "sys.exit(sorted({'numpy', 'pandas', 'pyarrow'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "--y-true" in done.stdout


def test_an_error_keeps_its_facts_and_lists_them_in_words():
    class Empty(Fact):
        def __str__(self):
            return "It is empty."

    error = gi.InputError(fact := Empty(), "It is late.")
    assert error.problems == ("It is empty.", "It is late.")
    assert error.facts[0] is fact
