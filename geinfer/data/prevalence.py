"""Weighting a case-control set to the population's share of positives."""

from dataclasses import replace

import numpy as np

from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import positive_of_two
from geinfer.errors import InputError


def at_prevalence(data: Observations, prevalence: float) -> tuple[Observations, str]:
    """The rows, weighted so that the positives have this share; and a note that says so."""
    is_case = (present(data.y_true) == positive_of_two(data, "prevalence=")).astype(np.intp)
    weights = np.ones(data.n) if data.weight is None else data.weight
    shares = np.bincount(is_case, weights, minlength=2) / weights.sum()
    if not shares.all():
        raise InputError("prevalence= needs rows of both classes, and one class has none.")
    weights = weights * (np.array([1 - prevalence, prevalence]) / shares)[is_case]
    data = replace(data, weight=weights, prevalence=prevalence)
    note = (
        f"Rows are weighted to a prevalence of {prevalence:g}, which is taken as known; among "
        f"them it is {shares[1]:.3g}."
    )
    # A unit that holds both classes lies in no one stratum.
    units = [*data.groups, *(() if data.time is None else (np.zeros_like(is_case),))]
    if any(np.isin(codes[is_case == 0], codes[is_case == 1]).any() for codes in units):
        return data, note
    strata = is_case if data.strata is None else 2 * data.strata + is_case
    return replace(data, strata=np.unique(strata, return_inverse=True)[1]), note
