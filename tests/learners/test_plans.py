"""What each fit is shown, as a learner that keeps a log sees it."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import geinfer as gi

RANDOM_PLANS = [
    {"method": "holdout"},
    {"method": "cv", "folds": 4, "repeats": 2},
    {"method": "cv", "folds": "loo"},
    {"method": "corrected_t", "repeats": 5},
    {"method": "conservative_z", "repeats": 2, "pairs": 2},
    {"method": "nested_cv", "folds": 3, "repeats": 2},
    {"method": "oob", "repeats": 5},
]
FORWARD_PLANS = [{"method": "holdout"}, {"method": "cv", "folds": 3}, {"method": "cv", "gap": 2}]


def units(seed):
    """A unit for each row: 20 to 30 units of 1 to 4 rows, in no order."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, rng.integers(20, 30))
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


def fits(n, call=gi.estimate_learner, **keywords):
    """The training and test rows of each fit."""
    log = []

    def learner(X, y):
        return lambda new: log.append((X["row"].to_numpy(), new["row"].to_numpy())) or new["row"]

    X = pd.DataFrame({"row": range(n)})
    result = call(learner, X, np.sin(np.arange(n)), metric="mse", **keywords)
    assert len(log) == result.n_fits
    return log


@given(st.integers(0, 2**32), st.sampled_from(RANDOM_PLANS), st.booleans())
def test_no_test_row_or_group_is_in_its_own_training_part(seed, plan, grouped):
    group = units(seed)
    unit = group if grouped else np.arange(len(group))
    for train, test in fits(len(group), group=group if grouped else None, seed=seed, **plan):
        assert len(train)
        assert set(unit[train]).isdisjoint(unit[test])


@given(st.integers(0, 2**32), st.sampled_from(FORWARD_PLANS))
def test_with_time_each_fit_sees_only_the_past(seed, plan):
    time = units(seed)
    for train, test in fits(len(time), time=time, **plan):
        assert time[train].max() + plan.get("gap", 0) + 1 == time[test].min()


@given(st.integers(0, 2**32))
def test_with_time_and_groups_both_hold(seed):
    group = units(seed)
    time = 2 * group + np.random.default_rng(seed).integers(5, size=len(group))
    for train, test in fits(len(group), group=group, time=time, method="cv", folds=3):
        assert time[train].max() < time[test].min()
        assert set(group[train]).isdisjoint(group[test])


@given(st.integers(12, 60), st.integers(2, 12))
def test_folds_test_every_row_once_and_train_on_all_the_others(n, folds):
    log = fits(n, method="cv", folds=folds)
    assert sorted(np.concatenate([test for _, test in log])) == list(range(n))
    assert {len(train) + len(test) for train, test in log} == {n}
    assert np.ptp([len(test) for _, test in log]) <= 1


def test_a_learning_curves_subsets_keep_groups_from_their_test_part():
    group = units(0)
    for train, test in fits(len(group), gi.learning_curve, group=group, repeats=3):
        assert set(group[train]).isdisjoint(group[test])


def test_stratified_folds_share_out_a_rare_class():
    seen = []

    def learner(X, y):
        seen.append(y.sum())
        return lambda new: np.zeros(len(new), dtype=int)

    y = (np.arange(100) < 10).astype(int)
    gi.CVEstimator("error", folds=5).estimate(learner, np.arange(100.0)[:, None], y)
    assert seen == [8] * 5
