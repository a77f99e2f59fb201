# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.joining import count_notes


class KeptRows:
    def __init__(self, counts, **_):
        self.notes = lambda: count_notes(counts)
