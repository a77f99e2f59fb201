"""Deciding which spellings that look alike are one id, class or group."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from geinfer.data.spelling import exact, loose, order, tidied
from geinfer.data.vectors import listed, shown
from geinfer.errors import InputError
from geinfer.wording import counted

Kind: TypeAlias = Literal["ids", "classes", "groups", "strata"]


@dataclass(frozen=True)
class Spellings:
    """The exact keys that one column holds."""

    keys: set[Hashable]
    as_numbers: bool
    """Whether it has no text, so that any leading zeros are lost."""


def reconcile(
    columns: Sequence[Spellings], kind: Kind, *, declared: bool
) -> tuple[dict[Hashable, Hashable], tuple[str, ...]]:
    """Map each variant to the key that stands for it, with notes.

    `declared` says that a column lists its categories, so that a difference in case is meant.
    """
    # Mixed-case ids, such as short hashes, differ by case on purpose.
    fold_case = kind != "ids" or any(_in_one_case(column.keys) for column in columns)
    families: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for key in set().union(*(column.keys for column in columns)):
        families[loose(key, fold_case=fold_case)].append(key)
    variants = [sorted(alike, key=order) for alike in families.values() if len(alike) > 1]
    # Classes that tell "a" from "A" also tell "c" from "C", though no column has both.
    coded = kind == "classes" and any(
        _looks_like_codes(family) and _telling_apart(_by_tidy_form(family), columns)
        for family in variants
    )
    joined, apart = [], []
    for family in variants:
        distinct = coded and _looks_like_codes(family)
        if not distinct and _is_one_value(family, columns, kind, declared=declared):
            joined.append(family)
        elif kind != "ids":
            forms = _by_tidy_form(family)
            joined += [form for form in forms if len(form) > 1]
            apart.append([form[0] for form in forms])
    merged: dict[Hashable, Hashable] = {}
    for family in joined:
        merged |= dict.fromkeys(family, _representative(family, columns))
    notes = tuple(
        f"{kind.capitalize()} that differ only in case, spacing, Unicode form or leading zeros "
        # Ids and groups may be people's names, and notes are published.
        f"were {outcome}: {_examples(found) if kind == 'classes' else counted(len(found), 'case')}."
        for outcome, found in (("taken as the same", joined), ("kept apart", apart))
        if found
    )
    return merged, notes


def _is_one_value(
    family: list[Hashable], columns: Sequence[Spellings], kind: Kind, *, declared: bool
) -> bool:
    forms = [[key] for key in family] if kind == "ids" else _by_tidy_form(family)
    telling_apart = _telling_apart(forms, columns)
    if not telling_apart:
        return True
    if not isinstance(loose(family[0]), str) and not any(map(_is_word, family)):
        if any(column.as_numbers and not column.keys.isdisjoint(family) for column in columns):
            raise InputError(
                f"The {kind} {listed(family)} differ only in leading zeros or notation, and one "
                "side stores them as numbers, so they can't be matched. Store both sides as text."
            )
        return False
    if kind == "classes" and telling_apart > 1 and not declared:
        raise InputError(
            f"The classes {listed(family)} differ only in case, and more than one column uses "
            "several of them. If they are one class, spell it one way. If they are not, rename "
            "them or give the labels a categorical dtype."
        )
    if kind == "classes":
        return telling_apart == 1
    return kind != "ids" and not _looks_like_codes(family)


def _telling_apart(forms: list[list[Hashable]], columns: Sequence[Spellings]) -> int:
    """The number of columns that use more than one of the forms."""
    return sum(sum(not column.keys.isdisjoint(form) for form in forms) > 1 for column in columns)


def _looks_like_codes(family: list[Hashable]) -> bool:
    words = [key.strip() for key in family if isinstance(key, str) and isinstance(loose(key), str)]
    return not all(map(_is_typed_by_hand, words))


def _is_typed_by_hand(text: str) -> bool:
    """People vary "south" as "South" or "SOUTH"; "a", the genotype "Aa" and "xYz" are codes."""
    usual = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return usual and len(set(text.casefold())) > 1


def _by_tidy_form(family: list[Hashable]) -> list[list[Hashable]]:
    """Spacing and Unicode form never tell classes or groups apart."""
    forms: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for key in family:
        forms[exact(tidied(key)) if isinstance(key, str) else key].append(key)
    return list(forms.values())


def _representative(family: list[Hashable], columns: Sequence[Spellings]) -> Hashable:
    """The number, if there is one; else the first column's shortest spelling."""
    if not isinstance(family[0], str):
        return family[0]
    first = next(column.keys for column in columns if not column.keys.isdisjoint(family))
    return min((key for key in family if key in first), key=lambda key: len(str(key)))


def _is_word(key: Hashable) -> bool:
    return isinstance(key, str) and key.strip().isalpha()


def _in_one_case(keys: set[Hashable]) -> bool:
    text = "".join(key for key in keys if isinstance(key, str))
    return text.islower() or text.isupper()


def _examples(families: list[list[Hashable]], most: int = 3) -> str:
    first = sorted(families, key=lambda family: order(family[0]))[:most]
    rest = f"; and {len(families) - most:,} more" if len(families) > most else ""
    return "; ".join(" and ".join(map(shown, family[:4])) for family in first) + rest
