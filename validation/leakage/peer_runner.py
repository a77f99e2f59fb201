"""Run a peer on saved splits, in the peers' own environment, which can't import geinfer.

python peer_runner.py PEER FOLDER prints, for each split, how many leaked and how many honest test
rows the peer flags.
"""

import contextlib
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def deepchecks_rows(train, test, leaked):
    """TrainTestSamplesMix reports a share, so it gets the leaked and the honest rows in turn."""
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import TrainTestSamplesMix

    strings = list(train.select_dtypes("object"))

    def count(rows):
        sets = (Dataset(p.reset_index(drop=True), cat_features=strings) for p in (train, rows))
        check = TrainTestSamplesMix(n_samples=len(train) + len(rows))
        return round(check.run(*sets, with_display=False).value["ratio"] * len(rows))

    return [count(rows) if len(rows) else 0 for rows in (test[leaked], test[~leaked])]


def cleanlab_rows(train, test, leaked):
    """The test rows that Datalab puts in a near-duplicate set with a training row."""
    from cleanlab import Datalab

    both = pd.concat([train, test], ignore_index=True)
    numbers = both.select_dtypes("number")
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    matrix = pd.get_dummies(both.assign(**scaled)).to_numpy(float)
    lab = Datalab({"row": list(range(len(both)))}, verbosity=0)
    lab.find_issues(features=matrix, issue_types={"near_duplicate": {}})
    sets = lab.get_issues("near_duplicate")["near_duplicate_sets"][len(train) :]
    flagged = np.array([any(row < len(train) for row in each) for each in sets])
    return [int(flagged[leaked].sum()), int(flagged[~leaked].sum())]


def main(peer, folder):
    count = {"deepchecks": deepchecks_rows, "cleanlab": cleanlab_rows}[peer]
    counts = []
    with contextlib.redirect_stdout(sys.stderr):
        for train in sorted(Path(folder).glob("*-train.parquet")):
            test = pd.read_parquet(train.with_name(train.name.replace("train", "test")))
            leaked = test.pop("leaked").to_numpy()
            counts.append(count(pd.read_parquet(train), test, leaked))
    print(json.dumps(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
