# TRANSITIONAL
# ruff: noqa
from geinfer.comparison.ranks import assemble as assemble
