# TRANSITIONAL
from geinfer.stats.intervals.inference import *  # noqa: F403
