# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.frames import select as select
from geinfer.data.frames import require_one as require_one
