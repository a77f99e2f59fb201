import copy
import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest

from geinfer.errors import InputError
from tests.records.samples import an_estimate


def test_nothing_in_a_record_can_be_changed():
    columns = {"y_true": "label"}
    record = an_estimate(columns=columns, notes=["a"])
    columns["y_true"] = "other"
    assert record.columns == {"y_true": "label"}
    assert record.notes == ("a",)
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.point = 0
    for mapping in (record.columns, record.losses.quantiles):
        with pytest.raises(TypeError):
            mapping["x"] = 1
        with pytest.raises(TypeError):
            mapping.clear()


def test_records_pickle_copy_and_hash():
    record = an_estimate()
    assert {record, pickle.loads(pickle.dumps(record)), copy.deepcopy(record)} == {an_estimate()}
    assert dataclasses.asdict(record)["columns"] == {"y_true": "label"}


def test_numpy_scalars_become_plain_numbers():
    record = an_estimate(n=np.int64(100), point=np.float32(0.5), bounds=(np.float64(0), 1.0))
    assert (type(record.n), type(record.point), type(record.bounds[0])) == (int, float, float)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.json", '{\n  "format_version": 2'),
        ("r.HTML", "<!DOCTYPE html>"),
        ("r.md", "# mae = "),
        ("r.tex", "% Needs"),
        ("r.csv", "metric,point,"),
        ("r.txt", "mae = "),
    ],
)
def test_the_extension_picks_the_format(tmp_path, name, start):
    an_estimate().save(tmp_path / name)
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.json, \.html"):
        an_estimate().save(tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())


def test_printing_imports_no_slow_library():
    script = (
        "import sys; from geinfer.records.interval import Interval;"
        "str(Interval(low=0, high=1, confidence_level=0.9, method='m'));"
        "print(sorted({'matplotlib', 'jinja2', 'pandas'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
