"""Dividing one data set so that the audit finds no leak between the parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data import keys
from geinfer.data.binding import bind_set
from geinfer.data.keys import encode_times
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.leakage.checks import entities, windows
from geinfer.leakage.datasets import TEST, Dataset, encoded_features, require_columns
from geinfer.leakage.options import AuditOptions, Embargo
from geinfer.leakage.search.rows import copy_pairs
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import Pairs, RowTable, components, first_with_same, joined
from geinfer.leakage.times import embargo_gap
from geinfer.options import check_count
from geinfer.wording import counted

_REDRAWS = 3
_DRAWS = 200
_DRAWN_ROWS = 2_000_000


@dataclass(frozen=True)
class Division:
    """The 0-based positions of each part's rows, ascending."""

    train: IntArray
    test: IntArray
    n_embargoed: int = 0
    n_seen_before: int = 0
    """Later rows left out of a split by time, as their group or a copy is in training."""
    suspicions: tuple[str, ...] = ()
    """Ties between the parts that only the caller can undo, by naming a group or a time."""

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the caller must be told."""
        left_out = (
            f"The split leaves out {counted(self.n_seen_before, 'later row')} whose group or copy "
            "is in the training period. Such rows would leak in either set."
        )
        return (left_out,) * bool(self.n_seen_before) + self.suspicions


def divide(
    frame: pd.DataFrame,
    test_size: float,
    roles: dict[str, Any],
    options: AuditOptions,
    *,
    seed: int,
) -> Division:
    """`split`, as positions."""
    check_count("seed", seed)
    # Of a split's roles, only these two are found without being named.
    given = {role: v for role, v in roles.items() if v is not None or role in ("id", "y_true")}
    bound = bind_set(frame, "data", given)
    data = Dataset("data", frame, bound.values, bound.taken)
    require_columns([data], options)
    n, embargo = len(data), options.embargo
    n_test = _test_rows(test_size, n)
    if "time" in data.roles and "strata" in data.roles:
        raise InputError("A split by time can't be stratified too. Give time or strata.")
    if embargo is not None and "time" not in data.roles:
        raise InputError("An embargo needs a time column. Name it with time= (--time).")
    table = RowTable(encoded_features([data], options)[0], n, n, 0, seed)
    # A split by time must drop the later row of a pair, so a doubt is not enough there.
    links = copies = copy_pairs(table, doubtful="time" not in data.roles)
    if "group" in data.roles:
        links = joined([links, _sharing(_complete_codes(data, "group"))])
    if "time" in data.roles:
        division = _by_time(data, table, components(n, links), n_test, embargo)
    else:
        if "id" in data.roles:
            links = joined([links, _sharing(keys.encode(data.roles["id"]).codes[0])])
        stratified = "strata" in data.roles
        strata = _complete_codes(data, "strata") if stratified else np.zeros(n, np.intp)
        division = _at_random(table, links, strata, n_test)
    return replace(division, suspicions=tuple(_suspicions(data, table, division, copies)))


def _suspicions(data: Dataset, table: RowTable, division: Division, copies: Pairs) -> Iterator[str]:
    # Copies would make any column look like an entity, so one of each stands for them all.
    family = components(table.n, copies)
    train, test = (
        np.sort(rows[np.unique(family[rows], return_index=True)[1]])
        for rows in (division.train, division.test)
    )
    order, parts = np.r_[train, test], (data.take("train", train), data.take(TEST, test))
    pair = SetPair(*parts, features=[feature.take(order) for feature in table.features])
    for check in (entities.CHECK, windows.CHECK):
        found = check.run(pair, order[:0])
        finding = found[0] if isinstance(found, tuple) else found
        if finding.status == "suspect":
            yield f"The split may leak. {finding.message} {finding.remedy}"


def _at_random(table: RowTable, links: Pairs, strata: IntArray, n_test: int) -> Division:
    """The audit compares fewer pairs than a search of the whole set, so it may find more."""
    for _ in range(_REDRAWS):
        units = components(table.n, links)
        if not units.any():
            raise InputError(
                "The rows are all one group, or copies of one row, so they can't be split."
            )
        in_test = draw_units(units, strata, n_test, table.seed)
        crossing = _crossing(table, ~in_test, in_test)
        if not len(crossing):
            break
        links = joined([links, crossing])
    while len(crossing):
        in_test &= ~np.isin(units, units[crossing.rows])
        crossing = _crossing(table, ~in_test, in_test)
    return Division(np.flatnonzero(~in_test), np.flatnonzero(in_test))


def _by_time(
    data: Dataset, table: RowTable, units: IntArray, n_test: int, embargo: Embargo | None
) -> Division:
    times = encode_times(data.roles["time"])
    codes = _complete(times.codes[0], "time")
    if len(times.values) < 2:
        raise InputError("Every row has the same time, so they can't be split by it.")
    from_each_time = len(codes) - np.cumsum(np.bincount(codes))[:-1]
    first = int(np.abs(from_each_time - n_test).argmin()) + 1
    later, in_train = codes >= first, codes < first
    if embargo is not None:
        ends = times.values + embargo_gap(times.values[first], embargo)
        in_train = np.asarray(ends < times.values[first])[codes]
        if not in_train.any():
            raise InputError(f"An embargo of {embargo} leaves no training rows. Shorten it.")
    in_test = later & ~np.isin(units, units[in_train])
    while len(crossing := _crossing(table, in_train, in_test, doubtful=False)):
        in_test[crossing.rows] = False
    return Division(
        np.flatnonzero(in_train),
        np.flatnonzero(in_test),
        n_embargoed=int(np.count_nonzero(~in_train & ~later)),
        n_seen_before=int(np.count_nonzero(later & ~in_test)),
    )


def _crossing(
    table: RowTable, in_train: BoolArray, in_test: BoolArray, *, doubtful: bool = True
) -> Pairs:
    """The copies that an audit of this division would find."""
    if not in_test.any():
        raise InputError(
            "Every candidate test row shares a group or a copy with the training rows. "
            "Split by group or by time alone, or remove the copies first."
        )
    order = np.concatenate([np.flatnonzero(in_train), np.flatnonzero(in_test)])
    n_train = int(np.count_nonzero(in_train))
    features = [feature.take(order) for feature in table.features]
    found = copy_pairs(RowTable(features, len(order), n_train, n_train), doubtful=doubtful)
    return Pairs(order[found.rows], order[found.partners])


def _test_rows(test_size: float, n: int) -> int:
    if n < 2:
        raise InputError("A split needs at least 2 rows.")
    if isinstance(test_size, Integral) and not isinstance(test_size, bool) and 0 < test_size < n:
        return int(test_size)
    if isinstance(test_size, Real) and 0 < test_size < 1:
        return min(max(round(float(test_size) * n), 1), n - 1)
    raise InputError(
        f"test_size must be a share between 0 and 1, or from 1 to {n - 1:,} rows; "
        f"got {test_size!r}."
    )


def _complete_codes(data: Dataset, role: str) -> IntArray:
    encoded = keys.encode(data.roles[role], kind="groups" if role == "group" else "strata")
    return _complete(encoded.codes[0], role)


def _complete(codes: IntArray, role: str) -> IntArray:
    if len(missing := np.flatnonzero(codes < 0)):
        raise InputError(
            f"{role} is missing in {counted(len(missing), 'row')}, at positions {listed(missing)}. "
            "Fill it in, or remove those rows."
        )
    return codes


def _sharing(codes: IntArray) -> Pairs:
    pairs = Pairs(np.arange(len(codes)), first_with_same(codes))
    return pairs.take((codes >= 0) & (pairs.rows != pairs.partners))


def draw_units(units: IntArray, strata: IntArray, n_test: int, seed: int) -> BoolArray:
    """Mark about `n_test` rows, in whole units and in proportion to the strata.

    A unit is drawn within the stratum of most of its rows. Where units span strata, the best
    balanced of several draws is kept.
    """
    rng = np.random.default_rng(seed)
    sizes, stratum_sizes = np.bincount(units), np.bincount(strata)
    cells, counts = np.unique(units * len(stratum_sizes) + strata, return_counts=True)
    rising = cells[np.argsort(counts, kind="stable")]
    home = np.empty(len(sizes), dtype=np.intp)
    home[rising // len(stratum_sizes)] = rising % len(stratum_sizes)
    wanted = stratum_sizes * n_test / len(units)
    n_draws = 1 if len(cells) == len(sizes) else int(np.clip(_DRAWN_ROWS // len(units), 1, _DRAWS))

    def imbalance(in_test: BoolArray) -> float:
        drawn = np.bincount(strata[in_test], minlength=len(wanted))
        return float(np.sum((drawn - wanted) ** 2 / wanted))

    return min((_draw(sizes, home, n_test, rng)[units] for _ in range(n_draws)), key=imbalance)


def _draw(sizes: IntArray, home: IntArray, n_test: int, rng: np.random.Generator) -> BoolArray:
    order = rng.permutation(len(sizes))
    # In a random order of strata, so that rounding favours none.
    order = order[np.argsort(rng.permutation(home.max() + 1)[home[order]], kind="stable")]
    chosen = np.zeros(len(sizes), dtype=np.bool_)
    owed, share = 0.0, n_test / sizes.sum()
    for members in np.split(order, np.flatnonzero(np.diff(home[order])) + 1):
        owed += share * sizes[members].sum()
        taken = _filling(members, sizes, round(owed))
        chosen[taken] = True
        owed -= sizes[taken].sum()
    if chosen.all() or not chosen.any():
        smallest = order[sizes[order].argmin()]
        chosen[smallest] = not chosen[smallest]
    return chosen


def _filling(members: IntArray, sizes: IntArray, room: int) -> IntArray:
    """Take units in order, passing over each that would overshoot by more than it fills."""
    taken = [members[:0]]
    while room > 0 and len(members := members[sizes[members] < 2 * room]):
        fitting = max(int(np.searchsorted(np.cumsum(sizes[members]), room, "right")), 1)
        taken.append(members[:fitting])
        room -= int(sizes[taken[-1]].sum())
        members = members[fitting:]
    return np.concatenate(taken)
