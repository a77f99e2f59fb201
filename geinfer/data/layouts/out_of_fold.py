# TRANSITIONAL
# ruff: noqa
from geinfer.data.layouts.folds import described as described
