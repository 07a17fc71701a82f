"""One search, from top to bottom: query, shortlist, evidence, verdict, results."""

import dataclasses

from packlens import photos
from packlens.indexer.store import products
from packlens.search import looks, results
from packlens.search.answer import SearchResult
from packlens.search.assessment import Assessment
from packlens.search.evidence import barcode, record
from packlens.search.looks import Look
from packlens.search.query import Query
from packlens.search.results import Judgement
from packlens.search.shortlist import shortlist
from packlens.search.snapshot import Snapshot
from packlens.search.text.answer import judge_words
from packlens.search.text.typed import TypedQuery
from packlens.search.verdict import weigh, worth_overlaying


def search(snapshot: Snapshot, query: Query) -> SearchResult:
    snapshot = dataclasses.replace(snapshot, filters=query.filters)
    if query.like is not None:
        judgement = judge_product(snapshot, query.like)
    elif query.photo is None:
        judgement = judge_words(snapshot, query.text, query.top)
    else:
        with photos.named_in_errors(query.photo):
            photo = photos.decode(query.photo, query.crop)
        judgement = judge_photo(snapshot, looks.glance(snapshot.model, photo), query.text)
    return results.page(snapshot, judgement, query.top)


def judge_photo(snapshot: Snapshot, first: Look, text: str = "") -> Judgement:
    """Looks ever closer until the answer is sure, or no look could show more."""
    typed = TypedQuery(text, snapshot.model.extractor.backbone) if text else None
    best: Assessment | None = None
    for look in looks.ever_closer(snapshot.model, first):
        if settled := barcode.settle(snapshot, barcode.scan(snapshot, look.photo), look.descriptor):
            return _seen_in(look, settled)
        if (assessed := assess(snapshot, look, typed)) is None:
            break
        best = max(best or assessed, assessed, key=lambda each: each.merit)
        if best.weighing.verdict == "match" and not best.look.reading.turns:
            break
    return (
        _seen_in(best.look, best.judgement(snapshot)) if best else _seen_in(first, Judgement(SearchResult("none", 0.0)))
    )


def assess(snapshot: Snapshot, look: Look, typed: TypedQuery | None = None) -> Assessment | None:
    """None where no product passes the filters."""
    if not (candidates := shortlist(snapshot, look, typed)):
        return None
    evidence = record.gather(snapshot, look, candidates, typed)
    weighing = weigh(evidence, snapshot.model.calibration)
    if weighing.in_doubt:
        evidence = record.with_geometry(snapshot, look, candidates, evidence, worth_overlaying(evidence, weighing))
        weighing = weigh(evidence, snapshot.model.calibration)
    return Assessment(look, candidates, evidence, weighing)


def judge_product(snapshot: Snapshot, product_id: str) -> Judgement:
    stored = products.by_id(snapshot.connection, product_id)
    answer = SearchResult(category=stored.product.category or None)
    return Judgement(answer, vector=snapshot.descriptor_of(stored.key), without=stored.key)


def _seen_in(look: Look, judgement: Judgement) -> Judgement:
    answer = dataclasses.replace(judgement.answer, words=look.words, size=look.photo.size)
    return dataclasses.replace(judgement, answer=answer)
