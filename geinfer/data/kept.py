# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.joining import KeptRows as KeptRows
from geinfer.data.joining import keep as keep
