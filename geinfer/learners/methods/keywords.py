"""The decorator of the methods' classes. Apart from them, mypy can read it before it is used."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

from geinfer.options import checks_keywords

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def estimator_class(kind: _Class) -> _Class:
    """Make a method's fields its keywords."""
    dataclass(frozen=True, kw_only=True, repr=False, eq=False)(kind)
    return checks_keywords(kind)
