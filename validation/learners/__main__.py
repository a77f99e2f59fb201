"""Measure each way of estimating a learner's error, and write the study's page and figure."""

from validation.cells import arguments, run_cells
from validation.learners import extensions, grid, page, real, references, speed


def main():
    flags = arguments(__doc__).parse_args()
    cells = (
        real.cells()
        | grid.cells()
        | references.cells()
        | extensions.cells()
        | {"speed": speed.timings}
    )
    page.write(run_cells("learners", cells, only=flags.only, fresh=flags.fresh))


if __name__ == "__main__":
    main()
