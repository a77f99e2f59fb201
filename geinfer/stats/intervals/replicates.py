# TRANSITIONAL
from geinfer.stats.intervals.bootstrap import *  # noqa: F403
