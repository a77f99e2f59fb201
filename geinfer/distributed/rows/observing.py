# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.distributed.intake import Observer
