"""The default interval on samples of real tables. The whole table gives the truth."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from geinfer.errors import InputError, NotEstimableError
from validation.cells import generator_for
from validation.coverage import tables
from validation.learners import models
from validation.learners.runs import TRUTHS, estimate

LEARNERS = ("linear model", "tree")
HEAVY_TAILED = (
    *("AER/CPS1988", "wooldridge/k401ksubs", "openintro/nycflights"),
    *("Ecdat/MedExp", "wooldridge/charity", "wooldridge/injury"),
)
"""These helped to choose the method. No table below did."""
NUMBERS = (
    *("causaldata/scorecard", "Ecdat/VietNamH", "Ecdat/Tobacco", "mosaicData/TenMileRace"),
    *("dplyr/storms", "wooldridge/labsup", "ggplot2movies/movies", "HSAUR/Forbes2000"),
    *("COUNT/azpro", "Ecdat/HI"),
)
CLASSES = (
    *("modeldata/credit_data", "wooldridge/loanapp", "AER/HealthInsurance", "ISLR/Default"),
    *("openintro/email", "carData/Arrests"),
)


class Case(NamedTuple):
    table: str
    learner: str
    metric: str
    n: int
    runs: int = 200

    @property
    def name(self):
        return f"real: {self.table}, {self.learner}, {self.metric}, n = {self.n}"


HELD_BACK = [
    Case(table, learner, *asked)
    for names, each in (
        (NUMBERS, [("mse", 200), ("mse", 500), ("mse", 2000, 100), ("r2", 500)]),
        (CLASSES, [("error", 500), ("auc", 200), ("auc", 500), ("average_precision", 500)]),
    )
    for asked in each
    for learner in LEARNERS
    for table in names
]
CHOSEN_ON = [
    Case(table, "linear model", "mse", n, 400) for table in HEAVY_TAILED for n in (200, 500)
]


@cache
def _population(table, learner):
    X, y = tables.rows(table)
    if learner == "tree":
        return models.tree, models.binned(X), y * 1.0
    fit = models.ridge_logistic if tables.is_binary(table) else models.ridge
    return fit, np.ascontiguousarray(X), y * 1.0


def measured(case):
    """For each run that gave an interval: the truth, the point, and the ends of both intervals."""
    (fit, X, y), found = _population(case.table, case.learner), []
    for run, rows in enumerate(generator_for(case.name).integers(len(y), size=(case.runs, case.n))):
        try:
            result = estimate(fit, X[rows], y[rows], metric=case.metric, seed=run)
        except (InputError, NotEstimableError):  # Too few rows of a class.
            continue
        truth = float(TRUTHS[case.metric](y, fit(X[rows], y[rows])(X)))
        found.append([truth, result.point, *result.interval, *(result.clt or [result.point] * 2)])
    return found


def worst_share(case):
    """The median share of a fitted model's risk that its one worst row of the table carries."""
    fit, X, y = _population(case.table, case.learner)
    samples = generator_for(case.name).integers(len(y), size=(case.runs, case.n))
    losses = ((y - fit(X[rows], y[rows])(X)) ** 2 for rows in samples)
    return float(np.median([each.max() / each.sum() for each in losses]))


def cells():
    """The cells."""
    found = {case.name: partial(measured, case) for case in (*CHOSEN_ON, *HELD_BACK)}
    return found | {f"worst row, {case.name}": partial(worst_share, case) for case in CHOSEN_ON}
