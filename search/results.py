"""Turns a judgement into result pages of any length."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from packlens.indexer.store import gallery, products
from packlens.indexer.store.gallery import StoredPhoto
from packlens.indexer.store.products import StoredProduct, within
from packlens.records import Product
from packlens.search.answer import Choice, Explanation, Hit, SearchResult, Variant
from packlens.search.evidence.spelling import telling_words
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Snapshot
from packlens.search.text.matches import Matches

_ALTERNATIVES = 4


@dataclass(frozen=True)
class Ranked:
    """The keys of a product and of the photo to show for it, and the score that orders it."""

    product: int
    photo: int
    score: float


@dataclass(frozen=True, eq=False)
class Judgement:
    """The slow part of a search. `answer` lacks only its lists.

    `ranked` are the candidates that were weighed. If there is a `vector`, all other products but `without` and its
    variants follow, scored by their cosine to it. `explanations` are by product key, where they were asked for.
    """

    answer: SearchResult
    ranked: Sequence[Ranked] = ()
    vector: np.ndarray | None = None
    without: int | None = None
    explanations: Mapping[int, Explanation] | None = None

    def seen_in(self, look: Look) -> "Judgement":
        return dataclasses.replace(
            self, answer=dataclasses.replace(self.answer, words=look.words, size=look.photo.size)
        )

    @property
    def exact(self) -> bool:
        """Whether a barcode or typed words chose among variants, and not a photo that they may share."""
        return bool(self.answer.barcode) or (self.answer.size is None and self.without is None)


def page(snapshot: Snapshot, judgement: Judgement, top: int) -> SearchResult:
    found, category, wanted = hits(snapshot, judgement, top), judgement.answer.category, snapshot.filters.category
    same = []
    if category and (not wanted or within(category, wanted)):
        same = [hit for hit in found if within(hit.category, [category])]
        if len(same) < top <= len(found):
            same = hits(_narrowed(snapshot, category=category), judgement, top)
    others = _alternatives(snapshot, found[0].id) if found and found[0].in_stock is False else []
    facets = judgement.answer.facets
    if not facets:
        shown = products.by_ids(snapshot.connection, [hit.id for hit in found]).values()
        facets = Matches(snapshot, np.array([each.key for each in shown], int)).facets()
    return dataclasses.replace(
        judgement.answer, results=tuple(found), same_category=tuple(same), alternatives=tuple(others), facets=facets
    )


def choices(stored: Sequence[StoredProduct]) -> tuple[Choice, ...]:
    words = telling_words([entry.product.name for entry in stored])
    return tuple(Choice(entry.product.id, told) for entry, told in zip(stored, words, strict=True))


def hits(snapshot: Snapshot, judgement: Judgement, top: int) -> list[Hit]:
    """The best of the weighed candidates and the nearest others that pass the filters, a family's variants as one."""
    connection, ranked = snapshot.connection, list(judgement.ranked)
    passing = snapshot.model.index.passing(connection, np.array([r.photo for r in ranked], int), snapshot.filters)
    best = {each.product: each for each, passes in zip(ranked, passing, strict=True) if passes}
    for other in () if judgement.vector is None else snapshot.nearest(judgement.vector, top + 1):
        best.setdefault(other.product, Ranked(other.product, other.photo, min(1.0, other.cosine)))
    stored = products.by_keys(connection, {*best, judgement.without or 0})
    leaders: dict[int, Ranked] = {}
    for each in sorted(best.values(), key=lambda each: -each.score):
        if each.product in stored:  # The index may be newer than the snapshot.
            leaders.setdefault(stored[each.product].family, each)
    if judgement.without in stored:
        leaders.pop(stored[judgement.without].family, None)
    shown = [(each, stored[each.product]) for each in list(leaders.values())[:top]]
    families = products.variants(connection, (entry for _, entry in shown))
    forms = [families.get(entry.family, [entry]) for _, entry in shown]
    photos = gallery.photos_of(connection, (form.key for family in forms for form in family))
    found, explained = [], judgement.explanations
    for (each, entry), family in zip(shown, forms, strict=True):
        if not judgement.exact:
            entry = _stocked_twin(snapshot, entry, each.photo, family, photos)
        variants = (Variant(**_offered(form.product, photos[form.key])) for form in family if form.key != entry.key)
        found.append(
            Hit(
                **_offered(entry.product, photos[entry.key], each.photo),
                brand=entry.product.brand,
                category=entry.product.category,
                score=round(min(1.0, each.score), 4),
                variants=tuple(variants),
                evidence=None if explained is None else explained.get(each.product, Explanation()),
            )
        )
    return found


def _offered(product: Product, photos: Sequence[StoredPhoto], nearest: int = 0) -> dict[str, Any]:
    public = {photo.key: photo.hash for photo in photos if photo.public}
    price, regular_price = product.prices()
    image = public.get(nearest) or next(iter(public.values()), "")
    copied = {name: getattr(product, name) for name in ("id", "title", "currency", "in_stock", "url")}
    return copied | {"price": price, "regular_price": regular_price, "image": image}


def _stocked_twin(
    snapshot: Snapshot,
    entry: StoredProduct,
    photo: int,
    family: Sequence[StoredProduct],
    photos: Mapping[int, Sequence[StoredPhoto]],
) -> StoredProduct:
    """A photo that variants share names none of them, so one that can be bought stands for them all."""
    if entry.product.in_stock is not False:
        return entry
    seen = {each.hash for each in photos[entry.key] if each.key == photo}
    stocked = [form for form in family if form.product.in_stock is not False]
    twins = [(form, each.key) for form in stocked for each in photos[form.key] if each.hash in seen]
    keys = np.array([key for _, key in twins], int)
    passing = np.flatnonzero(snapshot.model.index.passing(snapshot.connection, keys, snapshot.filters))
    return twins[passing[0]][0] if len(passing) else entry


def _alternatives(snapshot: Snapshot, product_id: str) -> list[Hit]:
    """The products most like one that are not sold out: of its category, if that has any."""
    stored = products.by_id(snapshot.connection, product_id)
    like = Judgement(SearchResult(), vector=snapshot.descriptor_of(stored.key), without=stored.key)
    stocked = _narrowed(snapshot, in_stock=True)
    kindred = hits(
        _narrowed(stocked, category=stored.product.category or stocked.filters.category), like, _ALTERNATIVES
    )
    return kindred or hits(stocked, like, _ALTERNATIVES)


def _narrowed(snapshot: Snapshot, **filters: Any) -> Snapshot:
    return dataclasses.replace(snapshot, filters=dataclasses.replace(snapshot.filters, **filters))
