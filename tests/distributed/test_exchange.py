from contextlib import contextmanager

import numpy as np
import pandas as pd

from geinfer.distributed import parts
from geinfer.distributed.exchange import exchange
from geinfer.distributed.parts import ROW, Parts, literal, workspace_for
from geinfer.options import Options


def test_rows_arrive_in_order_and_the_bar_counts_their_departure(monkeypatch):
    rng, read, advanced = np.random.default_rng(0), [], []
    rows = pd.DataFrame({ROW: rng.permutation(60), "to": 2 * rng.integers(50, size=60)})
    rows["name"] = pd.array([f"é{to}" for to in rows["to"]], dtype="string[pyarrow]")
    rows["value"] = np.where(rows["to"] < 30, np.nan, 0.1)

    @contextmanager
    def bar(label, total, show):
        yield advanced.append
        assert total == sum(advanced) == 3 + 4

    def load(span):
        read.append(span)
        return rows[slice(*span)]

    monkeypatch.setattr(parts, "progress_bar", bar)
    spans = [(0, 25), (25, 25), (25, 60)]
    with workspace_for(Options()) as workspace:
        sent = Parts(workspace, [literal(span) for span in spans]).map(load)
        arrived = exchange(sent, rows, lambda frame: frame["to"].to_numpy(), 4).gather("Moving")
    assert sorted(read) == spans
    for number, frame in enumerate(arrived):
        expected = rows[rows["to"] % 4 == number].sort_values(ROW, ignore_index=True)
        pd.testing.assert_frame_equal(frame, expected)
