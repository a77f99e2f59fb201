# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.distributed.intake import BoundPartitions as Rows
from geinfer.distributed.intake import bind_partitions as align
