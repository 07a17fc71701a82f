"""Judges a query: a photo, words, both, or a product."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from packlens.barcodes import gtin
from packlens.encoder.extractor import Extractor
from packlens.indexer import products
from packlens.indexer.products import StoredProduct
from packlens.search import looking, rerank
from packlens.search.listing import Judgement
from packlens.search.looking import Look
from packlens.search.rerank import Overlayer, Shortlist
from packlens.search.results import Choice, SearchResult
from packlens.search.typed import TypedQuery, Vocabulary
from packlens.search.verdict import MAX_CHOICES
from packlens.search.view import Candidate, View
from packlens.search.words import telling_words

_CATEGORY_SURE = 0.9  # Share of the shortlist's chances that one category holds.
_CATEGORY_LIKENESS = 0.76  # Below this, photos of other kinds of goods begin.
_BY_TYPED_WORDS = 24  # Products that typed words add to a photo's shortlist.
_BY_MEANING = 50


class Engine:
    """Holds what searches under one model share. Any number of threads may use it."""

    def __init__(self) -> None:
        self._vocabulary, self._overlayer = Vocabulary(), Overlayer()

    def judge_photo(self, view: View, extractor: Extractor, first: Look, text: str = "") -> Judgement:
        typed = TypedQuery(text, extractor.backbone) if text else None
        scans = view.has_barcodes()
        best: Shortlist | None = None
        for look in looking.ever_closer(extractor, view.describer, first):
            if scans and (settled := _by_barcode(view, looking.barcodes(look.photo), look.descriptor)):
                return _seen_in(look, settled)
            also = typed.products(view, self._vocabulary, look.descriptor)[:_BY_TYPED_WORDS] if typed else ()
            listed = rerank.shortlist(view, look, extractor.backbone.fingerprint, typed, also)
            if listed is None:
                break
            if listed.weighing.in_doubt:
                listed = rerank.with_overlays(view, listed, self._overlayer)
            best = listed if best is None else max(best, listed, key=_merit)
            if best.weighing.verdict == "match" and not best.look.reading.turns:
                break
        if best is None:
            return _seen_in(first, Judgement(SearchResult("none", 0.0)))
        return _seen_in(best.look, _from_shortlist(view, best))

    def judge_words(self, view: View, extractor: Extractor, text: str, count: int) -> Judgement:
        nowhere = np.zeros(view.lookup.refresh(view.connection).width, np.float32)
        if settled := _by_barcode(view, [gtin(text)], nowhere):
            return dataclasses.replace(settled, vector=view.descriptor_of(settled.scored[0].product))
        typed = TypedQuery(text, extractor.backbone)
        vector = None if typed.meaning is None else view.describer.of_text(typed.meaning, len(nowhere))
        found = typed.products(view, self._vocabulary, nowhere if vector is None else vector, count)
        found += [] if vector is None else view.nearest(vector, max(count, _BY_MEANING))
        candidates = list({candidate.product: candidate for candidate in found}.values())
        scored = _rescored(candidates, typed.scores(view, candidates).clip(max=1))
        category = next((entry.product.category for entry in _stored(view, scored[:1])), "")
        return Judgement(SearchResult(category=category or None), scored)

    def judge_product(self, view: View, product_id: str) -> Judgement:
        stored = products.by_id(view.connection, product_id)
        answer = SearchResult(category=stored.product.category or None)
        return Judgement(answer, vector=view.descriptor_of(stored.key), without=stored.key)


def _seen_in(look: Look, judgement: Judgement) -> Judgement:
    answer = dataclasses.replace(judgement.answer, words=look.words, size=look.photo.size)
    return dataclasses.replace(judgement, answer=answer)


def _merit(listed: Shortlist) -> float:
    """How good a look is: how sure it makes the answer and, between equals, how much it reads."""
    return listed.weighing.confidence + listed.weighing.present + 0.05 * float(listed.evidence["found"].max())


def _rescored(candidates: Sequence[Candidate], scores: np.ndarray) -> list[Candidate]:
    scored = (dataclasses.replace(c, cosine=float(score)) for c, score in zip(candidates, scores, strict=True))
    return sorted(scored, key=lambda candidate: -candidate.cosine)


def _stored(view: View, candidates: Sequence[Candidate]) -> list[StoredProduct]:
    by_key = products.by_keys(view.connection, [candidate.product for candidate in candidates])
    return [by_key[candidate.product] for candidate in candidates]


def _choices(view: View, stored: Sequence[StoredProduct]) -> tuple[Choice, ...]:
    names = [f"{entry.product.brand} {entry.product.title}" for entry in stored]
    words = telling_words(names, view.profiles([entry.key for entry in stored]))
    return tuple(Choice(entry.product.id, told) for entry, told in zip(stored, words, strict=True))


def _by_barcode(view: View, codes: Sequence[str], vector: np.ndarray) -> Judgement | None:
    """The products with the first code that the catalog knows. Where several share it, the shopper chooses."""
    for code in filter(None, codes):
        if found := view.among(vector, products.with_gtin(view.connection, [code])):
            stored = _stored(view, found[:MAX_CHOICES])
            answer = SearchResult(
                verdict="match" if len(found) == 1 else "choose",
                confidence=1 / len(found),
                category=stored[0].product.category or None,
                category_sure=all(entry.product.category == stored[0].product.category != "" for entry in stored),
                choices=_choices(view, stored) if len(found) > 1 else (),
                barcode=code,
            )
            return Judgement(answer, _rescored(found, np.ones(len(found))), vector)
    return None


def _from_shortlist(view: View, listed: Shortlist) -> Judgement:
    weighing, best = listed.weighing, int(listed.weighing.odds.argmax())
    stored = _stored(view, listed.candidates)
    votes: Counter[str] = Counter()
    for entry, chance in zip(stored, weighing.chances, strict=True):
        votes[entry.product.category] += chance
    category, share = votes.most_common(1)[0]
    familiar = weighing.verdict != "none" or listed.evidence["likeness"][best] >= _CATEGORY_LIKENESS
    contenders = [stored[place] for place in weighing.contenders()]
    answer = SearchResult(
        verdict=weighing.verdict,
        confidence=round(weighing.confidence, 4),
        category=category or None,
        category_sure=bool(category and (weighing.verdict == "match" or (familiar and share >= _CATEGORY_SURE))),
        choices=_choices(view, contenders) if weighing.verdict == "choose" else (),
    )
    order = np.argsort(-weighing.odds, kind="stable")
    # A product that the evidence puts ahead of a nearer one takes that one's cosine, so that scores fall in order.
    scores = np.maximum.accumulate(listed.evidence["cosine"][order][::-1])[::-1]
    return Judgement(answer, _rescored([listed.candidates[place] for place in order], scores), listed.look.descriptor)
