"""Ids that are in both sets: shared rows, repeated entities, or two separate numberings."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from geinfer.arrays import BoolArray, IntArray
from geinfer.data import keys
from geinfer.leakage.checks.base import Check, Found, flagging, of_test, role_absent, skipped
from geinfer.leakage.features import Feature
from geinfer.leakage.search.shared_keys import SharedKeys
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import Pairs, RowTable, first_with_same
from geinfer.records.audit import Finding

NAME = "ids"

Reading: TypeAlias = Literal["same_rows", "same_entities", "unrelated"]

_AGREEING_CELLS = 0.8
_TOLERANCE = 0.05  # In standard deviations.
_NEARLY_ALL = 0.9
_LEVEL = 1e-3
_RANDOM_PAIRS = 20_000
_ENTITY_Z = 5
_EITHER = "either an id names someone with several rows, or each set numbers its own rows"
_REMOVE = "Take these rows out of the training data and refit, or divide it with geinfer.split."


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """How the features of test rows compare with those of training rows under the same id."""

    n_agreeing: int
    reading: Reading


def _agreement(
    n_shared: int, n_agreeing: int, *, chance: float, numbered: bool, related: bool = False
) -> Agreement:
    """Read the agreeing rows against the `chance` that rows with different ids agree."""
    beyond_chance = n_agreeing and bdtrc(n_agreeing - 1, n_shared, chance) < _LEVEL
    nearly_all = n_agreeing >= _NEARLY_ALL * n_shared and (not numbered or chance < 0.5)
    if beyond_chance or nearly_all:
        return Agreement(n_agreeing=n_agreeing, reading="same_rows")
    return Agreement(n_agreeing=n_agreeing, reading="same_entities" if related else "unrelated")


def _finding(counts: SharedKeys, n_test: int, features: Agreement | None) -> Finding:
    """Word the counts and decide the status. `features` is None where the sets share none."""
    numbered = counts.numbered
    evidence = {**counts.evidence(n_test), "numbered_from_0_or_1": numbered}
    if features is not None:
        evidence["n_agreeing"] = features.n_agreeing
    found = partial(Finding, check=NAME, count=counts.n_rows, evidence=evidence)
    if not counts.n_rows:
        return found(status="none_found", message="No id is in both sets.")
    shared = f"{of_test(counts.n_rows, n_test)} have an id that is in the training data"
    if features is None and numbered:
        return found(
            status="inconclusive",
            message=f"{shared}, but both sets count from 0 or 1, so the ids may be only row "
            "numbers. Without features, there is no way to tell.",
            remedy="Supply the features of both sets, or ids that are unique across them.",
        )
    if features is None:
        return found(status="leak", message=f"{shared}.", remedy=_REMOVE)
    if features.reading == "same_rows":
        message = f"{shared}, and {features.n_agreeing:,} of them have the same features too."
        if features.n_agreeing < counts.n_rows:
            message += f" For the others, {_EITHER}."
        return found(status="leak", count=features.n_agreeing, message=message, remedy=_REMOVE)
    message = f"{shared}, but their features differ."
    if numbered and features.reading == "unrelated":
        message += " The rows look unrelated and both sets count from 0 or 1, so the ids are only "
        message += "row numbers."
        return found(status="none_found", count=0, message=message)
    if features.reading == "same_entities":
        message += " Rows with the same id resemble each other, as one person's records would."
    else:
        message += f" So {_EITHER}."
    remedy = "If an id names a person or thing, name it with group= (--group) and split by it."
    return found(status="suspect", message=message, remedy=remedy)


def _run(pair: SetPair, copied: IntArray) -> Found:
    if pair.both("id") is None:
        return role_absent(pair, NAME, "id")
    shared = pair.shared_keys("id")
    if not shared.comparable:
        return skipped(NAME, "The ids of one set are all missing.")
    pairs, features = shared.pairs, None
    if len(pairs) and pair.table.features:
        excerpt = pair.around(pairs)
        features, agreeing = _compare_features(
            excerpt.pair, excerpt.inward(pairs), numbered=shared.numbered
        )
        features = replace(features, n_agreeing=shared.counted(features.n_agreeing))
        pairs = excerpt.outward(agreeing)
    result = _finding(shared, pair.n_test, features)
    return flagging(result, pairs) if result.status == "leak" else result, shared.notes


def _compare_features(pair: SetPair, pairs: Pairs, *, numbered: bool) -> tuple[Agreement, Pairs]:
    encoded = keys.encode(pair.train.roles["id"], pair.test.roles["id"])
    table, ids = pair.table, np.concatenate(encoded.codes).astype(np.int64)
    rows = pairs.rows + table.first_query
    # An id may have several training rows; an equal one is the best partner.
    equal = first_with_same(ids * table.n + table.original)[rows]
    same_id = Pairs(rows, np.where(equal < table.n_references, equal, pairs.partners))
    rng = np.random.default_rng(table.seed)
    strangers = Pairs(
        rng.choice(rows, _RANDOM_PAIRS), rng.integers(table.n_references, size=_RANDOM_PAIRS)
    )
    strangers = strangers.take(ids[strangers.rows] != ids[strangers.partners])
    folded = table.with_features(feature.folded() for feature in table.features)
    agreeing, chance = _agreeing(folded, same_id, strangers)
    result = _agreement(
        len(rows),
        int(np.count_nonzero(agreeing)),
        chance=chance,
        numbered=numbered,
        related=any(_is_related(f, same_id, rng) for f in folded.features),
    )
    return result, pair.across(same_id.take(agreeing))


def _agreeing(table: RowTable, same_id: Pairs, strangers: Pairs) -> tuple[BoolArray, float]:
    """Which pairs agree, and how often strangers do. A few cells may differ, if that is rare."""
    of_same, of_strangers = (
        sum((_are_close(f, pairs) for f in table.features), np.zeros(len(pairs), dtype=np.intp))
        for pairs in (same_id, strangers)
    )
    needed = int(np.ceil(_AGREEING_CELLS * len(table.features)))
    if np.count_nonzero(of_strangers >= needed) > _LEVEL * len(strangers):
        needed = len(table.features)
    chance = np.count_nonzero(of_strangers >= needed) / max(len(strangers), 1)
    return of_same >= needed, max(chance, 1 / _RANDOM_PAIRS / len(table.features) ** 4)


def _are_close(feature: Feature, pairs: Pairs) -> BoolArray:
    close: BoolArray = feature.bits[pairs.rows] == feature.bits[pairs.partners]
    if feature.kind == "number":
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.abs(feature.values[pairs.rows] - feature.values[pairs.partners])
        close |= gaps <= _TOLERANCE * feature.spread
    return close


def _is_related(feature: Feature, same_id: Pairs, rng: np.random.Generator) -> bool:
    """Whether rows under one id are more alike in this column than the same rows shuffled."""
    ours, theirs = feature.values[same_id.rows], feature.values[same_id.partners]
    if feature.kind == "number":
        ours, theirs = np.array([pd.Series(each).rank() for each in (ours, theirs)], np.float64)
    shuffled = rng.permutation(theirs)
    if feature.kind == "number":
        gains = np.sign(np.nan_to_num(np.abs(ours - shuffled) - np.abs(ours - theirs)))
    else:
        gains = (ours == theirs).astype(np.float64) - (ours == shuffled)
    return bool(gains.sum() > _ENTITY_Z * np.sqrt(np.abs(gains).sum()))


CHECK = Check(NAME, _run, "counts", applies=lambda pair: pair.both("id") is not None)
