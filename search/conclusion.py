"""From what a photo shows to what the shopper is told. Typed words and filters come in only here."""

import dataclasses
from collections import Counter

import numpy as np

from packlens.search.answer import SearchResult
from packlens.search.assessment import Assessment
from packlens.search.results import Judgement, Ranked, choices
from packlens.search.snapshot import Snapshot
from packlens.search.text.typed import TypedQuery
from packlens.search.verdict import Weighing

_CATEGORY_SURE = 0.9  # Share of the shortlist's chances that one category holds.
_FAMILIAR = 0.2  # Below this chance of being stocked, photos of other kinds of goods begin.
_BY_TYPED_WORDS = 24  # Products that typed words add to the results.
_EQUAL = 0.01  # Of cosines.
_HAS_WORDS = 0.85  # Of a typed query's score.


def conclude(snapshot: Snapshot, seen: Assessment, text: str = "") -> Judgement:
    weighing, candidates = seen.weighing, list(seen.candidates)
    typed: np.ndarray = np.zeros(len(candidates))
    if text:
        query = TypedQuery(text, snapshot.model.extractor.backbone)
        listed = {candidate.product for candidate in candidates}
        candidates += [
            c for c in query.products(snapshot, seen.look.descriptor)[:_BY_TYPED_WORDS] if c.product not in listed
        ]
        typed = 1.0 * (query.scores(snapshot, candidates) >= _HAS_WORDS)
        weighing = _narrowed(weighing, typed[: len(seen.candidates)] > 0)
    leading = [] if weighing.verdict == "none" else weighing.contenders()
    if weighing.verdict == "choose" and not typed[leading].any():  # More may share a photo than were weighed.
        equal = candidates[weighing.best].cosine - _EQUAL
        leading = [p for p in np.flatnonzero(typed).tolist() if candidates[p].cosine >= equal] or leading
    chances = np.pad(weighing.chances, (0, len(candidates) - len(weighing.chances)))
    order = sorted(
        range(len(candidates)), key=lambda p: (p not in leading, p not in leading and -typed[p], -chances[p])
    )
    # A product that the evidence puts ahead of a nearer one takes that one's cosine, so that scores fall in order.
    scores = np.maximum.accumulate([candidates[place].cosine for place in order[::-1]])[::-1].tolist()
    ranked = [Ranked(candidates[p].product, candidates[p].photo, s) for p, s in zip(order, scores, strict=True)]
    return Judgement(_answer(snapshot, seen, weighing), ranked, seen.look.descriptor)


def _narrowed(weighing: Weighing, has_words: np.ndarray) -> Weighing:
    """Typed words choose among the contenders. Words that none of those has may be true all the same."""
    contenders = np.isin(np.arange(len(has_words)), [*weighing.contenders(), *weighing.twins])
    if weighing.verdict != "choose" or not (has_words & contenders).any():
        return weighing
    chances = weighing.chances * np.where(contenders, np.where(has_words, 1, 0.01), 0.001 * has_words + 1e-6)
    alike = [place for place in (weighing.best, *weighing.twins) if has_words[place]]
    if (best := int(chances.argmax())) not in alike:
        return Weighing(chances / chances.sum(), weighing.confidence, weighing.present)
    return dataclasses.replace(weighing, chances=chances / chances.sum(), twins=tuple(set(alike) - {best}))


def _answer(snapshot: Snapshot, seen: Assessment, weighing: Weighing) -> SearchResult:
    photos = np.array([candidate.photo for candidate in seen.candidates])
    passing = snapshot.model.index.passing(snapshot.connection, photos, snapshot.filters)
    passing = (seen.evidence.variants & passing).any(1)
    offered = [seen.stored[place] for place in weighing.contenders() if passing[place]]
    verdict, hidden = weighing.verdict if offered else "none", not passing[weighing.best]
    votes: Counter[str] = Counter()
    for entry, chance in zip(seen.stored, weighing.chances, strict=True):
        votes[entry.product.category] += chance
    category, share = votes.most_common(1)[0]
    others = (weighing.chances * passing).max()
    return SearchResult(
        verdict=verdict,
        confidence=round(min(weighing.confidence, float(others)) if hidden else weighing.confidence, 4),
        category=category or None,
        category_sure=bool(
            category and weighing.present >= _FAMILIAR and (verdict == "match" or share >= _CATEGORY_SURE)
        ),
        choices=choices(snapshot, offered) if verdict == "choose" else (),
        hidden=hidden and weighing.verdict != "none",
    )
