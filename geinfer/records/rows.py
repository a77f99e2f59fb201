# TRANSITIONAL
from geinfer.records.estimate import QUANTILE_LEVELS as QUANTILE_LEVELS
from geinfer.records.estimate import LossDistribution as LossDistribution
from geinfer.records.estimate import RowCounts as RowCounts
