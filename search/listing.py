"""Turns a judgement into result pages of any length."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.indexer import products
from packlens.indexer.products import folded
from packlens.search.results import Hit, SearchResult
from packlens.search.view import Candidate, View

_PRODUCT_FIELDS = [field.name for field in dataclasses.fields(Hit) if field.name not in ("image", "score")]


@dataclass(frozen=True, eq=False)
class Judgement:
    """The slow part of a search. `answer` lacks only its lists.

    `scored` are the candidates that were weighed, each with its final score for a cosine. If there is a `vector`,
    all other products but `without` follow by their cosine to it.
    """

    answer: SearchResult
    scored: Sequence[Candidate] = ()
    vector: np.ndarray | None = None
    without: int | None = None


def listing(view: View, judgement: Judgement, top: int) -> SearchResult:
    hits = _hits(view, judgement, top)
    category, allowed = folded(judgement.answer.category or ""), folded(view.filters.category)
    same = []
    if category and allowed in ("", category):
        same = [hit for hit in hits[:top] if folded(hit.category) == category]
        if len(same) < top <= len(hits):
            within = dataclasses.replace(view, filters=dataclasses.replace(view.filters, category=category))
            same = [hit for hit in _hits(within, judgement, top) if folded(hit.category) == category]
    return dataclasses.replace(judgement.answer, results=tuple(hits[:top]), same_category=tuple(same[:top]))


def _hits(view: View, judgement: Judgement, top: int) -> list[Hit]:
    """The weighed candidates and the nearest others that pass the view's filters, best first."""
    best = {candidate.product: candidate for candidate in judgement.scored}
    for other in () if judgement.vector is None else view.nearest(judgement.vector, top + 1):
        if other.product not in best and other.product != judgement.without:
            best[other.product] = other
    stored = products.by_keys(view.connection, best)
    shown = view.photos(candidate.photo for candidate in best.values())
    return [
        Hit(
            **{name: getattr(stored[candidate.product].product, name) for name in _PRODUCT_FIELDS},
            image=shown[candidate.photo].hash,
            score=round(min(1.0, candidate.cosine), 4),
        )
        for candidate in sorted(best.values(), key=lambda candidate: -candidate.cosine)
        if candidate.photo in shown
    ]
