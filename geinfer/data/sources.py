# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.frames import ArrowStream as ArrowStream
from geinfer.data.frames import Convertible as Convertible
from geinfer.data.frames import Data as Data
from geinfer.data.frames import Column as Column
from geinfer.data.frames import as_frame as as_frame
from geinfer.data.frames import is_table as is_table
from geinfer.data.frames import path_of as path_of
from geinfer.data.frames import reading_notes as reading_notes
