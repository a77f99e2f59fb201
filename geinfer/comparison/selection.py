# TRANSITIONAL
# ruff: noqa
from geinfer.comparison.ranks import selection_bias as selection_bias
