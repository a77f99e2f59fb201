# TRANSITIONAL
from importlib import import_module

split = import_module("geinfer.api.audits").split
