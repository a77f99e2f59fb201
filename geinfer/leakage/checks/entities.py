"""A column that was not named as the group, yet behaves like a person or thing in both sets."""

import re
from dataclasses import dataclass

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.vectors import listed
from geinfer.leakage.checks.base import Check, of_test, skipped
from geinfer.leakage.features import Feature
from geinfer.leakage.search.windows import lag_columns
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import RowTable, is_bookkeeping, name_words
from geinfer.records.audit import Finding

NAME = "entities"

_ENTITY_NAME = re.compile(
    "(subject|subj|patient|participant|person|user|customer|client|student|speaker|author|writer"
    "|household|donor|animal|device|session|account|member|player|driver)"
    "(id|uid|uuid|no|nr|num|number|key|code|name)?"
)
_FEWEST_NAMED = 5
_FEWEST_UNNAMED = 15
_LEAST_SHARED = 0.1
_MOST_COLUMNS = 40
_RESEMBLANCE = 0.2
_LABEL_RESEMBLANCE = 0.5
_CONSTANT = 0.999
_SIGNIFICANT = 5
_MEDIAN_OF_SQUARE = 0.455  # of a standard normal variable

_NONE_FOUND = Finding(
    check=NAME,
    status="none_found",
    count=0,
    message="No column looks like a patient or customer id that the two sets share.",
)


@dataclass(frozen=True)
class _Candidate:
    feature: Feature
    rows: IntArray
    codes: IntArray
    """The value of each of `rows`, in the column's order."""
    sizes: IntArray


def _entities(
    table: RowTable, label: Feature | None, copied: IntArray, *, grouped: bool
) -> dict[str, int]:
    """Each entity column, with the number of test rows that share its value with training."""
    named = [feature for feature in table.features if _is_named_as_entity(feature.name)]
    # Once a group is declared, its attributes, such as an age, would pass for entities.
    unnamed = [] if grouped else [f for f in table.features if f not in named]
    repeating = [feature for feature in unnamed if _repeats(feature, table)]
    if not named and not repeating:
        return {}
    # Copies would make any column look like an entity, even those with a row number of their own.
    content = table.with_features(f for f in table.features if not _numbers_rows(f, table))
    rows = np.setdiff1d(content.distinct, table.first_query + copied, True)
    columns = {f: _as_numbers(f) for f in table.features[:_MOST_COLUMNS]} if repeating else {}
    outcome = None if label is None else _as_numbers(label)
    shared = {}
    for feature in named + repeating[:_MOST_COLUMNS]:
        n_shared = _shared_rows(feature, table, rows)
        if n_shared < _LEAST_SHARED * table.n_queries:
            continue
        candidate = _candidate(feature, rows)
        others = [values for other, values in columns.items() if other is not feature]
        if _is_entity(candidate, others, outcome, named=feature in named):
            shared[feature.name] = n_shared
    lags = lag_columns(table) if shared else ()
    return {name: count for name, count in shared.items() if name not in lags}


def _run(pair: SetPair, copied: IntArray) -> Finding:
    table = pair.table
    if not table.features:
        return skipped(NAME, pair.no_features)
    shared = _entities(table, pair.label, copied, grouped=pair.both("group") is not None)
    if not shared:
        return _NONE_FOUND
    first, *rest = shared
    rows_sharing = of_test(shared[first], table.n_queries)
    message = f"{first!r} seems to identify something with several rows, such as a person or a "
    message += f"day, and {rows_sharing} have a value of it that training has too."
    return Finding(
        check=NAME,
        status="suspect",
        count=shared[first],
        message=message + (f" The same goes for {listed(rest)}." if rest else ""),
        remedy=f"If the model is meant for new values of {first!r}, name it with group= "
        "(--group), or time= (--time) if it is a date, and split by it.",
        evidence={"column": first, "columns": ", ".join(shared)},
    )


def _has_candidates(pair: SetPair) -> bool:
    """Whether any column could be an entity, however the rows were divided."""
    table = pair.table
    return any(_is_named_as_entity(f.name) or _repeats(f, table) for f in table.features)


def _is_named_as_entity(name: str) -> bool:
    return bool(_ENTITY_NAME.fullmatch("".join(name_words(name))))


def _repeats(feature: Feature, table: RowTable) -> bool:
    """Whether the column has many values that recur, and they are names or whole numbers."""
    values = feature.values[table.sample]
    values = values[np.isfinite(values)]
    if feature.kind == "text" or (values != np.round(values)).any():
        return False
    n_values = len(np.unique(values))
    return _FEWEST_UNNAMED <= n_values < len(values)


def _numbers_rows(feature: Feature, table: RowTable) -> bool:
    unique = len(np.unique(feature.bits[table.sample])) == len(table.sample)
    return unique and is_bookkeeping(feature, table)


def _shared_rows(feature: Feature, table: RowTable, rows: IntArray) -> int:
    test = feature.values[rows[rows >= table.first_query]]
    return int(np.count_nonzero(np.isin(test, np.unique(feature.values[: table.n_references]))))


def _candidate(feature: Feature, rows: IntArray) -> _Candidate:
    rows = rows[np.isfinite(feature.values[rows])]
    codes = np.unique(feature.values[rows], return_inverse=True)[1]
    return _Candidate(feature, rows, codes, np.bincount(codes))


def _is_entity(
    candidate: _Candidate, others: list[FloatArray], label: FloatArray | None, *, named: bool
) -> bool:
    if named:
        return _FEWEST_NAMED <= len(candidate.sizes) < len(candidate.rows)
    if len(candidate.sizes) < _FEWEST_UNNAMED or len(candidate.rows) < 1.5 * len(candidate.sizes):
        return False
    of_label = 0.0 if label is None else _resemblance(candidate, label)
    shares = np.array([_resemblance(candidate, values) for values in others])
    constant = np.count_nonzero(shares >= _CONSTANT)
    similar = np.count_nonzero(shares >= _RESEMBLANCE) - constant
    if of_label >= _LABEL_RESEMBLANCE or (of_label >= _RESEMBLANCE and constant + similar >= 2):
        return True
    return bool(similar >= max(2, len(others) / 3))


def _as_numbers(feature: Feature) -> FloatArray:
    """Standardised values; for names, whether each is the first row's."""
    if feature.kind != "number":
        return np.asarray(feature.bits == feature.bits[0], dtype=np.float64)
    finite = np.isfinite(feature.values)
    scaled = np.where(finite, feature.values, 0) / (feature.spread or 1)
    return np.where(finite, scaled - scaled.sum() / max(np.count_nonzero(finite), 1), 0)


def _resemblance(candidate: _Candidate, values: FloatArray) -> float:
    """The share of the variance that belongs to the entities; 1 if it is constant within each.

    Each entity's mean is set against those of its two neighbours in the column's order, so that a
    measurement with a smooth effect, such as an age, scores nothing.
    """
    values, sizes = values[candidate.rows], candidate.sizes
    total = float(np.var(values))
    if total < 1e-12:
        return 0.0
    means = np.bincount(candidate.codes, values) / sizes
    within = max(float(values @ values - sizes @ means**2), 0) / (len(values) - len(sizes))
    if within < (1 - _CONSTANT) * 1e-3 * total:
        return 1.0
    noise = within * (1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:])
    bends = np.diff(means, 2) ** 2
    # Medians, because one step between two clusters is no sign of entities.
    if np.median(bends / noise) / _MEDIAN_OF_SQUARE < 1 + _SIGNIFICANT * 3 / np.sqrt(len(bends)):
        return 0.0
    between = (np.median(bends) / _MEDIAN_OF_SQUARE - np.median(noise)) / 6
    return float(np.clip(between / total, 0, 0.99))


CHECK = Check(NAME, _run, applies=_has_candidates)
