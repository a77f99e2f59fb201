# TRANSITIONAL
from geinfer.estimators.risk import *  # noqa: F403
