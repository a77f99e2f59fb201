# TRANSITIONAL
# ruff: noqa
from geinfer.records.comparison import Best as Best, RankRange as RankRange
