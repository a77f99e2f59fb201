import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="package")
def rows():
    """Columns for every kind of metric and design."""
    rng, n = np.random.default_rng(0), 600
    group = np.minimum(rng.geometric(0.04, n), 60)
    signal = rng.normal(size=61)[group] + rng.normal(size=n)
    kind = np.array(["ant", "bee", "cat", "dog", "eel"])
    chances = rng.dirichlet(np.ones(3), n)
    return pd.DataFrame(
        {
            "id": rng.permutation(n),
            "site": [f"site {each}" for each in group],
            "w": rng.lognormal(size=n) * (rng.random(n) > 0.05),
            "count": 1.0 + rng.poisson(np.exp(signal / 2)),
            "fit": 1 + np.exp(signal / 3),
            "sick": signal + rng.normal(size=n) > 1,
            "risk": (1 / (1 + np.exp(1 - signal))).round(2).clip(0.01, 0.99),
            "kind": kind[rng.integers(5, size=n)],
            "guess": kind[rng.integers(4, size=n)],
            "three": kind[rng.integers(3, size=n)],
            **{f"p_{name}": column for name, column in zip(kind, chances.T, strict=False)},
        }
    )
