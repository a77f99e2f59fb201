"""0/1 losses and rates, by exact enumeration of the counts."""

import numpy as np
from scipy import stats

import geinfer as gi
from geinfer.stats.metrics.means import Mean
from validation.coverage.measure import INTERVALS, ends_of, scipy_ends, tally

SIZES = (20, 50, 200, 1000)
RATES = np.concatenate([np.arange(1, 10) / 1000, np.arange(10, 991, 2) / 1000])
SHOWN_RATES = (0.02, 0.1, 0.5)


def _wrong(count, n):
    return (np.arange(n) < count).astype(int)


def intervals(n, alternative="two-sided"):
    """Every interval that n rows can give, by the number of errors."""
    records = [
        gi.estimate(
            y_true=_wrong(count, n),
            y_pred=np.zeros(n, int),
            metric="error",
            alternative=alternative,
        )
        for count in range(n + 1)
    ]
    return {name: [ends_of(getattr(r, name)) for r in records] for name in INTERVALS}


def peer_intervals(n, alternative="two-sided"):
    means = (Mean.of(_wrong(count, n).astype(float), np.ones(n)) for count in range(n + 1))
    return [scipy_ends(mean, 0, alternative) for mean in means]


def at_rate(ends, rate):
    n = len(ends) - 1
    return tally(ends, rate, stats.binom.pmf(np.arange(n + 1), n, rate)) | {"runs": None}


def at_worst_rate(ends):
    """The figures at the rate where these intervals cover least."""
    return min((at_rate(ends, rate) for rate in RATES), key=lambda figures: figures["coverage"])


def t_width(n, rate):
    share = stats.binom.median(n, rate) / n
    return 2 * stats.t.ppf(0.975, n - 1) * np.sqrt(share * (1 - share) / (n - 1))
