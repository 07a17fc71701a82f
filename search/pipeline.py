"""One search, from top to bottom: query, looks, shortlist, rank, check, verdict, results."""

import dataclasses
from collections.abc import Iterator

from packlens import photos
from packlens.indexer.store import products
from packlens.records import Filters
from packlens.search import results
from packlens.search.answer import Region, SearchResult
from packlens.search.photo import barcode, layout, looks, regions
from packlens.search.photo.aim import aimed_at
from packlens.search.photo.looks import Look
from packlens.search.photo.reply import reply_to_sighting
from packlens.search.photo.sighting import Sighting, sight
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
    answer = results.page(snapshot, judge_photo(snapshot, first, query), query.top)
    found = all_products(snapshot, photo, query) if query.all else None
    return dataclasses.replace(answer, several=layout.shows_several(first.lines), regions=found)


def judge_photo(snapshot: Snapshot, first: Look, query: Query) -> Judgement:
    """What the photo shows is decided on the whole catalog. Typed words and filters come after."""
    best, scanned = None, dict[photos.Photo, list[barcode.Code]]()
    for seen in sightings(dataclasses.replace(snapshot, filters=Filters()), first):
        if (photo := seen.look.photo) not in scanned:
            scanned[photo] = barcode.scan(snapshot, photo)
        if codes := barcode.in_view(snapshot, scanned[photo], seen.decision):
            return barcode.settle(snapshot, codes, seen.look.descriptor).seen_in(seen.look)
        if not best or seen.aimed or seen.is_settled or seen.merit > best.merit + _BETTER:
            best = seen
        if best.is_settled:
            break
    assert best
    return reply_to_sighting(snapshot, best, query)


def sightings(snapshot: Snapshot, first: Look) -> Iterator[Sighting]:
    """Of the first look, and then of others for as long as the caller asks for more."""
    model, look = snapshot.model, first
    yield (seen := with_label(snapshot, look))
    if part := aimed_at(model, look, detect=not (seen.is_on_target and seen.decision.related >= MATCH_FROM)):
        look = looks.glance(model, part)
        yield (seen := with_label(snapshot, look, aimed=True))
    if seen.may_be_mirrored:
        yield with_label(snapshot, looks.glance(model, look.photo, mirrored=True))
    for closer in looks.ever_closer(model, look):
        yield with_label(snapshot, closer)


def with_label(snapshot: Snapshot, look: Look, *, aimed: bool = False) -> Sighting:
    """In doubt, the label is looked at by itself too."""
    seen = sight(snapshot, look, aimed=aimed)
    closer = looks.at_label(snapshot.model, look) if seen.in_doubt else None
    return sight(snapshot, closer, aimed=aimed) if closer else seen


def all_products(snapshot: Snapshot, photo: photos.Photo, query: Query) -> tuple[Region, ...]:
    found = []
    for seen in regions.find(dataclasses.replace(snapshot, filters=Filters()), photo):
        judgement = reply_to_sighting(snapshot, seen, dataclasses.replace(query, text=""))
        left, top, right, bottom = map(round, seen.look.photo.frame)
        hits = tuple(results.hits(snapshot, judgement, min(query.top, _REGION_RESULTS)))
        found.append(Region((left, top, right, bottom), judgement.answer.verdict, judgement.answer.confidence, hits))
    return tuple(found)


def judge_product(snapshot: Snapshot, product_id: str) -> Judgement:
    stored = products.by_id(snapshot.connection, product_id)
    answer = SearchResult(category=stored.product.category or None)
    return Judgement(answer, vector=snapshot.descriptor_of(stored.key), without=stored.key)
