"""What a summary was computed from, in enough detail to compute it again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from geinfer.records.frozen import Frozen


@dataclass(frozen=True, kw_only=True)
class Input(Frozen):
    """One file, frame or array."""

    name: str
    """The argument that it was, such as ``labels`` or ``y_true``; ``train:NAME`` in a mapping."""
    sha256: str
    """Of a file's bytes, as ``sha256sum`` gives it; else of the values in the frame or array."""
    path: str | None = None
    """The file's relative path; None for data that was in memory."""
    location: str | None = None
    """The file's absolute path, which only summaries made in format 1 hold."""
    trail: str | None = None
    """A short checksum of each name in the file's absolute path, by which `verify` finds it."""

    def _inconsistencies(self) -> Iterator[str]:
        if not re.fullmatch("[0-9a-f]{64}", self.sha256):
            yield f"the digest of {self.name} is not a SHA-256"


@dataclass(frozen=True, kw_only=True)
class Provenance(Frozen):
    """The inputs, options, seed and library versions behind a summary."""

    inputs: tuple[Input, ...]
    options: Mapping[str, Any]
    """The other arguments of `summarize`, as JSON values."""
    read_options: Mapping[str, Any]
    """The options with which the files were read."""
    unsaved: tuple[str, ...]
    """The arguments that JSON can't hold, such as a function; they rule out recomputing."""
    seed: int
    versions: Mapping[str, str]
    made_in_format: int = 1
    """The format of the release that computed the summary, whichever has saved it since."""
