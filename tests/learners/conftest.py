import numpy as np
import pytest


@pytest.fixture
def regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    return X, X.sum(axis=1) + rng.normal(size=120)


@pytest.fixture
def classification(regression):
    X, y = regression
    return X, np.where(y > 0, "yes", "no")
