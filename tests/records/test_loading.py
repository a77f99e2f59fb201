import json
import pickle
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import geinfer as gi
from geinfer.records.base import Record
from geinfer.records.loading import KINDS, json_schema
from tests.records.samples import an_estimate, an_interval
from tests.summary import cases

PUBLISHED = Path(__file__).parents[2] / "docs" / "records.schema.json"
REMOVED = object()


@cache
def a_comparison():
    rng = np.random.default_rng(0)
    data = cases.prices(50)
    models = {name: data.assign(y_pred=data["y_pred"] + rng.normal(size=50)) for name in "abc"}
    return gi.compare(models, metric="mae", n_resamples=200)


def a_learning_curve():
    from sklearn.linear_model import LinearRegression

    data = cases.prices(60)
    return gi.learning_curve(
        LinearRegression(), data[["y_pred"]], data["y_true"], metric="mse", n_jobs=1
    )


RECORDS = {
    "interval": lambda: an_interval(low=-np.inf),
    "estimate": an_estimate,
    "audit": lambda: cases.leaky().independence,
    "leak_effect": lambda: cases.leaky().estimates["error"].leak_effect,
    "summary": cases.clean,
    "leaky summary": cases.leaky,
    "verification": lambda: gi.verify(cases.clean()),
    "comparison": a_comparison,
    "pair": lambda: a_comparison().pair("a", "b"),
    "best": lambda: a_comparison().best,
    "sample_size": lambda: gi.sample_size(rate=0.1, width=0.05),
    "learning_curve": a_learning_curve,
}


@cache
def published():
    return jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_text()))


def edited(tmp_path, record, *place, value):
    content = json.loads(record.to_json())
    parent = reduce(getitem, place[:-1], content)
    if value is REMOVED:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    (tmp_path / "r.json").write_text(json.dumps(content))
    return tmp_path / "r.json"


@pytest.mark.parametrize("name", RECORDS)
def test_every_record_round_trips_and_fits_the_published_schema(tmp_path, name):
    record = RECORDS[name]()
    record.save(tmp_path / "r.json")
    loaded = gi.load(tmp_path / "r.json", type(record))
    assert loaded == record == pickle.loads(pickle.dumps(record))
    assert hash(loaded) == hash(record)
    assert (str(loaded), loaded.to_json()) == (str(record), record.to_json())
    published().validate(json.loads(record.to_json()))


def test_every_public_record_can_be_loaded():
    public = [getattr(gi, name) for name in gi.__all__]
    records = {each for each in public if isinstance(each, type) and issubclass(each, Record)}
    assert records <= set(KINDS.values())
    assert all(KINDS[kind].kind == kind for kind in KINDS)
    assert KINDS.keys() <= RECORDS.keys()


def test_the_published_schema_is_current():
    remedy = "python -m geinfer.records.loading > docs/records.schema.json"
    assert published().schema == json_schema(), f"run: {remedy}"


def test_flagged_rows_are_saved_once_and_shared_again(tmp_path):
    summary = cases.leaky()
    assert summary.to_json().count('"test_rows": [\n') == 1
    summary.save(tmp_path / "r.json")
    assert len(gi.load(tmp_path / "r.json").estimates["auc"].independence.flagged) == 60


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["point"], REMOVED, "the field point is missing"),
        (["notes"], REMOVED, "the field notes is missing"),
        (["interval", "width"], 1, "the field interval.width is unknown"),
        (["n"], "100", "n is '100'.*integer"),
        (["point"], True, "point is True.*number"),
        (["independence", "status"], "fine", "independence.status is 'fine'"),
        (["format_version"], 99, "newer.*Upgrade geinfer"),
        (["format_version"], "1", "format_version must be"),
        (["format_version"], REMOVED, "not a geinfer record"),
        (["kind"], "os:system", "kind must be one of"),
    ],
)
def test_a_record_that_breaks_the_schema_is_refused(tmp_path, place, value, message):
    path = edited(tmp_path, an_estimate(), *place, value=value)
    with pytest.raises(gi.InputError, match=message):
        gi.load(path)
    assert not published().is_valid(json.loads(path.read_text()))


@pytest.mark.parametrize(
    ("case", "place", "value", "message"),
    [
        (an_estimate, ["interval", "high"], float("nan"), "interval.high is NaN"),
        (an_estimate, ["interval", "low"], 0.9, "in interval, the low end"),
        (cases.leaky, ["verdict"], "met", "the verdict is 'met'"),
        (cases.leaky, ["independence", "status"], "none_found", "gravest"),
        (cases.clean, ["estimates", "auc", "point"], 0.99, "in estimates.auc, the point"),
        (cases.clean, ["requirements", 0, "checks", 0, "bound"], 0.6, "its bounds make it"),
        (cases.clean, ["requirements", 0, "limit", "threshold"], 0.1, "does not state"),
        (cases.clean, ["requirements", 1], REMOVED, "was required"),
        (cases.clean, ["rows", "dropped"], 5, "don't add up"),
        (cases.clean, ["slices", 0], REMOVED, "slices by site"),
        (cases.clean, ["slices", 0, "estimates", "auc", "point"], 0.01, "outside its interval"),
        (cases.clean, ["estimates"], {}, "no estimates"),
    ],
)
def test_a_record_that_contradicts_itself_is_refused(tmp_path, case, place, value, message):
    with pytest.raises(gi.InputError, match=message):
        gi.load(edited(tmp_path, case(), *place, value=value))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format_version": 1, "ki', "not valid JSON"),
        (b"\x89PNG\xff", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "not a geinfer record"),
        (b'{"kind": 1, "kind": 2}', "appears twice"),
    ],
    ids=range(5),
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(gi.InputError, match=message):
        gi.load(tmp_path / "r.json")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_json_as_windows_shells_save_it(tmp_path, encoding):
    (tmp_path / "r.json").write_text(an_estimate().to_json(), encoding=encoding)
    assert gi.load(tmp_path / "r.json") == an_estimate()


def test_the_wrong_kind_and_an_absent_file_are_named(tmp_path):
    with pytest.raises(gi.InputError, match="Can't read"):
        gi.load(tmp_path / "r.json")
    an_estimate().save(tmp_path / "r.json")
    with pytest.raises(gi.InputError, match="GEEstimate, not a RiskSummary"):
        gi.load(tmp_path / "r.json", gi.RiskSummary)
