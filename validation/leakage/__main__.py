"""Measure the audit's recall, false alarms and cost, and write the study's page."""

from functools import partial

from validation.cells import REAL_DATA, arguments, run_cells
from validation.leakage import contents, measure, page, speed
from validation.leakage.clean import KINDS
from validation.leakage.real import CASES
from validation.leakage.tables import TABLES


def cells():
    found = {
        f"{study.__name__}: {table.name}": partial(study, table)
        for study in (measure.copies, measure.power, measure.carriers, measure.as_it_is)
        for table in TABLES
    }
    found |= {f"real: {name}": partial(measure.real, name) for name in CASES if REAL_DATA.is_dir()}
    found |= {f"clean: {kind}": partial(measure.clean, kind) for kind in KINDS}
    return found | contents.cells() | speed.cells()


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peers", action="store_true", help="install and rerun the other tools")
    flags = parser.parse_args()
    if flags.peers:
        measure.refresh_peers()
    page.write(run_cells("leakage", cells(), only=flags.only, fresh=flags.fresh))


if __name__ == "__main__":
    main()
