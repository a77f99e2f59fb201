# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.distributed import InParts, is_dask, is_parquet, unsupported


def is_partitioned(*given):
    from geinfer.api.routing import is_partitioned

    return is_partitioned(*given)
