# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.keys import Kind as Kind
