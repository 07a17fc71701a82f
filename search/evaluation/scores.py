"""Measures a catalog on labelled query photos."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from packlens import photos
from packlens.encoder.arrays import resized, unit
from packlens.encoder.features import Features
from packlens.errors import InvalidError, PhotoError, SourceError
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.store import descriptors, gallery
from packlens.indexer.store.products import folded
from packlens.records import LEVELS, LabelledPhoto, Progress, as_json
from packlens.search import pipeline
from packlens.search.answer import SearchResult
from packlens.search.evaluation import metrics
from packlens.search.evaluation.ranking import Ranking, SearchSet
from packlens.search.looks import Look, glance
from packlens.search.results import page
from packlens.search.snapshot import Snapshot

_KEPT_RESULTS = 5
_DEPTH = 1000  # A first hit further down adds under 0.001 to the reciprocal rank, and counts as none.
_SAME_PICTURE = 14  # The largest difference, in grey levels, between thumbnails of a photo and its re-saved copy.


@dataclass(frozen=True)
class Scores:
    """Percentages. `map` ranks every catalog photo by descriptor cosine; the others describe what search returns."""

    top1: float
    top5: float
    mrr: float
    map: float


@dataclass(frozen=True)
class Outcome:
    """One query, and the features of the first glance at it.

    By level, `ranks` has the place of the first right result, infinite for none, and `rankings` the descriptor's.
    """

    query: LabelledPhoto
    result: SearchResult
    features: Features
    ranks: dict[str, float]
    rankings: dict[str, Ranking]


@dataclass(frozen=True)
class Evaluation:
    """A level without labels is None. `verdicts` gives each verdict's share of the queries, and `match_precision`
    the share of matches that are right. `absent` counts the queries whose product the catalog lacks: they are
    misses."""

    queries: int
    product: Scores | None
    category: Scores | None
    verdicts: dict[str, float]
    match_precision: float | None
    absent: int
    outcomes: tuple[Outcome, ...] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return as_json({name: value for name, value in vars(self).items() if name != "outcomes"})


def summarise(outcomes: Sequence[Outcome], absent: int = 0) -> Evaluation:
    def percent(share: Any) -> float:
        return round(100 * float(share), 2)

    def scores(level: str) -> Scores | None:
        ranks = np.array([outcome.ranks[level] for outcome in outcomes if level in outcome.ranks])
        if not len(ranks):
            return None
        precision = np.mean([outcome.rankings[level].precision for outcome in outcomes if level in outcome.ranks])
        shares = (
            metrics.top_k(ranks, 1),
            metrics.top_k(ranks, 5),
            metrics.mean_reciprocal_rank(ranks),
            precision,
        )
        return Scores(*map(percent, shares))

    said = [outcome.result.verdict for outcome in outcomes]
    matches = [o.ranks["product"] == 1 for o in outcomes if o.result.verdict == "match" and "product" in o.ranks]
    verdicts = {verdict: percent(said.count(verdict) / len(said)) for verdict in ("match", "choose", "none")}
    precision = percent(np.mean(matches)) if matches else None
    return Evaluation(
        len(outcomes), scores("product"), scores("category"), verdicts, precision, absent, tuple(outcomes)
    )


def search_set(snapshot: Snapshot, *, words: bool = True) -> SearchSet:
    """Every catalog photo. Without `words`, each is described again with its words withheld."""
    blocks, labels = [], dict[str, list[str]](product=[], category=[])
    for block in descriptors.blocks(snapshot.connection, snapshot.model.record.key):
        found = (snapshot.features([digest])[digest] for digest in block.columns["hash"])
        blocks.append((block.vectors if words else _described(snapshot, found, words)).astype(np.float16))
        labels["product"] += block.columns["id"]
        labels["category"] += map(folded, block.columns["category"])
    return SearchSet(blocks, labels)


def rankings_without_words(snapshot: Snapshot, outcomes: Sequence[Outcome]) -> list[dict[str, Ranking]]:
    queries = _described(snapshot, (outcome.features for outcome in outcomes), words=False)
    return list(search_set(snapshot, words=False).rank(queries, [_truth(outcome.query) for outcome in outcomes]))


def _described(snapshot: Snapshot, found: Iterable[Features], words: bool) -> np.ndarray:
    kept = (features if words else dataclasses.replace(features, words=()) for features in found)
    return np.stack([snapshot.model.network.describe(features).descriptor for features in kept])


def _truth(query: LabelledPhoto) -> dict[str, list[str]]:
    return {level: [label] for level, label in labels_of(query).items()}


def labels_of(query: LabelledPhoto) -> dict[str, str]:
    return {level: label for level, label in zip(LEVELS, (query.product, folded(query.category)), strict=True) if label}


def evaluate(
    snapshot: Snapshot,
    queries: Sequence[LabelledPhoto],
    fetcher: Fetcher,
    progress: Progress,
) -> Evaluation:
    if not queries:
        raise InvalidError("There are no query photos to evaluate.")
    _refuse([query for query, data in _read(queries, fetcher) if _is_stored(snapshot, query, data)])
    known, judged, copies = search_set(snapshot), [], []
    for query, data in _read(queries, fetcher):
        look = glance(snapshot.model, _decode(query, data))
        copies += [query] if _is_copy(snapshot, look) else []
        judgement = pipeline.judge_photo(snapshot, look)
        result = page(snapshot, judgement, _KEPT_RESULTS)
        ranks = _ranks(query, result)
        if any(rank == np.inf and known.has(level, labels_of(query)[level]) for level, rank in ranks.items()):
            ranks = _ranks(query, page(snapshot, judgement, _DEPTH))
        judged.append((query, result, look.features, ranks))
        progress("Evaluating", len(judged), len(queries))
    rankings = known.rank(_described(snapshot, (each[2] for each in judged), words=True), list(map(_truth, queries)))
    outcomes = [Outcome(*each, ranking) for each, ranking in zip(judged, rankings, strict=True)]
    _refuse(copies)
    return summarise(outcomes, sum(bool(q.product) and not known.has("product", q.product) for q in queries))


def _ranks(query: LabelledPhoto, result: SearchResult) -> dict[str, float]:
    found = {
        "product": [hit.id for hit in result.results],
        "category": [folded(h.category) for h in result.results],
    }
    return {
        level: metrics.first_rank(np.array([name == label for name in found[level]]))
        for level, label in labels_of(query).items()
    }


def _place(query: LabelledPhoto) -> str:
    return query.link.location + ("" if query.link.row is None else f" (row {query.link.row})")


def _read(queries: Sequence[LabelledPhoto], fetcher: Fetcher) -> Iterator[tuple[LabelledPhoto, bytes]]:
    for query in queries:
        try:
            yield query, fetcher.fetch(query.link.location).data or b""
        except PhotoError as error:
            raise SourceError(f"{_place(query)}: {error}") from error


def _decode(query: LabelledPhoto, data: bytes) -> photos.Photo:
    try:
        return photos.decode(data, query.link.crop)
    except PhotoError as error:
        raise SourceError(f"{_place(query)}: {error}") from error


def _is_stored(snapshot: Snapshot, query: LabelledPhoto, data: bytes) -> bool:
    return bool(gallery.users(snapshot.connection, [photos.content_hash(data, query.link.crop)]))


def _is_copy(snapshot: Snapshot, look: Look) -> bool:
    """Whether a query is a catalog photo saved again, in another format or size."""
    near = snapshot.photos(snapshot.model.index.nearest(snapshot.connection, look.descriptor, 1).photos[:8].tolist())
    for digest, features in snapshot.features(photo.hash for photo in near.values()).items():
        if unit(features.visual) @ unit(look.features.visual) > 0.9:
            stored = photos.decode(gallery.image(snapshot.connection, digest)).pixels
            ours, theirs = (resized(pixels, 48, 48).mean(2) for pixels in (look.pixels, stored))
            if np.abs(ours - theirs).max() <= _SAME_PICTURE:
                return True
    return False


def _refuse(leaked: Sequence[LabelledPhoto]) -> None:
    if leaked:
        names = "\n".join(f"  {_place(query)}" for query in leaked)
        raise SourceError(f"These queries are also in the catalog, and would find themselves. Remove them:\n{names}")
