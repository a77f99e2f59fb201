"""Measure the coverage of the intervals for a fixed model, and write its pages and figure."""

from functools import partial
from itertools import chain

from validation.cells import arguments, run_cells
from validation.coverage import (
    counts,
    crossed,
    dependent,
    losses,
    many_parts,
    real,
    set_metrics,
    tables,
)
from validation.coverage.measure import measure, measure_bootstrap, measure_peer
from validation.coverage.scenario import BOOTSTRAP_RUNS, PEER_RUNS


def sections():
    return {
        "Other real data": real.others(),
        "Pointwise losses": losses.two_sided(),
        "AUC": set_metrics.auc(),
        "Other set metrics": set_metrics.others(),
        "Many classes or strata": many_parts.averages(),
        "Clusters": dependent.clusters(),
        "Time": dependent.serial() + crossed.drift(),
        "Crossed units": crossed.crossed(),
        "Undeclared dependence": crossed.undeclared(),
        "Weights and strata": dependent.weights_and_strata(),
        "One-sided bounds": losses.one_sided(),
        "Guarantees": losses.guarantees(),
    }


def cells():
    found = {f"widened: {name}": partial(real.widened, name) for name in tables.LISTING.index}
    for n, side in counts.CELLS:
        found[f"geinfer: counts, {n}, {side}"] = partial(counts.measure, n, side)
        found[f"bootstrap: counts, {n}, {side}"] = partial(counts.measure_bootstrap, n, side)
        found[f"scipy: counts, {n}, {side}"] = partial(counts.measure_peer, n, side)
    for scenario in chain(*real.losses().values(), *sections().values()):
        found[f"geinfer: {scenario.name}"] = partial(measure, scenario)
        if scenario.bootstraps:
            found[f"bootstrap: {scenario.name}"] = partial(
                measure_bootstrap, scenario, BOOTSTRAP_RUNS
            )
            found[f"scipy: {scenario.name}"] = partial(measure_peer, scenario, PEER_RUNS)
    return found


def main():
    flags = arguments(__doc__).parse_args()
    results = run_cells("coverage", cells(), only=flags.only, fresh=flags.fresh)
    from validation.coverage.page import write

    write(sections(), results)


if __name__ == "__main__":
    main()
