"""Small records built by hand, and text that is dangerous in one form or another."""

import math

from geinfer.records.audit import not_checked
from geinfer.records.estimate import GEEstimate, LossDistribution, RowCounts
from geinfer.records.interval import Interval

HOSTILE = [
    "<script>alert(1)</script>",
    "a|b",
    r"$\frac{x$",
    "[red]x[/red]",
    "=1+1",
    "_a_ **b** `c` ~~d~~",
    "[link](http://localhost/) ![i](x)",
    r"\input{x} 5% & #1",
    '"><img src=x>',
    "{{ 7 * 7 }} &amp;",
    "東京",
]


def an_interval(**changes):
    fields = {"low": 0.06566, "high": 0.0758, "confidence_level": 0.95, "method": "exact"}
    return Interval(**fields | changes)


def an_estimate(**changes):
    fields = {
        "metric": "mae",
        "estimand": "the risk of this model",
        "point": 0.0706,
        "std_error": 0.0026,
        "interval": an_interval(),
        "clt": an_interval(high=math.inf),
        "bootstrap": None,
        "n": 100,
        "n_units": 100,
        "independence": not_checked("No training data was given."),
        "seed": 0,
        "confidence_level": 0.95,
        "alternative": "two-sided",
        "bounds": (0.0, math.inf),
        "higher_is_better": False,
        "rows": RowCounts(given=100, scored=100),
        "columns": {"y_true": "label"},
        "losses": LossDistribution(
            mean=0.0706,
            sd=0.026,
            quantiles={"0": 0.0, "0.5": 0.07, "0.99": 0.12, "1": 0.2},
            worst_1_percent_share=0.03,
            binary=False,
        ),
    }
    return GEEstimate(**fields | changes)
