"""From a decision to what the shopper is told. Typed words, filters and `match_from` come in only here."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from packlens.indexer.store import shopfront
from packlens.search.answer import Choice, SearchResult
from packlens.search.evidence.record import Evidence
from packlens.search.photo.explanation import explain, unstocked
from packlens.search.photo.sighting import Sighting
from packlens.search.query import Query
from packlens.search.results import Judgement, Ranked, choices
from packlens.search.snapshot import Candidate, Snapshot
from packlens.search.text.typed import TypedQuery
from packlens.search.verdict import CHOICE_FROM, MATCH_FROM, Decision

_CATEGORY_SURE = 0.9  # Share of the shortlist's chances that one category holds.
_FAMILIAR = 0.2  # Below this chance of being related, photos of other kinds of goods begin.
_BY_TYPED_WORDS = 24  # Products that typed words add to the results.
_EQUAL = 0.01  # Of cosines.
_HAS_WORDS = 0.85  # Of a typed query's score.


def reply_to_sighting(snapshot: Snapshot, seen: Sighting, query: Query) -> Judgement:
    decision, vector, candidates = seen.decision, seen.look.descriptor, list(seen.decision.candidates)
    match_from = query.match_from or shopfront.match_from(snapshot.connection) or MATCH_FROM
    has_words = np.zeros(len(candidates), bool)
    if query.text:
        typed, listed = TypedQuery(query.text, snapshot.model.extractor.backbone), {c.product for c in candidates}
        candidates += [c for c in typed.products(snapshot, vector)[:_BY_TYPED_WORDS] if c.product not in listed]
        has_words = typed.scores(snapshot, candidates) >= _HAS_WORDS
    if decision.verdict(match_from) == "choose":
        decision = decision.narrowed(has_words[: len(decision.candidates)])
    answer = answer_to(snapshot, decision, match_from)
    if answer.verdict == "choose" and not answer.hidden:
        answer = _with_unstocked(answer, seen.evidence[decision.best], decision)
    explained = explain(seen, snapshot.model.calibration.weights) if query.explain else None
    ranked = ranking(decision, candidates, has_words, match_from)
    return Judgement(answer, ranked, vector, explanations=explained).seen_in(seen.look)


def _with_unstocked(answer: SearchResult, winner: Evidence, decision: Decision) -> SearchResult:
    """For a sibling that the shop lacks, no unlikely product is offered only to make it a choice."""
    if not (lacked := unstocked(winner, decision)):
        return answer
    if np.count_nonzero(decision.chances >= CHOICE_FROM) > 1:
        return dataclasses.replace(answer, unstocked=lacked)
    alone = Choice(winner.stored.product.id, tuple(lacked.stocked.split()))
    return dataclasses.replace(answer, unstocked=lacked, choices=(alone,))


def ranking(
    decision: Decision, candidates: Sequence[Candidate], has_words: np.ndarray, match_from: float
) -> list[Ranked]:
    """The contenders, then those that have the typed words, then the rest. `candidates` start with the decision's."""
    leading = decision.offered(match_from)
    if (
        decision.verdict(match_from) == "choose" and not has_words[leading].any()
    ):  # More may share a photo than were weighed.
        equal = candidates[decision.best].cosine - _EQUAL
        leading = [
            place for place in np.flatnonzero(has_words).tolist() if candidates[place].cosine >= equal
        ] or leading
    chances = np.pad(decision.chances, (0, len(candidates) - len(decision.chances)))
    tiers = [0 if place in leading else 1 if has else 2 for place, has in enumerate(has_words)]
    order = [candidates[place] for place in np.lexsort((-chances, np.array(tiers)))]
    # A product that the evidence puts ahead of a nearer one takes that one's cosine, so that scores fall in order.
    scores = np.maximum.accumulate([each.cosine for each in order[::-1]])[::-1].tolist()
    return [Ranked(each.product, each.photo, score) for each, score in zip(order, scores, strict=True)]


def answer_to(snapshot: Snapshot, decision: Decision, match_from: float) -> SearchResult:
    """A filter hides products, and makes no other one surer."""
    photos, stored = np.array([candidate.photo for candidate in decision.candidates]), decision.stored
    shown = snapshot.model.index.passing(snapshot.connection, photos, snapshot.filters)
    families = np.array([entry.family for entry in stored])
    passing, unfiltered = np.isin(families, families[shown]), decision.verdict(match_from)
    offered = [stored[place] for place in decision.offered(match_from) if passing[place]]
    verdict, hidden = unfiltered if offered else "none", not passing[decision.best]
    votes: Counter[str] = Counter()
    for entry, chance in zip(stored, decision.chances, strict=True):
        votes[entry.product.category] += chance
    category, share = votes.most_common(1)[0]
    others = float((decision.chances * passing).max())
    return SearchResult(
        verdict=verdict,
        confidence=round(min(decision.confidence, others) if hidden else decision.confidence, 4),
        category=category or None,
        category_sure=bool(
            category and decision.related >= _FAMILIAR and (verdict == "match" or share >= _CATEGORY_SURE)
        ),
        choices=choices(offered) if verdict == "choose" else (),
        hidden=hidden and unfiltered != "none",
    )
