"""The compiled bootstrap under threads, forks, interruption and a read-only install."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import geinfer as gi

VALUES = np.random.default_rng(0).exponential(size=10_000)
PRELUDE = (
    "import numpy as np, geinfer as gi\n"
    "values = np.random.default_rng(0).exponential(size=10_000)\n"
    "def low(): return gi.estimate(value=values, metric='mean').bootstrap.low\n"
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def printed(script, **settings):
    command = [sys.executable, "-c", PRELUDE + script]
    return subprocess.run(command, capture_output=True, text=True, check=True, **settings).stdout


@pytest.mark.parametrize(
    "data",
    [
        {"metric": "mean", "value": VALUES},
        {"metric": "auc", "y_true": VALUES[::-1] > 1, "y_score": VALUES},
        {"metric": "mean", "value": VALUES, "time": np.arange(10_000)},
    ],
    ids=["mean", "auc", "blocks"],
)
def test_a_seed_gives_one_result_on_any_threads(data):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda jobs: gi.estimate(**data, n_jobs=jobs), (1, 2, 5)))
    assert results[0] == results[1] == results[2]


@posix
def test_after_a_fork():
    script = (
        "import multiprocessing\nfirst = low()\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(pool.apply_async(low).get(120) == first)"
    )
    assert printed(script).strip() == "True"


@posix
def test_with_nowhere_to_write_a_cache(tmp_path):
    # A file in the cache's place stops even root, whom permissions don't.
    package = tmp_path / "geinfer"
    shutil.copytree(Path(gi.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "stats" / "__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
    file, low = printed("print(gi.__file__, low())", cwd=tmp_path, env=os.environ | nowhere).split()
    assert Path(file).parent.samefile(package)
    assert float(low) == gi.estimate(value=VALUES, metric="mean").bootstrap.low


@posix
def test_ctrl_c_stops_a_bootstrap_that_would_take_many_minutes():
    script = (
        "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "low()\nvalues = np.tile(values, 100) + np.arange(10**6) / 1e9\n"
        "print('started', flush=True)\n"
        "gi.estimate(value=values, metric='mean', n_resamples=2_000_000)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PRELUDE + script], **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()


def test_progress_is_shown_on_request_and_stays_off_standard_output(capsys):
    gi.estimate(value=VALUES, metric="mean", progress=True)
    output, errors = capsys.readouterr()
    assert (output, "Bootstrap" in errors) == ("", True)
