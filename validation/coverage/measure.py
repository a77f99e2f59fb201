"""Running a scenario through geinfer, and the same samples through scipy.stats.bootstrap."""

import itertools
import math
import warnings

import numpy as np
from scipy import stats

import geinfer as gi
from geinfer.compiled import kernel
from geinfer.data.binding import bind
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.registry import resolve_metric
from validation.cells import generator_for

NO_INTERVAL = (math.nan, math.nan)


def ends_of(interval):
    return NO_INTERVAL if interval is None else (interval.low, interval.high)


def tally(ends, truth, chances=None):
    """Coverage, each tail's misses and the median width. A missing interval doesn't cover."""
    low, high = np.asarray(ends, float).T
    given = ~np.isnan(low) & ~np.isnan(high)
    chances = np.ones(len(low)) if chances is None else chances
    width = None
    if chances[given].any() and np.isfinite((high - low)[given]).all():
        width = np.quantile((high - low)[given], 0.5, weights=chances[given], method="inverted_cdf")
    return {
        "runs": len(low),
        "coverage": float(np.average((low <= truth) & (truth <= high), weights=chances)),
        "truth_below": float(np.average(truth < low, weights=chances)),
        "truth_above": float(np.average(truth > high, weights=chances)),
        "width": None if width is None else float(width),
    }


def _defined(scenario, count, compute):
    """Results for the first samples on which the metric is defined."""

    def results():
        for index in itertools.count():
            try:
                yield compute(scenario.draw(generator_for(scenario.name, index)), index)
            except gi.NotEstimableError:
                continue

    return list(itertools.islice(results(), count))


def _records(scenario, runs, **options):
    def compute(rows, index):
        common = {"metric": scenario.metric, "seed": index, "n_jobs": 1}
        return rows, gi.estimate(**common, **rows, **scenario.options, **options)

    return zip(*_defined(scenario, runs, compute), strict=True)


def measure(scenario, runs=None):
    """The recommended and CLT intervals, through the public API, and how their widths compare."""
    test_sets, records = _records(scenario, runs or scenario.runs, n_resamples=0)
    ends = {
        name: np.array([ends_of(getattr(r, name)) for r in records]) for name in ("interval", "clt")
    }
    widths, clt_widths = (each[:, 1] - each[:, 0] for each in ends.values())
    withheld, truth = np.isnan(widths), scenario.truth()
    if scenario.may_withhold:
        ends["interval"] = ends["interval"][~withheld]
    yardsticks = clt_widths
    if scenario.width_limit and scenario.width_limit.yardstick:
        yardsticks = [scenario.width_limit.yardstick(rows) for rows in test_sets]
    return {name: tally(each, truth) if len(each) else None for name, each in ends.items()} | {
        "withheld": float(withheld.mean()),
        "over_clt": _median_ratio(widths, clt_widths),
        "over_yardstick": _median_ratio(widths, yardsticks),
    }


def _median_ratio(widths, others):
    with np.errstate(invalid="ignore"):
        ratios = widths / others
    return float(np.median(ratios)) if len(ratios := ratios[np.isfinite(ratios)]) else None


def measure_bootstrap(scenario, runs):
    """geinfer's bootstrap interval."""
    _, records = _records(scenario, runs)
    return tally([ends_of(record.bootstrap) for record in records], scenario.truth())


def measure_peer(scenario, replications):
    """SciPy's default (BCa, 9,999 resamples of the rows), which knows nothing of the design."""
    metric = resolve_metric(scenario.metric)

    def compute(rows, index):
        statistic = metric.bind(bind(None, None, rows, metric.need).observations)
        return scipy_ends(statistic, index, scenario.options.get("alternative", "two-sided"))

    return tally(_defined(scenario, replications, compute), scenario.truth())


def scipy_ends(statistic, seed, alternative="two-sided"):
    if isinstance(statistic, Mean) and statistic.link is None and (statistic.weights == 1).all():
        data, function = statistic.rows, np.mean
    else:
        data = np.arange(statistic.n)

        def function(rows, axis):
            # Counting the rows lets SciPy use geinfer's fast evaluation of the metric.
            counts = _counted(np.atleast_2d(rows).astype(np.int64, copy=False), statistic.n)
            return statistic.values(counts).reshape(rows.shape[:-1])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        batch = max(100_000 // statistic.n, 1)
        found = stats.bootstrap((data,), function, batch=batch, alternative=alternative, rng=seed)
    return tuple(map(float, found.confidence_interval))


@kernel
def _counted(rows, n):
    counts = np.zeros((len(rows), n), dtype=np.int32)
    for replicate in range(len(rows)):
        for row in rows[replicate]:
            counts[replicate, row] += 1
    return counts
