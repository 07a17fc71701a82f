"""Turns a judgement into result pages of any length."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.indexer.store import products
from packlens.indexer.store.products import StoredProduct, folded
from packlens.search.answer import Choice, Hit, SearchResult
from packlens.search.evidence.words import telling_words
from packlens.search.snapshot import Snapshot

_PRODUCT_FIELDS = [field.name for field in dataclasses.fields(Hit) if field.name not in ("image", "score")]


@dataclass(frozen=True)
class Ranked:
    """The keys of a product and of the photo to show for it, and the score that orders it."""

    product: int
    photo: int
    score: float


@dataclass(frozen=True, eq=False)
class Judgement:
    """The slow part of a search. `answer` lacks only its lists.

    `ranked` are the candidates that were weighed. If there is a `vector`, all other products but `without` follow,
    scored by their cosine to it.
    """

    answer: SearchResult
    ranked: Sequence[Ranked] = ()
    vector: np.ndarray | None = None
    without: int | None = None


def page(snapshot: Snapshot, judgement: Judgement, top: int) -> SearchResult:
    hits = _hits(snapshot, judgement, top)
    category, allowed = folded(judgement.answer.category or ""), folded(snapshot.filters.category)
    same = []
    if category and allowed in ("", category):
        same = [hit for hit in hits[:top] if folded(hit.category) == category]
        if len(same) < top <= len(hits):
            within = dataclasses.replace(snapshot, filters=dataclasses.replace(snapshot.filters, category=category))
            same = [hit for hit in _hits(within, judgement, top) if folded(hit.category) == category]
    return dataclasses.replace(judgement.answer, results=tuple(hits[:top]), same_category=tuple(same[:top]))


def choices(snapshot: Snapshot, stored: Sequence[StoredProduct]) -> tuple[Choice, ...]:
    names = [f"{entry.product.brand} {entry.product.title}" for entry in stored]
    words = telling_words(names, snapshot.profiles([entry.key for entry in stored]))
    return tuple(Choice(entry.product.id, told) for entry, told in zip(stored, words, strict=True))


def _hits(snapshot: Snapshot, judgement: Judgement, top: int) -> list[Hit]:
    """The weighed candidates and the nearest others that pass the filters, best first."""
    best = {each.product: each for each in judgement.ranked}
    for other in () if judgement.vector is None else snapshot.nearest(judgement.vector, top + 1):
        if other.product not in best and other.product != judgement.without:
            best[other.product] = Ranked(other.product, other.photo, other.cosine)
    stored = products.by_keys(snapshot.connection, best)
    shown = snapshot.photos(each.photo for each in best.values())
    return [
        Hit(
            **{name: getattr(stored[each.product].product, name) for name in _PRODUCT_FIELDS},
            image=shown[each.photo].hash,
            score=round(min(1.0, each.score), 4),
        )
        for each in sorted(best.values(), key=lambda each: -each.score)
        if each.photo in shown
    ]
