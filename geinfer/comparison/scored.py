# TRANSITIONAL
# ruff: noqa
from geinfer.comparison.differences import Scored as Scored, settled as settled
