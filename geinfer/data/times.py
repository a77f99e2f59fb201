# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.keys import Times as Times
from geinfer.data.keys import encode_times as encode_times
