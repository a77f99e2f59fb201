# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.binding import bind, Bound as Aligned


def align(predictions, labels, roles, *, need, missing="raise"):
    return bind(predictions, labels, roles, need, missing)
