"""Rows that share an image, by its content or its perceptual hash, in any columns of images."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.leakage import pictures
from geinfer.leakage.features import Feature
from geinfer.leakage.pictures import HASH_SIDE, decoded, signature
from geinfer.leakage.table import Pairs, RowTable, joined

# Of a hash's 256 bits, copies differ in a tenth. Compression flips more in a smooth image,
# which is then a copy if its thumbnail is within a few greys, and no other is nearly as close.
_CLOSE, _FARTHEST = 26, 102
_GREYS, _CLEAR = 3.0, 0.4
_LOWEST = np.arange(HASH_SIDE**2).reshape(HASH_SIDE, -1)[:10, :10].ravel()
# A blank or striped image has few frequencies, so that its hash says little.
_FEWEST_SET = HASH_SIDE**2 // 2 - 4
_LOW = 2**32 - 1
_ROUNDS = 64
_NEIGHBOURS = (-2, -1, 0, 1)
_MANY_ROWS = 10
_PLANTED = 50


@dataclass(frozen=True)
class ImageMatches:
    """Rows with a partner, by the way in which their images differ."""

    by_kind: dict[str, Pairs]
    n_unread: int
    """The images that are missing or damaged."""


def image_columns(features: Iterable[Feature]) -> list[Feature]:
    """The features that hold images."""
    return [feature for feature in features if feature.pictures]


def image_matches(table: RowTable) -> ImageMatches:
    """Seek the images of the table's queries among those of its references."""
    sources: dict[str, Any] = {}
    parts, n_unread = [], 0
    for feature in image_columns(table.features):
        assert feature.pictures is not None
        rows, codes = feature.coded(np.arange(table.n))
        digests = np.array(feature.levels.to_pylist(), dtype=object)
        uses = np.bincount(feature.coded(table.distinct)[1], minlength=len(digests))
        # A placeholder stands in far more rows than is usual, while the rest of them differs.
        kept = uses[codes] <= _MANY_ROWS * np.median(uses)
        parts.append((rows[kept], digests[codes[kept]]))
        n_unread += feature.pictures.n_unread
        if pictures.can_see():
            seen, signatures = feature.pictures.signatures(digests.tolist())
            sources |= dict(zip(digests[seen], signatures, strict=True))
            n_unread += sum(d in feature.pictures.sources for d in digests) - len(seen)
    rows = np.concatenate([own for own, _ in parts])
    image, digests = pd.factorize(np.concatenate([own for _, own in parts]))
    holder = np.full(len(digests), table.n)
    np.minimum.at(holder, image, rows)
    rows, image = rows[rows >= table.first_query], image[rows >= table.first_query]
    by_kind = {"same_content": Pairs(rows, holder[image])}
    hashed = np.flatnonzero([digest in sources for digest in digests])
    sought, references = np.intersect1d(image, hashed), hashed[holder[hashed] < table.n_references]
    signatures = np.zeros((len(digests), 2, HASH_SIDE**2), np.uint8)
    for at in hashed:
        signatures[at] = sources[digests[at]]
    near = _alike(signatures, sought, references)
    links = pd.DataFrame({"image": near.rows, "partner": holder[near.partners]})
    links = links.merge(pd.DataFrame({"image": image, "row": rows}))
    by_kind["same_picture"] = Pairs(links["row"].to_numpy(), links["partner"].to_numpy())
    return ImageMatches(
        {
            kind: pairs.take((pairs.partners < table.n_references) & (pairs.partners != pairs.rows))
            for kind, pairs in by_kind.items()
        },
        n_unread,
    )


def _alike(signatures: AnyArray, sought: IntArray, references: IntArray) -> Pairs:
    """Images that show the same, closest first.

    Their hashes are likely to be neighbours when sorted by some random choice of their bits.
    """
    bits, greys = signatures[:, 0], signatures[:, 1].astype(np.int16)
    telling = bits.sum(axis=1) >= _FEWEST_SET
    sought, references = sought[telling[sought]], references[telling[references]]
    packed, rng = np.packbits(bits, axis=1), np.random.default_rng(0)

    def differing(rows: IntArray, partners: IntArray) -> AnyArray:
        return np.asarray(np.bitwise_count(packed[rows] ^ packed[partners]).sum(1, dtype=np.intp))

    close, nearest = np.empty(0, np.int64), sought
    least, second = np.full((2, len(sought)), np.inf)
    for _ in range(_ROUNDS if len(references) else 0):
        chosen = np.packbits(bits[:, rng.permutation(_LOWEST)[:64]], axis=1)
        keys = np.ascontiguousarray(chosen).view(">u8").ravel().astype(np.uint64)
        ordered = references[np.argsort(keys[references], kind="stable")]
        places = np.searchsorted(keys[ordered], keys[sought])
        for step in _NEIGHBOURS:
            partners = ordered[np.clip(places + step, 0, len(ordered) - 1)]
            links = (sought.astype(np.int64) << 32 | partners)[partners != sought]
            close = np.append(close, links[differing(links >> 32, links & _LOW) <= _CLOSE])
            distance = np.abs(greys[sought] - greys[partners]).mean(axis=1, dtype=np.float32)
            distance[(partners == sought) | (partners == nearest)] = np.inf
            second = np.minimum(second, np.maximum(least, distance))
            nearest = np.where(distance < least, partners, nearest)
            least = np.minimum(least, distance)
        close = pd.unique(close)
    clear = (least <= np.minimum(_GREYS, _CLEAR * second)) & (
        differing(sought, nearest) <= _FARTHEST
    )
    found = joined([Pairs(close >> 32, close & _LOW), Pairs(sought, nearest).take(clear)])
    return found.take(np.argsort(differing(found.rows, found.partners), kind="stable"))


def image_power(table: RowTable) -> dict[str, float]:
    """The share of the references' images that are found again, as they are and altered."""
    feature = max(
        image_columns(table.features), key=lambda f: len(f.coded(np.arange(table.n_references))[0])
    )
    assert feature.pictures is not None
    codes = np.unique(feature.coded(np.arange(table.n_references))[1])
    digests = feature.levels.take(codes).to_pylist()
    if not digests:
        return {}
    exact = {"exact image copies": float(np.mean([d in feature.pictures.sources for d in digests]))}
    seen, signatures = (
        feature.pictures.signatures(digests) if pictures.can_see() else (codes[:0], codes)
    )
    if not len(seen):
        return exact | {"resized images": 0.0}
    planted = []
    for at in np.random.default_rng(table.seed).permutation(seen)[:_PLANTED]:
        image, saved = decoded(feature.pictures.sources[digests[at]]), io.BytesIO()
        image.resize([max(side // 2, 1) for side in image.size]).save(saved, "JPEG")
        planted.append(signature(decoded(saved.getvalue())))
    everything = np.arange(len(signatures) + len(planted))
    found = _alike(
        np.vstack([signatures, planted]),
        everything[len(signatures) :],
        everything[: len(signatures)],
    )
    return exact | {"resized images": len(np.unique(found.rows)) / len(planted)}
