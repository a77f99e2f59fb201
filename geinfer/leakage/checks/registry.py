"""Every check. To add one, write a module with a `CHECK` and name the module here."""

from importlib import import_module

from geinfer.leakage.checks.base import Check

# Findings are listed in this order, which decides nothing else.
_MODULES = (
    "ids",
    "exact_copies",
    "near_copies",
    "text",
    "images",
    "embeddings",
    "groups",
    "time_order",
    "target",
    "entities",
    "windows",
    "neighbours",
    "predictions",
    "repeats",
    "shift",
)

CHECKS: list[Check] = [import_module(f"{__package__}.{name}").CHECK for name in _MODULES]
