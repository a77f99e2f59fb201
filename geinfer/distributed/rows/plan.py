# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.distributed.survey import GROUP, WEIGHT, ID, TRUTH, require_names
from geinfer.distributed.survey import PartitionedInputs as Plan
from geinfer.distributed.survey import assign_partitions as plan_for
