"""The options of an audit, shared by `audit` and the functions that take ``train=``."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeAlias

from numpy.typing import ArrayLike

Names: TypeAlias = str | int | Collection[str | int]
"""One column's name, or several."""

Embargo: TypeAlias = float | str | timedelta
"""A number for numeric times; a duration, such as ``"7D"``, for dates."""

PerSet: TypeAlias = tuple[ArrayLike, ArrayLike] | Mapping[str, ArrayLike]
"""Arrays as ``(train, test)``, or by the name of each set, with ``"test"`` among them."""


@dataclass(frozen=True, kw_only=True, eq=False)
class AuditOptions:
    """The keywords of `geinfer.audit` that are not column roles. None means the default."""

    checks: str | Collection[str] | None = None
    features: Names | None = None
    ignore: Names | None = None
    text: Names | None = None
    embeddings: Names | PerSet | None = None
    min_cosine: float | None = None
    embargo: Embargo | None = None
    accept: str | Collection[str] | None = None
