# TRANSITIONAL
# ruff: noqa
from geinfer.data.layouts.tools import recognise as recognise
from geinfer.data.layouts.lm_eval import with_implied_columns as with_implied_columns
