# TRANSITIONAL
# ruff: noqa
from geinfer.comparison.models import (
    Models as Models,
    named_sources as named_sources,
    by_name as by_name,
    numbered as numbered,
)
