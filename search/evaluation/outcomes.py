"""Searches with each query photo, and records where the right answer came."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from packlens import photos
from packlens.encoder.features import Features
from packlens.errors import SourceError
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.indexer.store import descriptors, gallery
from packlens.indexer.store.products import folded
from packlens.records import Progress
from packlens.search import pipeline
from packlens.search.answer import SearchResult
from packlens.search.evaluation import metrics
from packlens.search.evaluation.copies import Originals
from packlens.search.evaluation.labels import is_right, right_labels
from packlens.search.evaluation.query_photos import QuerySet, decoded
from packlens.search.evaluation.ranking import Ranking, SearchSet
from packlens.search.photo.looks import at_label, glance
from packlens.search.query import Query
from packlens.search.results import page
from packlens.search.snapshot import Snapshot

_KEPT_RESULTS = 10
_SUSPECTS = 24
_DEPTH = 1000  # A first hit further down adds under 0.001 to the reciprocal rank, and counts as none.


@dataclass(frozen=True)
class Outcome:
    """One query, and the features of the first look at it, with its label.

    By level, `ranks` has the place of the first right result, infinite for none, and `rankings` the descriptor's.
    `categories` are the right ones, folded: the label, or else those of the right products. `lacking` are the levels at
    which the catalog has no such label.
    """

    query: LabelledPhoto
    result: SearchResult
    features: Features
    ranks: dict[str, float]
    rankings: dict[str, Ranking]
    categories: frozenset[str] = frozenset()
    lacking: frozenset[str] = frozenset()


def search_all(
    snapshot: Snapshot, given: QuerySet, categories_by_id: Mapping[str, str], progress: Progress
) -> list[Outcome]:
    """Of all queries but the copies of catalog photos."""
    if not given.skip_copies:  # The very same file takes no search to find.
        hashes = ((sharing, photos.content_hash(data)) for sharing, data in given.files())
        refuse_copies(
            [query for same, digest in hashes if gallery.users(snapshot.connection, [digest]) for query in same]
        )
    known, originals, outcomes, vectors, copies = search_set(snapshot), Originals(snapshot), [], [], []
    for done, (query, photo) in enumerate(decoded(given.queries, given.fetcher)):
        progress("Evaluating", done, len(given.queries))
        look, right = glance(snapshot.model, photo), right_labels(query)
        judgement = pipeline.judge_photo(snapshot, look, Query(photo.source))
        result = page(snapshot, judgement, _KEPT_RESULTS)
        if originals.have(photo.pixels, suspects(snapshot, look.descriptor, result)):
            copies.append(query)
            continue
        lacking = frozenset(level for level in right if not any(known.has(level, label) for label in right[level]))
        ranks = _ranks(right, result)
        if any(ranks[level] == np.inf for level in right.keys() - lacking):
            ranks = _ranks(right, page(snapshot, judgement, _DEPTH))
        categories = right.get("category") or (folded(categories_by_id.get(name, "")) for name in query.products)
        look = at_label(snapshot.model, look) or look
        outcomes.append(Outcome(query, result, look.features, ranks, {}, frozenset(categories) - {""}, lacking))
        vectors.append(look.descriptor)
    refuse_copies([] if given.skip_copies and outcomes else copies)
    progress("Evaluating", len(given.queries), len(given.queries))
    rankings = known.rank(np.stack(vectors), [right_labels(outcome.query) for outcome in outcomes])
    return [dataclasses.replace(outcome, rankings=found) for outcome, found in zip(outcomes, rankings, strict=True)]


def categories_by_id(snapshot: Snapshot) -> dict[str, str]:
    """Of every product that a search can find."""
    blocks = descriptors.blocks(snapshot.connection, snapshot.model.record.key)
    return {
        name: of for block in blocks for name, of in zip(block.columns["id"], block.columns["category"], strict=True)
    }


def search_set(snapshot: Snapshot, *, words: bool = True) -> SearchSet:
    """Every catalog photo. Without `words`, each is described again with its words withheld."""
    blocks, labels = [], dict[str, list[str]](product=[], category=[])
    for block in descriptors.blocks(snapshot.connection, snapshot.model.record.key):
        found = (snapshot.features([digest])[digest] for digest in block.columns["hash"])
        blocks.append((block.vectors if words else _without_words(snapshot, found)).astype(np.float16))
        labels["product"] += block.columns["id"]
        labels["category"] += map(folded, block.columns["category"])
    return SearchSet(blocks, labels)


def rankings_without_words(snapshot: Snapshot, outcomes: Sequence[Outcome]) -> list[dict[str, Ranking]]:
    queries = _without_words(snapshot, (outcome.features for outcome in outcomes))
    return list(search_set(snapshot, words=False).rank(queries, [right_labels(outcome.query) for outcome in outcomes]))


def _without_words(snapshot: Snapshot, found: Iterable[Features]) -> np.ndarray:
    network = snapshot.model.network
    return np.stack([network.describe(dataclasses.replace(features, words=())).descriptor for features in found])


def _ranks(right: Mapping[str, Sequence[str]], result: SearchResult) -> dict[str, float]:
    hits = {
        "product": [is_right(hit, right.get("product", ())) for hit in result.results],
        "category": [folded(hit.category) in right.get("category", ()) for hit in result.results],
    }
    return {level: metrics.first_rank(np.array(hits[level])) for level in right}


def suspects(snapshot: Snapshot, descriptor: np.ndarray, result: SearchResult) -> set[str]:
    """The hashes of the catalog photos of which a query may be a copy."""
    near = snapshot.model.index.nearest(snapshot.connection, descriptor, _SUSPECTS).photos[:_SUSPECTS]
    return {photo.hash for photo in snapshot.photos(near.tolist()).values()} | {hit.image for hit in result.results[:3]}


def refuse_copies(copies: Sequence[LabelledPhoto]) -> None:
    if copies:
        names = "".join(f"\n  {query}" for query in copies)
        cause = "These queries are also in the catalog, and would find themselves."
        raise SourceError(f"{cause} Remove them, or add --skip-copies:{names}")
