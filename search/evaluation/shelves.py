"""Scores the regions that a search finds in whole photos against the boxes that people drew."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from packlens.errors import SourceError
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.records import Box, Progress, as_json
from packlens.search import pipeline
from packlens.search.answer import Region
from packlens.search.evaluation import labels, query_photos
from packlens.search.evaluation.intervals import Share, share_if_any
from packlens.search.evaluation.measured_model import MeasuredModel
from packlens.search.evaluation.outcomes import categories_by_id
from packlens.search.evaluation.query_photos import QuerySet
from packlens.search.query import Query
from packlens.search.snapshot import Snapshot

MIN_OVERLAP = 0.4  # Intersection over union.
_TITLES = {
    "found": "Packs that a region meets",
    "named": "Packs rightly named",
    "match_precision": "Matches that are right",
    "boxed_match_precision": "The same, of those that meet a box",
}


@dataclass(frozen=True)
class Shelf:
    """One photo: its labelled boxes, and the regions that were found."""

    packs: tuple[LabelledPhoto, ...]
    regions: tuple[Region, ...]


@dataclass(frozen=True)
class ShelfEvaluation:
    """`found` and `named` are shares of the stocked packs that are wide enough; the others, of `match` regions.

    Where not every pack has a box, only `boxed_match_precision` is fair.
    """

    photos: int
    regions: int
    found: Share | None
    named: Share | None
    match_precision: Share | None
    boxed_match_precision: Share | None
    model: MeasuredModel | None
    warnings: tuple[str, ...]
    shelves: tuple[Shelf, ...] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return as_json({name: value for name, value in vars(self).items() if name != "shelves"})

    def titled(self) -> dict[str, Share]:
        return {title: figure for name, title in _TITLES.items() if (figure := getattr(self, name))}


def evaluate_shelves(snapshot: Snapshot, given: QuerySet, progress: Progress) -> ShelfEvaluation:
    for query in given.queries:
        if not query.box or (query.category and not query.products and not query.absent):
            raise SourceError(f"{query}: to score every product in a photo, give each an id and x0, y0, x1 and y1.")
    read = labels.check(given.queries, categories_by_id(snapshot))
    nameless = [query for query in given.queries if not query.products and not query.absent]
    by_photo = QuerySet(sorted(read.queries + nameless, key=lambda query: query.link.location), given.fetcher)
    shelves, total = [], len({query.link.location for query in by_photo.queries})
    for packs, data in by_photo.files():
        size = query_photos.whole(packs[0], data).size
        for pack in packs:
            query_photos.box_within(pack, size)
        shelves.append(Shelf(tuple(packs), pipeline.search(snapshot, Query(data, all=True)).regions or ()))
        progress("Evaluating", len(shelves), total)
    return summarise(shelves, MeasuredModel.of(snapshot.model.record), read.warnings)


def summarise(
    shelves: Sequence[Shelf], model: MeasuredModel | None = None, warnings: tuple[str, ...] = ()
) -> ShelfEvaluation:
    # For each pack, whether each region that meets it names it; and the other way round.
    packs = [
        [_names(region, pack) for region in shelf.regions if _meets(region, pack)]
        for shelf in shelves
        for pack in shelf.packs
        if pack.products and not query_photos.is_too_small(pack)
    ]
    matches = [
        [_names(region, pack) for pack in shelf.packs if _meets(region, pack)]
        for shelf in shelves
        for region in shelf.regions
        if region.verdict == "match"
    ]
    return ShelfEvaluation(
        photos=len(shelves),
        regions=sum(len(shelf.regions) for shelf in shelves),
        found=share_if_any([bool(met) for met in packs]),
        named=share_if_any([any(met) for met in packs]),
        match_precision=share_if_any([any(met) for met in matches]),
        boxed_match_precision=share_if_any([any(met) for met in matches if met]),
        model=model,
        warnings=warnings,
        shelves=tuple(shelves),
    )


def _names(region: Region, pack: LabelledPhoto) -> bool:
    return any(labels.is_right(hit, pack.products) for hit in region.results[:1])


def _meets(region: Region, pack: LabelledPhoto) -> bool:
    ours, theirs = region.box, pack.box or (0, 0, 0, 0)
    shared = _area((max(ours[0], theirs[0]), max(ours[1], theirs[1]), min(ours[2], theirs[2]), min(ours[3], theirs[3])))
    return shared >= MIN_OVERLAP * (_area(ours) + _area(theirs) - shared)


def _area(box: Box) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])
