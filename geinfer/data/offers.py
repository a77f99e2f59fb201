# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from collections import namedtuple
from geinfer.data.binding import Intake

Offer = namedtuple("Offer", "needs task")


def offered(predictions, labels, roles):
    return Offer(*Intake(predictions, labels, roles).available())
