# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.classes import two_classes as two_classes
from geinfer.data.classes import refuse_other_class as refuse_other_class
from geinfer.data.classes import binary_matrix as binary_matrix
from geinfer.data.classes import by_name as by_name
from geinfer.data.classes import by_position as by_position
from geinfer.data.classes import rounding_notes as rounding_notes
from geinfer.data.classes import Preference as Preference
from geinfer.data.classes import count_ties as count_ties
from geinfer.data.classes import most_probable as most_probable
