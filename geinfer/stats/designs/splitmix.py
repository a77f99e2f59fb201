# TRANSITIONAL
from geinfer.stats.splitmix import *  # noqa: F403
