"""Rows that share an image, by its content or its perceptual hash, in any columns of images."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.leakage import pictures
from geinfer.leakage.features import Feature
from geinfer.leakage.pictures import HASH_SIDE, decoded, perceptual_hash
from geinfer.leakage.table import Pairs, RowTable

# Of a hash's 256 bits, copies differ in a tenth; or in a fifth, if nothing else is nearly as close.
_CLOSE, _FARTHEST, _CLEAR = 26, 52, 0.6
# A blank or striped image has few frequencies, so that its hash says little.
_FEWEST_SET = HASH_SIDE**2 // 2 - 4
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
    parts, sources, n_unread = [], {}, 0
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
            seen, bits = feature.pictures.hashes(digests.tolist())
            sources |= dict(zip(digests[seen], bits, strict=True))
            n_unread += sum(d in feature.pictures.sources for d in digests) - len(seen)
    rows = np.concatenate([own for own, _ in parts])
    image, digests = pd.factorize(np.concatenate([own for _, own in parts]))
    holder = np.full(len(digests), table.n)
    np.minimum.at(holder, image, rows)
    rows, image = rows[rows >= table.first_query], image[rows >= table.first_query]
    by_kind = {"same_content": Pairs(rows, holder[image])}
    hashed = np.flatnonzero([digest in sources for digest in digests])
    sought, references = np.intersect1d(image, hashed), hashed[holder[hashed] < table.n_references]
    bits = np.zeros((len(digests), HASH_SIDE**2), np.bool_)
    for at in hashed:
        bits[at] = sources[digests[at]]
    near = _alike(bits, sought, references)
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


def _alike(bits: AnyArray, sought: IntArray, references: IntArray) -> Pairs:
    """Hashes that differ in few bits, closest first.

    Such hashes are likely to be neighbours when sorted by some random choice of their bits.
    """
    telling = bits.sum(axis=1) >= _FEWEST_SET
    sought, references = sought[telling[sought]], references[telling[references]]
    packed, rng = np.packbits(bits, axis=1), np.random.default_rng(0)
    found = [np.empty((0, 3), np.intp)]
    nearest = np.full(len(sought), -1)
    least, second = np.full((2, len(sought)), bits.shape[1] // 2)
    for _ in range(_ROUNDS if len(references) else 0):
        chosen = np.packbits(bits[:, rng.permutation(bits.shape[1])[:64]], axis=1)
        keys = np.ascontiguousarray(chosen).view(">u8").ravel().astype(np.uint64)
        ordered = references[np.argsort(keys[references], kind="stable")]
        places = np.searchsorted(keys[ordered], keys[sought])
        for step in _NEIGHBOURS:
            partners = ordered[np.clip(places + step, 0, len(ordered) - 1)]
            distance = np.bitwise_count(packed[sought] ^ packed[partners]).sum(1, dtype=np.intp)
            other = (partners != sought) & (partners != nearest)
            close = other & (distance <= _CLOSE)
            found.append(np.column_stack([distance[close], sought[close], partners[close]]))
            distance[~other] = bits.shape[1]
            second = np.minimum(second, np.maximum(least, distance))
            nearest = np.where(distance < least, partners, nearest)
            least = np.minimum(least, distance)
        found = [pd.DataFrame(np.concatenate(found)).drop_duplicates().to_numpy()]
    clear = (least > _CLOSE) & (least <= np.minimum(_FARTHEST, _CLEAR * second))
    found.append(np.column_stack([least, sought, nearest])[clear])
    links = np.concatenate(found)
    links = links[np.argsort(links[:, 0], kind="stable")]
    return Pairs(links[:, 1], links[:, 2])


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
    seen, bits = feature.pictures.hashes(digests) if pictures.can_see() else (codes[:0], codes)
    if not len(seen):
        return exact | {"resized images": 0.0}
    planted = []
    for at in np.random.default_rng(table.seed).permutation(seen)[:_PLANTED]:
        image, saved = decoded(feature.pictures.sources[digests[at]]), io.BytesIO()
        image.resize([max(side // 2, 1) for side in image.size]).save(saved, "JPEG")
        planted.append(perceptual_hash(decoded(saved.getvalue())))
    everything = np.arange(len(bits) + len(planted))
    found = _alike(np.vstack([bits, planted]), everything[len(bits) :], everything[: len(bits)])
    return exact | {"resized images": len(np.unique(found.rows)) / len(planted)}
