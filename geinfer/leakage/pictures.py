"""Cells that hold images, as bytes, paths or Pillow's objects, and the hashes of what they show."""

import hashlib
import io
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, IntArray
from geinfer.io.shards import IMAGE_SUFFIXES

HASH_SIDE = 16
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")
# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF")
_DECODED_SIDE = 256


def can_see() -> bool:
    """Whether the extra for perceptual hashes is installed."""
    return find_spec("imagehash") is not None


def source_of(cell: object, folder: Path | None) -> Any:
    """The image in a cell, as bytes, an existing file or Pillow's object; else None.

    A relative path is tried from the `folder` of the table, and then from the working folder.
    """
    if isinstance(cell, Mapping) and cell.keys() <= {"bytes", "path"}:
        cell = cell.get("bytes") or cell.get("path")
    if isinstance(cell, bytes):
        boxed = cell[8:12] in (b"WEBP", b"avif") or (cell[:2] == b"BM" and cell[6:10] == bytes(4))
        return cell if boxed or cell.startswith(_SIGNATURES) else None
    if isinstance(cell, str | os.PathLike) and str(cell).lower().endswith(IMAGE_SUFFIXES):
        places = (Path(folder or "", cell), Path(cell))
        return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113
    return cell if type(cell).__module__.startswith("PIL.") else None


def digest_of(source: Any) -> str:
    """A hash of the image's content."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if not isinstance(source, bytes):
        source = str(source.size).encode() + source.tobytes()
    return hashlib.sha256(source).hexdigest()


@dataclass(frozen=True, eq=False)
class Pictures:
    """An image for each digest of a column. Each is decoded once, when it is first needed."""

    sources: Mapping[str, Any]
    n_unread: int = 0
    """The cells that are not empty, and hold no image or name no file."""
    _signatures: dict[str, AnyArray | None] = field(default_factory=dict)

    def signatures(self, digests: Sequence[str]) -> tuple[IntArray, AnyArray]:
        """Which of these images can be decoded, and the `signature` of each."""
        for digest in digests:
            if digest not in self._signatures:
                image = decoded(self.sources.get(digest))
                self._signatures[digest] = None if image is None else signature(image)
        known = [self._signatures[digest] for digest in digests]
        seen = np.flatnonzero([each is not None for each in known])
        return seen, np.array([known[at] for at in seen], np.uint8).reshape(-1, 2, HASH_SIDE**2)


def decoded(source: Any) -> Any:
    """The image upright and in grey, over white where it is transparent; None if it is damaged."""
    from PIL import Image, ImageOps

    if source is None:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if isinstance(source, Path | bytes):
                content = source.read_bytes() if isinstance(source, Path) else source
                Image.init()
                source = Image.open(io.BytesIO(content), formats=[*Image.OPEN.keys() & _FORMATS])
                source.draft("L", (_DECODED_SIDE, _DECODED_SIDE))
            image: Any = ImageOps.exif_transpose(source)
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            if image.mode.startswith(("I", "F")):
                # Converting would clip values of more than 8 bits.
                values = np.asarray(image, np.float32)
                image = Image.fromarray(values * (255 / (values.max() or 1)))
            return image.convert("L")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def signature(image: Any) -> AnyArray:
    """The bits of the image's perceptual hash, and the greys of a thumbnail with as many pixels."""
    import imagehash

    bits = imagehash.phash(image, HASH_SIDE).hash
    return np.array([bits, np.asarray(image.resize(bits.shape))], np.uint8).reshape(2, -1)
