"""Every layout, in the order in which they are tried."""

from dataclasses import replace

from geinfer.data.layouts import h2o, kaggle, lm_eval, mlr3, tidymodels
from geinfer.data.layouts.base import Layout, Sight
from geinfer.data.layouts.splits import find_folds
from geinfer.data.tables import Table

# Kaggle's has no column names of its own, so it comes last.
_LAYOUTS = (lm_eval, tidymodels, mlr3, h2o, kaggle)


def with_implied_columns(table: Table) -> Table:
    """The predictions, with the columns that their tool implies but doesn't write."""
    return lm_eval.with_implied_columns(table)


def recognise(sight: Sight) -> Layout:
    """The first layout that fits, or the empty one, with the folds if there are any."""
    found = (module.recognise(sight) for module in _LAYOUTS)
    layout: Layout = next((each for each in found if each is not None), Layout())
    folds = find_folds(sight, layout)
    if folds is None:
        return layout
    return replace(layout, folds=folds, bookkeeping=[*layout.bookkeeping, *folds.columns])
