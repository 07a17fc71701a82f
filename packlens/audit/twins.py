"""Products that a search must confuse: they have the same barcode, the same photo, or packs that look the same."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from packlens.audit.findings import Finding
from packlens.audit.inventory import Inventory, Item, Picture
from packlens.audit.label import is_word
from packlens.indexer.store import products
from packlens.search.evaluation.copies import Originals, has_same_shape, mismatch

_SAME_PHOTO_BELOW = 0.27  # Packshots that differ only in a handwritten batch number give 0.32.
# Chosen on a shop of 498 spirits. Colours are of 255, by patch; a tilt moves a few patches far, but not their mean.
_SAME_COLOURS, _SAME_MEAN_COLOUR = 30, 12
_NEAR_FROM, _ALIKE_FROM, _VERY_ALIKE_FROM = 0.55, 0.7, 0.85
_BATCH = "batch"


def duplicate_barcodes(inventory: Inventory) -> Iterator[Finding]:
    """Variants count too: each has a barcode of its own."""
    by_code = defaultdict(list)
    for item in inventory.items:
        for code in set(products.codes(item.barcode)):
            by_code[code].append(item)
    for items in dict.fromkeys(tuple(items) for items in by_code.values() if len(items) > 1):
        detail = f"The barcode {items[0].barcode} is on {len(items)} products."
        yield Finding.of("duplicate-barcode", {item.id: item.image for item in items}, detail)


def shared_photos(pictures: Collection[Picture], originals: Originals) -> Iterator[Finding]:
    def is_copy(ours: Picture, theirs: Picture, cosine: float) -> bool:
        if ours.owners == theirs.owners or not has_same_shape(ours.size, theirs.size):
            return False
        if np.median(_colour_differences(ours, theirs)) > _SAME_COLOURS:
            return False
        return mismatch(originals.thumbnail(ours.hash), originals.thumbnail(theirs.hash)) < _SAME_PHOTO_BELOW

    for group in _groups(pictures, is_copy):
        yield from _about("shared-photo", group, "{} products have the same photo.")


def look_alikes(pictures: Collection[Picture], shared: Iterable[Finding]) -> Iterator[Finding]:
    """A `shared` photo is not reported again."""
    copies = {digest: number for number, finding in enumerate(shared) for digest in finding.images}

    def is_twin(ours: Picture, theirs: Picture, cosine: float) -> bool:
        if cosine < _NEAR_FROM or copies.get(ours.hash, -1) == copies.get(theirs.hash):
            return False
        one, other = ours.owners[0], theirs.owners[0]
        if one.family == other.family or _has_own_words(one, other) or _has_own_words(other, one):
            return False
        if cosine >= _ALIKE_FROM and _differ_in_codes_only(one, other):
            return True
        if _has_own_headline(one, other) and _has_own_headline(other, one):
            return False
        apart = _colour_differences(ours, theirs)
        return apart.max() <= _SAME_COLOURS or (cosine >= _VERY_ALIKE_FROM and apart.mean() <= _SAME_MEAN_COLOUR)

    for group in _groups(pictures, is_twin):
        if len(group) > 1:
            yield from _about("indistinguishable", group, "{} packs look the same, and no print tells them apart.")


def _groups(pictures: Collection[Picture], joins: Callable[[Picture, Picture, float], bool]) -> list[list[Picture]]:
    """The pictures that chains of neighbours join, in their own order."""
    joined = DisjointSet(pictures)
    for ours in pictures:
        for theirs, cosine in ours.near:
            if not joined.connected(ours, theirs) and joins(ours, theirs, cosine):
                joined.merge(ours, theirs)
    groups = defaultdict(list)
    for picture in pictures:
        groups[joined[picture]].append(picture)
    return list(groups.values())


def _about(kind: str, group: list[Picture], detail: str) -> Iterator[Finding]:
    """Nothing where the owners are variants of one product."""
    if len({item.family for picture in group for item in picture.owners}) > 1:
        images = {item.id: picture.hash for picture in group for item in picture.owners}
        yield Finding.of(kind, images, detail.format(len(images)))


def _colour_differences(ours: Picture, theirs: Picture) -> np.ndarray:
    """By patch, once both are equally bright. Those at the sides hold more backdrop than product."""
    first, second = (each.appearance.colours[:, 1:-1].astype(float) for each in (ours, theirs) if each.appearance)
    return np.abs(first - second * first.mean() / max(1, second.mean())).max(2)


def _has_own_words(ours: Item, theirs: Item) -> bool:
    """Whether a label shows a term that only its title has. A batch code in small print helps no shopper."""
    own = (term for term in ours.name if term not in theirs.name and ours.label.shows(term))
    legible = (term for term in own if term in ours.label.headline or is_word(term) or len(term) == 2)
    return any(term != _BATCH and not theirs.label.shows(term) for term in legible)


def _has_own_headline(ours: Item, theirs: Item) -> bool:
    return any(not theirs.label.shows(term) for term in ours.label.headline if len(term.encode()) > 1)


def _differ_in_codes_only(one: Item, other: Item) -> bool:
    """As batches and sizes do. A title that is not on the label, such as a file's name, says nothing."""
    ours, theirs = (set(filter(is_word, item.name)) - {_BATCH} for item in (one, other))
    return ours == theirs and any(map(one.label.shows, ours))
