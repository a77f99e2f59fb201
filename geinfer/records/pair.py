# TRANSITIONAL
# ruff: noqa
from geinfer.records.comparison import Pair as Pair
