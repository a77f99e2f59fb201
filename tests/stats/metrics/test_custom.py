import numpy as np
import pytest

import geinfer as gi

RNG = np.random.default_rng(3)
ROWS = {"y_true": RNG.normal(size=150), "y_pred": RNG.normal(size=150)}


def mean_absolute(y, p, sample_weight=None):
    return np.average(np.abs(y - p), weights=sample_weight)


def test_a_function_per_row_gives_what_the_built_in_gives():
    own = gi.estimate(metric=lambda y, p: np.abs(y - p), **ROWS)
    built_in = gi.estimate(metric="mae", **ROWS)
    assert (own.interval, own.clt, own.bootstrap) == (
        built_in.interval,
        built_in.clt,
        built_in.bootstrap,
    )


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"group": np.arange(150) // 5},
        {"time": np.arange(150)},
        {"weight": np.arange(150) % 3 + 1},
    ],
)
def test_the_jackknife_of_a_set_function_recovers_the_standard_error(design):
    own = gi.estimate(metric=mean_absolute, n_resamples=400, **ROWS, **design)
    built_in = gi.estimate(metric="mae", n_resamples=400, **ROWS, **design)
    assert own.metric == "mean_absolute"
    assert own.std_error == pytest.approx(built_in.std_error, rel=1e-9)
    assert own.interval.low <= own.bootstrap.low < own.bootstrap.high <= own.interval.high


@pytest.mark.parametrize("design", [{}, {"time": np.arange(4000)}, {"strata": np.arange(4000) % 2}])
def test_a_large_sample_is_jackknifed_in_parts(design):
    rng, calls = np.random.default_rng(0), []
    rows = {
        "y_true": rng.normal(size=4000) + 5 * (np.arange(4000) % 2 if "strata" in design else 0)
    }
    rows["y_pred"] = np.zeros(4000)

    def counting(y, p):
        calls.append(1)
        return mean_absolute(y, p)

    own = gi.estimate(metric=counting, n_resamples=0, **rows, **design)
    built_in = gi.estimate(metric="mae", n_resamples=0, **rows, **design)
    assert own.std_error == pytest.approx(built_in.std_error, rel=0.2)
    assert len(calls) < 1100


def test_a_median_gets_the_bootstraps_standard_error():
    rng = np.random.default_rng(0)
    result = gi.estimate(
        y_true=rng.normal(size=400),
        y_pred=np.zeros(400),
        metric=lambda y, p: np.median(y - p),
        n_resamples=500,
    )
    assert result.std_error == pytest.approx(np.sqrt(np.pi / 2 / 400), rel=0.35)
    assert any("not smooth" in note for note in result.notes)


def test_a_function_sees_the_classes_as_written():
    metric = gi.RowMetric(lambda y, p: (y == "ill") & (p == "well"), name="missed")
    result = gi.estimate(
        y_true=["ill", "ill", "well"], y_pred=["well", "ill", "ill"], metric=metric
    )
    assert (result.metric, result.point) == ("missed", pytest.approx(1 / 3))
    assert result.interval.method == "Clopper-Pearson"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metric": lambda y, p: 1 if y > p else 0}, "whole arrays"),
        ({"metric": gi.RowMetric(mean_absolute)}, "use SetMetric"),
        ({"metric": gi.SetMetric(np.subtract)}, "use RowMetric"),
        ({"metric": lambda y, p: 1.0, "weight": np.ones(150)}, "sample_weight"),
        ({"metric": np.subtract, "bounds": (0, 1)}, "outside bounds"),
        ({"metric": np.subtract, "bounds": (1, 0)}, "low < high"),
        ({"metric": mean_absolute, "bootstrap_method": "studentized"}, "not a SetMetric"),
    ],
)
def test_misuse_is_explained(keywords, message):
    with pytest.raises(gi.InputError, match=message):
        gi.estimate(**ROWS, **keywords)
