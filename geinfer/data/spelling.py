# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.keys import exact as exact
from geinfer.data.keys import loose as loose
from geinfer.data.keys import tidied as tidied
from geinfer.data.keys import folded as folded
from geinfer.data.keys import letters_only as letters_only
from geinfer.data.keys import order as order
