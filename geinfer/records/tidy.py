# TRANSITIONAL
from geinfer.records.summary import tidy_schema as tidy_schema
