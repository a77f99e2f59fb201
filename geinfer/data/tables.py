# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.frames import InputFrame as Table
from geinfer.data.frames import Field as Field
from geinfer.data.frames import find_field as find_field
from geinfer.data.frames import origin_of as origin_of
from geinfer.data.frames import refuse_loose_array as refuse_loose_array
from geinfer.data.frames import are_equal as are_equal
from geinfer.data.frames import columns_present as columns_present
from geinfer.data.frames import is_default_index as is_default_index
from geinfer.data.frames import index_of as index_of
