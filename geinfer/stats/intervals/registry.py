"""The interval methods, and which one is recommended for a sample."""

import numpy as np

from geinfer.errors import InputError
from geinfer.options import check_choice
from geinfer.stats.intervals.auc import AUC
from geinfer.stats.intervals.guarantees import GUARANTEES
from geinfer.stats.intervals.hall import CAUTIOUS, HALL
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.pseudo_row import PSEUDO_ROW
from geinfer.stats.intervals.r2 import R2
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.means import Mean

RECOMMENDED = (AUC, R2, PSEUDO_ROW, HALL)
"""The first of these that suits a sample is used."""
ON_REQUEST = {method.name: method for method in (CAUTIOUS, *GUARANTEES)}


def recommended_ends(sample: Sample, level: Level, name: str = "auto") -> Ends:
    """The ends of the interval to report. They always have the point between them."""
    statistic = sample.statistic
    if isinstance(statistic, Mean) and statistic.link is not None:
        inner = recommended_ends(sample.unlinked(), level, name)
        low, high = statistic.link(np.clip(inner[:2], *statistic.row_bounds))
        return Ends(float(low), float(high), f"{inner.method}, transformed")
    check_choice("interval_method", name, ["auto", *ON_REQUEST])
    if name == "auto":
        method = next(method for method in RECOMMENDED if method.suits(sample))
    elif not (method := ON_REQUEST[name]).suits(sample):
        raise InputError(f"interval_method={name!r} needs {method.needs}.")
    ends = method.ends(sample, level)
    if method is CAUTIOUS:
        usual = recommended_ends(sample, level)
        return Ends(min(ends.low, usual.low), max(ends.high, usual.high), ends.method)
    return Ends(min(ends.low, sample.point), max(ends.high, sample.point), ends.method)
