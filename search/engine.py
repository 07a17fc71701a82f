"""Answers a query: by photo, by words, by both, or by a product."""

import dataclasses
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from packlens.barcodes import gtin
from packlens.encoder.extractor import Extractor
from packlens.indexer import products
from packlens.records import Word
from packlens.search import looking, rerank
from packlens.search.rerank import Overlayer, Shortlist
from packlens.search.results import Choice, Hit, SearchResult, Verdict
from packlens.search.typed import TypedQuery, Vocabulary
from packlens.search.view import Candidate, View
from packlens.search.words import telling_words

_CATEGORY_SURE = 0.9  # Share of the shortlist's chances that one category holds.
_CATEGORY_LIKENESS = 0.76  # Below this, photos of other kinds of goods begin.


@dataclass(frozen=True, eq=False)
class Judgement:
    """The slow part of a search, from which `listing` makes result pages of any length.

    `scored` are the candidates that were weighed, each with its final score for a cosine. All other products
    follow by their cosine to `vector`, less `shift`.
    """

    vector: np.ndarray | None
    scored: list[Candidate]
    answer: SearchResult = field(default_factory=lambda: SearchResult(None, None, None, False, (), ()))
    shift: float = 0.0
    without: int | None = None


class Engine:
    """Holds what searches under one model share. Any number of threads may use it."""

    def __init__(self) -> None:
        self._vocabulary, self._overlayer = Vocabulary(), Overlayer()

    def judge_photo(self, view: View, extractor: Extractor, first: looking.Look, text: str = "") -> Judgement:
        typed = TypedQuery(text, extractor.backbone) if text else None
        scans = view.has_barcodes()

        def consider(look: looking.Look) -> Judgement | Shortlist:
            if scans and (settled := _by_barcode(view, looking.barcodes(look.photo), look.descriptor, look.words)):
                return settled
            also = typed.products(view, self._vocabulary, look.descriptor) if typed else ()
            listed = rerank.shortlist(view, look, extractor.backbone.fingerprint, typed, also)
            if listed is None:
                return Judgement(None, [], _answer("none", 0.0, look.words))
            return rerank.with_overlays(view, listed, self._overlayer) if listed.weighing.in_doubt else listed

        best, looks = consider(first), looking.closer_looks(extractor, view.describer, first)
        while isinstance(best, Shortlist) and (best.weighing.verdict != "match" or best.look.reading.turns):
            if (closer := next(looks, None)) is None:
                break
            other = consider(closer)
            if isinstance(other, Judgement) or _merit(other) > _merit(best):
                best = other
        judgement = _from_shortlist(view, best) if isinstance(best, Shortlist) else best
        return dataclasses.replace(judgement, answer=dataclasses.replace(judgement.answer, size=first.photo.size))

    def judge_words(self, view: View, extractor: Extractor, text: str, count: int) -> Judgement:
        width = view.lookup.refresh(view.connection).width
        if settled := _by_barcode(view, [gtin(text)], np.zeros(width, np.float32), ()):
            return dataclasses.replace(settled, vector=view.descriptor_of(settled.scored[0].product))
        typed = TypedQuery(text, extractor.backbone)
        vector = None if typed.meaning is None else view.describer.of_text(typed.meaning, width)
        found = typed.products(view, self._vocabulary, np.zeros(width, np.float32) if vector is None else vector)
        found += [] if vector is None else view.nearest(vector, max(count, 50))
        candidates = list({candidate.product: candidate for candidate in found}.values())
        scored = _rescored(candidates, typed.scores(view, candidates).clip(max=1))
        return Judgement(None, scored, _answer(None, None, (), _category_of(view, scored[:1])))

    def judge_product(self, view: View, product_id: str) -> Judgement:
        stored = products.by_id(view.connection, product_id)
        answer = _answer(None, None, (), stored.product.category)
        return Judgement(view.descriptor_of(stored.key), [], answer, without=stored.key)


def listing(view: View, judgement: Judgement, top: int) -> SearchResult:
    category = judgement.answer.category
    within = dataclasses.replace(view, filters=dataclasses.replace(view.filters, category=category or ""))
    ranked = [_ranked(part, judgement, top) for part in ((view, within) if category else (view,))]
    everything = {candidate.product: candidate for candidates in ranked for candidate in candidates}
    stored = products.by_keys(view.connection, everything)
    shown = view.photos(candidate.photo for candidate in everything.values())
    hits = {}
    for key, candidate in everything.items():
        if key in stored and candidate.photo in shown:
            fields = {name: getattr(stored[key].product, name) for name in _PRODUCT_FIELDS}
            hits[key] = Hit(**fields, image=shown[candidate.photo].hash, score=round(candidate.cosine, 4))
    pages = [[hits[candidate.product] for candidate in part if candidate.product in hits] for part in ranked]
    same = [hit for hit in pages[-1] if category and products.folded(hit.category) == products.folded(category)]
    return dataclasses.replace(judgement.answer, results=tuple(pages[0][:top]), same_category=tuple(same[:top]))


_PRODUCT_FIELDS = [field.name for field in dataclasses.fields(Hit) if field.name not in ("image", "score")]


def _ranked(view: View, judgement: Judgement, top: int) -> list[Candidate]:
    others = [] if judgement.vector is None else view.nearest(judgement.vector, top + 1)
    best = {c.product: dataclasses.replace(c, cosine=min(1.0, c.cosine - judgement.shift)) for c in others}
    best |= {candidate.product: candidate for candidate in judgement.scored}
    weighed = {candidate.product for candidate in judgement.scored}
    kept = (candidate for key, candidate in best.items() if key != judgement.without)
    return sorted(kept, key=lambda candidate: (-candidate.cosine, candidate.product not in weighed))


def _answer(
    outcome: Verdict | None,
    confidence: float | None,
    words: tuple[Word, ...],
    category: str = "",
    **more: object,
) -> SearchResult:
    plain = SearchResult(
        outcome, confidence, category or None, bool(category) and outcome == "match", (), (), words=words
    )
    return dataclasses.replace(plain, **more)  # type: ignore[arg-type]


def _merit(listed: Shortlist) -> float:
    """How good a look is: how sure it makes the answer and, between equals, how much it reads."""
    return listed.weighing.confidence + listed.weighing.present + 0.05 * float(listed.evidence["found"].max())


def _rescored(candidates: list[Candidate], scores: np.ndarray) -> list[Candidate]:
    scored = (dataclasses.replace(c, cosine=float(score)) for c, score in zip(candidates, scores, strict=True))
    return sorted(scored, key=lambda candidate: -candidate.cosine)


def _category_of(view: View, candidates: list[Candidate]) -> str:
    stored = products.by_keys(view.connection, [candidate.product for candidate in candidates])
    return next((entry.product.category for entry in stored.values()), "")


def _by_barcode(view: View, codes: list[str], vector: np.ndarray, words: tuple[Word, ...]) -> Judgement | None:
    """The products with the first code that the catalog knows. Where several share it, the shopper chooses."""
    for code in filter(None, codes):
        if found := view.among(vector, products.with_gtin(view.connection, [code])):
            stored = products.by_keys(view.connection, [candidate.product for candidate in found])
            choices = _choices(view, [stored[candidate.product] for candidate in found]) if len(found) > 1 else ()
            category = stored[found[0].product].product.category
            answer = _answer(
                "choose" if choices else "match",
                1 / len(found),
                words,
                category,
                barcode=code,
                choices=choices,
            )
            return Judgement(vector, _rescored(found, np.ones(len(found))), answer)
    return None


def _choices(view: View, stored: list[products.StoredProduct]) -> tuple[Choice, ...]:
    names = [f"{entry.product.brand} {entry.product.title}" for entry in stored]
    words = telling_words(names, view.profiles([entry.key for entry in stored]))
    return tuple(Choice(entry.product.id, told) for entry, told in zip(stored, words, strict=True))


def _from_shortlist(view: View, listed: Shortlist) -> Judgement:
    weighing, best = listed.weighing, int(listed.weighing.scores.argmax())
    by_key = products.by_keys(view.connection, [candidate.product for candidate in listed.candidates])
    stored = [by_key[candidate.product] for candidate in listed.candidates]
    votes: Counter[str] = Counter()
    for entry, chance in zip(stored, weighing.chances, strict=True):
        votes[entry.product.category] += chance
    category, share = votes.most_common(1)[0]
    familiar = weighing.verdict != "none" or listed.evidence["likeness"][best] >= _CATEGORY_LIKENESS
    answer = _answer(
        weighing.verdict,
        round(weighing.confidence, 4),
        listed.look.words,
        category,
        category_sure=bool(category and (weighing.verdict == "match" or (familiar and share >= _CATEGORY_SURE))),
        choices=_choices(view, [stored[place] for place in weighing.contenders()])
        if weighing.verdict == "choose"
        else (),
    )
    # The best candidate keeps its cosine, and the others fall behind it by what the evidence says.
    shift = float(weighing.scores[best] - min(1, listed.evidence["cosine"][best]))
    return Judgement(
        listed.look.descriptor,
        _rescored(list(listed.candidates), weighing.scores - shift),
        answer,
        shift=shift,
    )
