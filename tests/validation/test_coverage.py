"""A quick run of the coverage study."""

import pytest

from validation.cells import monte_carlo_error
from validation.coverage import counts, crossed, dependent, losses, many_parts, set_metrics
from validation.coverage.measure import measure, measure_peer

RUNS = 300
EVERY = losses.two_sided() + losses.one_sided() + set_metrics.auc() + set_metrics.others()
EVERY += dependent.clusters() + dependent.serial() + dependent.weights_and_strata()
EVERY += crossed.undeclared() + many_parts.averages()
SCENARIOS = {scenario.name: scenario for scenario in EVERY}


@pytest.mark.parametrize(
    "name",
    [
        "squared Gaussian, n = 20",
        "Brier, n = 20",
        "squared Gaussian, n = 50, upper bound",
        "AUC 0.95, prevalence 0.1, n = 50",
        "MCC, AUC 0.95, prevalence 0.1, n = 50",
        "average precision, AUC 0.8, prevalence 0.5, n = 50",
        "R2 0.5, n = 50",
        "Gaussian, 10 clusters",
        "0/1, 10 clusters",
        "AUC 0.75, 30 clusters",
        "squared, rho = 0.8, n = 200",
        "Gaussian, lognormal weights, n = 500",
    ],
)
def test_the_recommended_interval_reaches_its_target(name):
    target = SCENARIOS[name].target
    coverage = measure(SCENARIOS[name], RUNS)["interval"]["coverage"]
    assert coverage >= target - 2.5 * monte_carlo_error(target, RUNS)


@pytest.mark.parametrize(
    "name",
    [
        "macro F1, 77 even classes, n = 770",
        "0/1, 100 questions by 10 samples, undeclared",
    ],
)
def test_a_few_runs_of_the_slower_cells_are_covered(name):
    assert measure(SCENARIOS[name], 30)["interval"]["coverage"] >= 0.85


def test_counts_are_covered_at_every_rate_where_the_usual_intervals_fail():
    ends = counts.intervals(20)
    assert counts.at_worst_rate(ends["interval"])["coverage"] >= 0.95
    assert counts.at_worst_rate(ends["clt"])["coverage"] < 0.05


def test_the_study_can_see_an_interval_that_ignores_clusters():
    pytest.importorskip("scipy", minversion="1.15")
    assert measure_peer(SCENARIOS["Gaussian, 10 clusters"], 30)["coverage"] < 0.75
