"""Each fit's predictions on disk, so that an interrupted run resumes."""

import hashlib
import os
import sys
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from geinfer.arrays import AnyArray
from geinfer.data.observations import Need
from geinfer.errors import InputError
from geinfer.io.writing import atomic_path
from geinfer.learners.dataset import Dataset
from geinfer.learners.fingerprint import fingerprint
from geinfer.learners.learners import Learner
from geinfer.learners.plans import Split

_LAYOUT_VERSION = 2


class FitCache:
    """A folder for one learner on one data set, with a file for each split. Nothing is pickled."""

    def __init__(
        self, root: str | os.PathLike[str], learner: Learner, data: Dataset, need: Need
    ) -> None:
        if not isinstance(root, str | os.PathLike):
            raise InputError(f"cache must be the path of a folder; got {root!r}.")
        versions = (_LAYOUT_VERSION, sys.version_info[:2])
        try:
            key = fingerprint(
                versions,
                learner.template,
                learner.settings,
                data.X,
                data.y,
                vars(data.labels),
                need,
            )
        except Exception as error:
            raise InputError(
                "cache= must be able to tell when the data changes, and X holds something that "
                f"can't be read ({type(error).__name__}: {error}). Leave out cache=."
            ) from error
        self._folder = Path(root).expanduser() / key
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Can't use {root} as the cache: {error.strerror}.") from error

    def get(self, split: Split, seed: int) -> AnyArray | None:
        """The saved predictions, or None if they are absent or damaged."""
        try:
            with self._file(split, seed).open("rb") as file:
                answer: AnyArray = np.load(file, allow_pickle=False)["predictions"]
        except (OSError, ValueError, EOFError, LookupError, BadZipFile):
            return None
        return answer

    def put(self, split: Split, seed: int, answer: AnyArray) -> None:
        """Save the predictions, in an archive because that has a checksum."""
        with atomic_path(self._file(split, seed)) as path, path.open("wb") as file:
            np.savez(file, predictions=answer)

    def _file(self, split: Split, seed: int) -> Path:
        digest = hashlib.sha256(f"{seed} {len(split.test)} {split.train is None}".encode())
        for rows in split:
            digest.update(b"" if rows is None else rows.astype("<i8").tobytes())
        return self._folder / f"{digest.hexdigest()[:32]}.npz"
