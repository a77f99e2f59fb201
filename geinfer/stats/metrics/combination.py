# TRANSITIONAL
from geinfer.stats.metrics.statistic import *  # noqa: F403
