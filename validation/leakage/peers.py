"""deepchecks and cleanlab, which need older libraries and so an environment of their own.

Their results don't depend on geinfer, so peers.csv keeps them. Refresh it with --peers after a
change to their versions, to the tables or to what is planted.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from validation.cells import SAVED

PEERS = {"deepchecks": "deepchecks==0.19.1", "cleanlab": "cleanlab[datalab]==2.9.0"}
RESULTS = Path(__file__).with_suffix(".csv")
_LIMITS = ("setuptools<81", "scikit-learn<1.8", "numpy<2", "pandas<3", "pyarrow<21")
_ENVIRONMENT = SAVED / "peers"
# Without these, deepchecks asks its maker's server for the latest version.
_OFFLINE = {"DISABLE_LATEST_VERSION_CHECK": "True", "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "1"}


def _python():
    python, ready = _ENVIRONMENT / "bin" / "python", _ENVIRONMENT / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
        install = [python, "-m", "pip", "install", "-q", *PEERS.values(), *_LIMITS]
        subprocess.run(install, check=True)
        ready.touch()
    return python


def flagged_counts(peer, splits):
    """For each (train, test, leaked), the numbers of leaked and of honest test rows flagged."""
    with tempfile.TemporaryDirectory() as folder:
        for number, (train, test, leaked) in enumerate(splits):
            for name, rows in (("train", train), ("test", test.assign(leaked=leaked))):
                part = rows.drop(columns="y_true")
                plain = part.astype(dict.fromkeys(part.select_dtypes("string"), object))
                plain.to_parquet(Path(folder) / f"{number:04}-{name}.parquet", index=False)
        command = [_python(), "-Wignore", Path(__file__).with_name("peer_runner.py"), peer, folder]
        done = subprocess.run(
            command, check=True, stdout=subprocess.PIPE, env=os.environ | _OFFLINE
        )
    return json.loads(done.stdout)
