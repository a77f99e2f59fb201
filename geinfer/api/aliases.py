"""Short names for the types of arguments, so that a public signature can be read."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from geinfer.data.frames import Column, Data
from geinfer.leakage.options import Names, PerSet

Training: TypeAlias = Data | Mapping[str, Data]
"""The training data, or every set used for training or tuning, by name."""

PerClass: TypeAlias = Column | Mapping[Any, Column]
"""One column for the positive class, or a column for each class."""

Where: TypeAlias = Mapping[str, object]
"""The value that each named column must have for a row to be kept."""

Checks: TypeAlias = str | Collection[str]
"""The name of one of the audit's checks, or of several."""

Embeddings: TypeAlias = Names | PerSet
"""The columns that hold embeddings, or an array for each set."""
