# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.assignment import Inputs as Inputs
from geinfer.data.assignment import gather as gather
from geinfer.data.assignment import by_default_name as by_default_name
from geinfer.data.assignment import column_without_role as column_without_role
