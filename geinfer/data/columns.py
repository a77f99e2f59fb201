# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.frames import find_column as find_column
from geinfer.data.frames import match_column as match_column
from geinfer.data.frames import header_key as header_key
from geinfer.data.frames import nearest_hint as nearest_hint
from geinfer.data.frames import column_list as column_list
