"""An average over strata is bootstrapped a stratum at a time, with the same result."""

import numpy as np
import pytest

from geinfer.data.binding import bind
from geinfer.estimators import risk
from geinfer.options import Options
from geinfer.stats.intervals.bootstrap import Scheme
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.stats.metrics.statistic import Term


def scheme_of(name, sizes, *, grouped=False):
    rng = np.random.default_rng(0)
    rows = rng.permutation(sum(sizes))
    strata = np.repeat(np.arange(len(sizes)), sizes)[rows]
    roles = {"y_true": rows % 2, "y_prob": rng.random(len(rows)), "strata": strata}
    metric = resolve_metric(name)
    data = bind(None, None, roles | {"group": rows // 2 if grouped else None}, metric.need)
    sample = risk.sample_of(risk.bind(metric, data.observations, "strata"), data.observations, 3)
    return Scheme.for_design(sample.statistic, sample.design, 3)


@pytest.mark.parametrize("name", ["auc", "brier", "average_precision_macro"])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_replicates_are_those_of_the_whole_draws(name, grouped):
    scheme = scheme_of(name, [30, 9000, 10, 18_000, 40], grouped=grouped)
    options = Options(n_resamples=100)
    whole = scheme.map(lambda counts: scheme.statistic.values(scheme.row_counts(counts)), options)
    np.testing.assert_allclose(scheme.values(options), whole, rtol=1e-12)


def test_a_small_stratum_is_visited_once(monkeypatch):
    scheme, visits, values = scheme_of("brier", [10] * 200), [], Term.values
    monkeypatch.setattr(Term, "values", lambda *given: visits.append(1) or values(*given))
    scheme.values(Options())
    assert len(visits) == 200
