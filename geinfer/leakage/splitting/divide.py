"""Which rows train and which test."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data import keys
from geinfer.data.roles import is_name
from geinfer.data.sources import Column, Data, as_frame
from geinfer.data.times import encode_times
from geinfer.data.vectors import as_vector, listed
from geinfer.errors import InputError
from geinfer.leakage.caller import warn_caller
from geinfer.leakage.copies import components, copy_pairs
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.embargo import embargo_gap
from geinfer.leakage.options import AuditOptions, Embargo, Names
from geinfer.leakage.pairing import encoded_features, require_columns
from geinfer.leakage.splitting.at_random import draw_units
from geinfer.leakage.table import Pairs, Table, first_with_same, joined
from geinfer.options import check_count
from geinfer.wording import counted

_REDRAWS = 3


@dataclass(frozen=True)
class Division:
    """The 0-based positions of each part's rows, ascending."""

    train: IntArray
    test: IntArray
    n_embargoed: int = 0
    n_seen_before: int = 0
    """Later rows left out of a split by time, as their group or a copy is in training."""

    @property
    def warning(self) -> str:
        """What the caller must be told of `n_seen_before`."""
        return (
            f"The split leaves out {counted(self.n_seen_before, 'later row')} whose group or copy "
            "is in the training period; on either side they would leak."
        )


def split(
    data: Data,
    test_size: float = 0.2,
    *,
    group: Column | None = None,
    strata: Column | None = None,
    time: Column | None = None,
    embargo: Embargo | None = None,
    id: Column | None = None,
    y_true: Column | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Divide a data set into training and test rows, keeping true copies on one side.

    Rows that match only by chance, as in discrete data, are divided like any others. Call it
    again on the training part for a tuning set.

    Args:
        data: A frame or a path.
        test_size: The test set's share of the rows, or their number. Groups, copies and equal
            times stay whole, so the size is as near as they allow.
        group: Rows of one group stay together.
        strata: Each stratum, such as a class, is divided in proportion.
        time: The latest rows are the test set. A later row whose group or copy is in the
            training period is left out, with a warning.
        embargo: Leave out the training rows within this gap of the first test time.
        id: In a random split, rows with one id stay together. Found if it is called ``id``.
        y_true: The label, which is no part of what makes a copy.
        features, ignore, text: The columns that make a copy, as in `audit`.
        seed: The same seed gives the same split.

    Returns:
        ``(train, test)`` as pandas frames, with the rows' order, index and values unchanged.

    Raises:
        InputError: If a group, stratum or time is missing, or one side would be empty.
    """
    frame = as_frame(data, "data")
    roles = {"id": id, "y_true": y_true, "group": group, "strata": strata, "time": time}
    options = AuditOptions(features=features, ignore=ignore, text=text, embargo=embargo)
    division = divide(frame, test_size, roles, options, seed=seed)
    if division.n_seen_before:
        warn_caller(division.warning, UserWarning)
    return frame.take(division.train), frame.take(division.test)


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
    data = _dataset(frame, roles)
    require_columns([data], options)
    n, embargo = len(data), options.embargo
    n_test = _test_rows(test_size, n)
    if "time" in data.roles and "strata" in data.roles:
        raise InputError("A split by time can't be stratified too. Give time or strata.")
    if embargo is not None and "time" not in data.roles:
        raise InputError("An embargo needs a time column. Name it with time= (--time).")
    table = Table(list(encoded_features([data], options, {})), n, n, 0, seed)
    links = copy_pairs(table, doubtful=True)
    if "group" in data.roles:
        links = joined([links, _sharing(_complete_codes(data, "group"))])
    if "time" in data.roles:
        return _by_time(data, table, components(n, links), n_test, embargo)
    if "id" in data.roles:
        links = joined([links, _sharing(keys.encode(data.roles["id"]).codes[0])])
    strata = _complete_codes(data, "strata") if "strata" in data.roles else np.zeros(n, np.intp)
    return _at_random(table, links, strata, n_test)


def _at_random(table: Table, links: Pairs, strata: IntArray, n_test: int) -> Division:
    """The audit compares fewer pairs than a search of the whole set, so it may find more."""
    for _ in range(_REDRAWS):
        units = components(table.n, links)
        if not units.any():
            raise InputError(
                "The rows are all one group, or copies of one row, so they can't be split."
            )
        in_test = draw_units(units, strata, n_test, table.seed)
        straddling = _straddling(table, ~in_test, in_test)
        if not len(straddling):
            break
        links = joined([links, straddling])
    while len(straddling):
        in_test &= ~np.isin(units, units[straddling.rows])
        straddling = _straddling(table, ~in_test, in_test)
    return Division(np.flatnonzero(~in_test), np.flatnonzero(in_test))


def _by_time(
    data: Dataset, table: Table, units: IntArray, n_test: int, embargo: Embargo | None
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
    while len(straddling := _straddling(table, in_train, in_test)):
        in_test[straddling.rows] = False
    return Division(
        np.flatnonzero(in_train),
        np.flatnonzero(in_test),
        n_embargoed=int(np.count_nonzero(~in_train & ~later)),
        n_seen_before=int(np.count_nonzero(later & ~in_test)),
    )


def _straddling(table: Table, in_train: BoolArray, in_test: BoolArray) -> Pairs:
    """The copies that an audit of this division would find."""
    if not in_test.any():
        raise InputError(
            "Every candidate test row shares a group or a copy with the training rows. "
            "Split by group or by time alone, or remove the copies first."
        )
    order = np.concatenate([np.flatnonzero(in_train), np.flatnonzero(in_test)])
    n_train = int(np.count_nonzero(in_train))
    features = [feature.take(order) for feature in table.features]
    found = copy_pairs(Table(features, len(order), n_train, n_train), doubtful=True)
    return Pairs(order[found.rows], order[found.partners])


def _dataset(frame: pd.DataFrame, roles: dict[str, Any]) -> Dataset:
    data = Dataset("data", frame)
    for role, given in roles.items():
        if is_name(given):
            data.assign(role, given, required=True)
        elif given is not None:
            data.roles[role] = as_vector(given, role)
            if len(data.roles[role]) != len(data):
                raise InputError(
                    f"{role} has {len(data.roles[role]):,} values, but {data.title} has "
                    f"{len(data):,} rows."
                )
        elif role in ("id", "y_true"):
            data.assign(role, role, required=False)
    return data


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
