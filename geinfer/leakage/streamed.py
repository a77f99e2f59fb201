"""The test set beside training text that stays on disk, and is read once."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, ClassVar

import numpy as np

from geinfer.data.frames import Data, header_key
from geinfer.errors import InputError
from geinfer.io.shards import Batch, Shards, gathered, is_streamed
from geinfer.leakage.datasets import (
    TEST,
    Dataset,
    SetRoles,
    dataset_of,
    encoded_features,
    named_training,
    names_in,
    places_in,
)
from geinfer.leakage.features import Feature
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.search.text import text_columns
from geinfer.leakage.set_pair import Compared, Needs, Obstacle, SetPair, ids_of, pairs_in_memory
from geinfer.leakage.table import RowTable
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.records.audit import Finding

_TEXT_ONLY = Obstacle(
    "Only text is compared when the training set is a folder or glob of files.",
    "To run them, load the training set into one frame, and pass that.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedPair(SetPair):
    """`train` is one row that stands in for the `shards`, and has their `stream`."""

    shards: Shards
    no_features: str = _TEXT_ONLY.reason

    shows_own_progress: ClassVar[bool] = True

    @cached_property
    def compared(self) -> Compared:
        return Compared(RowTable([], 1 + len(self.test), 1, 1, self.seed), {})

    @cached_property
    def lone(self) -> list[Feature]:
        features = text_columns(encoded_features([self.test], self.options)[0])
        if not features:
            raise InputError(
                f"The files of {self.train.name} are searched for text, and no column of "
                f"{self.test.title} reads as prose. Name one with text= (--text), or give the "
                "training set as one table. With train=, give the test rows' text as test=."
            )
        return [feature.with_values(np.append(np.nan, feature.values)) for feature in features]

    @cached_property
    def unshared(self) -> list[list[Hashable]]:
        return [[], []]

    def obstacle(self, needs: Needs) -> Obstacle | None:
        # Of the checks of a test set, only that of embeddings reads more than the empty table.
        alone = needs == "test_set" and self.options.embeddings is None
        return None if alone or needs == "contents" else _TEXT_ONLY

    @property
    def n_train(self) -> int | None:
        return sum(n for _, n in self.shards.parts) or None

    def reported(self, finding: Finding) -> Finding:
        files, records = places_in(self.shards.parts, finding.train_rows)
        ids = ids_of(self.test, finding.test_rows)
        finding = replace(finding, test_ids=ids, train_files=files, train_records=records)
        if finding.status != "leak":
            return finding
        return replace(finding, remedy="Remove those texts from the training data, and refit.")


def streams(train: Data | Mapping[str, Data]) -> dict[str, Any]:
    """The training sets that are to be streamed, by name."""
    return {
        name: data
        for name, data in named_training(train).items()
        if isinstance(data, str | PurePath) and is_streamed(data)
    }


@contextmanager
def pairs_with_streams(
    train: Data | Mapping[str, Data],
    test: Data | Dataset,
    roles: SetRoles,
    audit_options: AuditOptions,
    options: Options,
) -> Iterator[Sequence[SetPair]]:
    """The `OpenPairs` of training sets among which some are streamed."""
    held_out = test if isinstance(test, Dataset) else dataset_of(test, TEST, roles)
    streamed, pairs = streams(train), list[SetPair]()
    for name, data in named_training(train).items():
        if name not in streamed:
            with pairs_in_memory({name: data}, held_out, roles, audit_options, options) as loaded:
                pairs += loaded
            continue
        shards, row = Shards.at(streamed[name]), held_out.take(name, np.arange(1))
        stand_in = Dataset(
            name,
            row.frame.reset_index(drop=True),
            # Checks of groups and times can't run, and the audit must not pass without them.
            {role: values for role, values in row.roles.items() if role not in ("id", "y_true")},
            stream=partial(_read, name, shards, audit_options, options.progress),
        )
        stand_in.frame.attrs = {}
        pairs.append(
            StreamedPair(
                stand_in, held_out, audit_options, options.seed, roles.named, shards=shards
            )
        )
    yield pairs


def _read(name: str, shards: Shards, options: AuditOptions, show: bool | None) -> Iterator[Batch]:
    ignored = set(map(header_key, names_in(options.ignore)))
    fields: dict[str, bool] = {}

    def wanted(field: str) -> bool:
        if field not in fields:
            fields[field] = header_key(field) not in ignored
        return fields[field]

    with progress_bar(f"Searching {name}", shards.n_bytes, show) as advance:
        yield from gathered(shards.batches(wanted, advance))
