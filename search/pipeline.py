"""One search, from top to bottom: query, shortlist, evidence, verdict, results."""

import dataclasses
from collections.abc import Iterator

from packlens import photos
from packlens.indexer.store import products
from packlens.records import Filters
from packlens.search import results
from packlens.search.answer import Region, SearchResult
from packlens.search.assessment import Assessment
from packlens.search.conclusion import conclude
from packlens.search.photo import barcode, layout, looks, regions
from packlens.search.photo.aim import aimed_at
from packlens.search.photo.looks import Look
from packlens.search.query import Query
from packlens.search.results import Judgement
from packlens.search.snapshot import Snapshot
from packlens.search.text.answer import judge_words
from packlens.search.verdict import MATCH_FROM

_REGION_RESULTS = 5
_BETTER = 0.15  # In merit. Of several looks, one is a little surer by chance.


def search(snapshot: Snapshot, query: Query) -> SearchResult:
    snapshot = dataclasses.replace(snapshot, filters=query.filters)
    if query.like is not None:
        return results.page(snapshot, judge_product(snapshot, query.like), query.top)
    if query.photo is None:
        return results.page(snapshot, judge_words(snapshot, query.text, query.top), query.top)
    with photos.named_in_errors(query.photo):
        photo = photos.decode(query.photo, query.crop)
    first = looks.glance(snapshot.model, photo)
    answer = results.page(snapshot, judge_photo(snapshot, first, query.text), query.top)
    found = all_products(snapshot, photo, query.top) if query.all else None
    return dataclasses.replace(answer, several=layout.shows_several(first.lines), regions=found)


def judge_photo(snapshot: Snapshot, first: Look, text: str = "") -> Judgement:
    """What the photo shows is decided on the whole catalog. Typed words and filters come after."""
    best = None
    for seen in _assessments(dataclasses.replace(snapshot, filters=Filters()), first):
        codes = barcode.in_view(snapshot, barcode.scan(snapshot, seen.look.photo), seen)
        if settled := barcode.settle(snapshot, codes, seen.look.descriptor):
            return _seen_in(seen.look, settled)
        best = seen if not best or seen.aimed or seen.is_settled or seen.merit > best.merit + _BETTER else best
        if best.is_settled:
            break
    assert best
    return _seen_in(best.look, conclude(snapshot, best, text))


def _assessments(snapshot: Snapshot, first: Look) -> Iterator[Assessment]:
    """Of the first look, and then of others for as long as the caller asks for more."""
    model = snapshot.model
    yield (seen := assess(snapshot, first))
    if part := aimed_at(model, first, detect=not (seen.is_on_target and seen.weighing.present >= MATCH_FROM)):
        yield (seen := dataclasses.replace(assess(snapshot, first := looks.glance(model, part)), aimed=True))
    if seen.may_be_mirrored:
        yield assess(snapshot, looks.glance(model, first.photo, mirrored=True))
    for look in looks.ever_closer(model, first):
        yield assess(snapshot, look)


def assess(snapshot: Snapshot, look: Look) -> Assessment:
    """Shortlist, evidence and verdict. The label and geometry are spent only on a doubt."""
    seen = Assessment.of(snapshot, look)
    if seen.weighing.in_doubt and (closer := looks.at_label(snapshot.model, look)):
        seen = Assessment.of(snapshot, closer)
    return seen.with_geometry(snapshot) if seen.weighing.in_doubt else seen


def all_products(snapshot: Snapshot, photo: photos.Photo, top: int) -> tuple[Region, ...]:
    found = []
    for seen in regions.find(dataclasses.replace(snapshot, filters=Filters()), photo):
        judgement = _seen_in(seen.look, conclude(snapshot, seen))
        left, top_edge, right, bottom = map(round, seen.look.photo.frame)
        hits = tuple(results.hits(snapshot, judgement, min(top, _REGION_RESULTS)))
        found.append(
            Region((left, top_edge, right, bottom), judgement.answer.verdict, judgement.answer.confidence, hits)
        )
    return tuple(found)


def judge_product(snapshot: Snapshot, product_id: str) -> Judgement:
    stored = products.by_id(snapshot.connection, product_id)
    answer = SearchResult(category=stored.product.category or None)
    return Judgement(answer, vector=snapshot.descriptor_of(stored.key), without=stored.key)


def _seen_in(look: Look, judgement: Judgement) -> Judgement:
    answer = dataclasses.replace(judgement.answer, words=look.words, size=look.photo.size)
    return dataclasses.replace(judgement, answer=answer)
