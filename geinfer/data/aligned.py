# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.binding import Bound as Aligned
