# TRANSITIONAL
from geinfer.stats.intervals.method import *  # noqa: F403
