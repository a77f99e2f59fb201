# TRANSITIONAL
from geinfer.stats.intervals.recommended import *  # noqa: F403
