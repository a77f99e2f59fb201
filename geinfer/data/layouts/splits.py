# TRANSITIONAL
# ruff: noqa
from geinfer.data.layouts.folds import (
    find_folds as find_folds,
    names_split as names_split,
    fold_codes as fold_codes,
    names_parts as names_parts,
    needs_ids as needs_ids,
    seems_repeated as seems_repeated,
)
