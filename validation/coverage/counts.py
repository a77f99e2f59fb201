"""0/1 losses and rates, by exact enumeration of the counts."""

import numpy as np
from scipy import stats

import geinfer as gi
from geinfer.stats.metrics.means import Mean
from validation.coverage.measure import ends_of, scipy_ends, tally

SIZES = (20, 50, 200, 1000)
RATES = np.concatenate([np.arange(1, 10) / 1000, np.arange(10, 991, 2) / 1000])
SHOWN_RATES = (0.02, 0.1, 0.5)
CELLS = [(n, "two-sided") for n in SIZES] + [(n, "less") for n in (20, 200)]


def _wrong(count, n):
    return (np.arange(n) < count).astype(int)


def intervals(n, alternative="two-sided", names=("interval", "clt")):
    """Every interval that n rows can give, by the number of errors."""
    options = {"metric": "error", "alternative": alternative, "y_pred": np.zeros(n, int)}
    options |= {} if "bootstrap" in names else {"n_resamples": 0}
    # Shuffled, since errors that come in one run would be taken for dependence.
    order = np.random.default_rng(0).permutation(n)
    records = [gi.estimate(y_true=_wrong(count, n)[order], **options) for count in range(n + 1)]
    return {name: [ends_of(getattr(r, name)) for r in records] for name in names}


def peer_intervals(n, alternative="two-sided"):
    means = (Mean.of(_wrong(count, n).astype(float), np.ones(n)) for count in range(n + 1))
    return [scipy_ends(mean, 0, alternative) for mean in means]


def at_rate(ends, rate):
    n = len(ends) - 1
    return tally(ends, rate, stats.binom.pmf(np.arange(n + 1), n, rate)) | {"runs": None}


def at_worst_rate(ends):
    """The figures at the rate where these intervals cover least."""
    return min((at_rate(ends, rate) for rate in RATES), key=lambda figures: figures["coverage"])


def figures(ends, alternative):
    """By case: the worst rate and, for two-sided intervals, those that are shown."""
    shown = SHOWN_RATES if alternative == "two-sided" else ()
    return {"worst rate": at_worst_rate(ends)} | {f"rate {r}": at_rate(ends, r) for r in shown}


def measure(n, alternative):
    return {name: figures(ends, alternative) for name, ends in intervals(n, alternative).items()}


def measure_bootstrap(n, alternative):
    return figures(intervals(n, alternative, ["bootstrap"])["bootstrap"], alternative)


def measure_peer(n, alternative):
    return figures(peer_intervals(n, alternative), alternative)
