# TRANSITIONAL
from importlib import import_module

audit = import_module("geinfer.api.audits").audit
