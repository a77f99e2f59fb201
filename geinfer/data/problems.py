# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.rules import Problems as Problems
