"""The options of an audit, shared by `audit` and the functions that take ``train=``."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import TypeAlias, TypedDict

from numpy.typing import ArrayLike

Names: TypeAlias = str | int | Collection[str | int]
"""One column's name, or several."""

Embargo: TypeAlias = float | str | timedelta
"""A number for numeric times; a duration, such as ``"7D"``, for dates."""

PerSet: TypeAlias = tuple[ArrayLike, ArrayLike] | Mapping[str, ArrayLike]
"""Arrays as ``(train, test)``, or by the name of each set, with ``"test"`` among them."""


class AuditOptions(TypedDict, total=False):
    """The keywords of `geinfer.audit` that are not column roles. None means the default."""

    checks: str | Collection[str] | None
    features: Names | None
    ignore: Names | None
    text: Names | None
    embeddings: Names | PerSet | None
    min_cosine: float | None
    embargo: Embargo | None
    accept: str | Collection[str] | None


AUDIT_OPTION_NAMES = frozenset(AuditOptions.__annotations__)
