"""Searches with each query photo, and records where the right answer came."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.features import Features
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.indexer.store import descriptors
from packlens.indexer.store.products import folded
from packlens.records import Progress
from packlens.search import pipeline
from packlens.search.answer import SearchResult
from packlens.search.evaluation import metrics, query_photos
from packlens.search.evaluation.labels import right_labels
from packlens.search.evaluation.ranking import Ranking, SearchSet
from packlens.search.looks import glance
from packlens.search.results import page
from packlens.search.snapshot import Snapshot

_KEPT_RESULTS = 10
_DEPTH = 1000  # A first hit further down adds under 0.001 to the reciprocal rank, and counts as none.


@dataclass(frozen=True)
class Outcome:
    """One query, and the features of the first glance at it.

    By level, `ranks` has the place of the first right result, infinite for none, and `rankings` the descriptor's.
    `categories` are the right ones, folded: the label, or else those of the right products.
    """

    query: LabelledPhoto
    result: SearchResult
    features: Features
    ranks: dict[str, float]
    rankings: dict[str, Ranking]
    categories: frozenset[str] = frozenset()


def search_all(
    snapshot: Snapshot,
    queries: Sequence[LabelledPhoto],
    categories_by_id: Mapping[str, str],
    fetcher: Fetcher,
    progress: Progress,
) -> list[Outcome]:
    query_photos.refuse(list(query_photos.stored(snapshot, queries, fetcher)))
    known, outcomes, vectors, copies = search_set(snapshot), [], [], []
    for query, photo in query_photos.decoded(queries, fetcher):
        look, right = glance(snapshot.model, photo), right_labels(query)
        copies += [query] if query_photos.is_copy(snapshot, look) else []
        judgement = pipeline.judge_photo(snapshot, look)
        result = page(snapshot, judgement, _KEPT_RESULTS)
        ranks = _ranks(right, result)
        if any(known.has(level, label) for level in right if ranks[level] == np.inf for label in right[level]):
            ranks = _ranks(right, page(snapshot, judgement, _DEPTH))
        categories = right.get("category") or (folded(categories_by_id.get(name, "")) for name in query.products)
        outcomes.append(Outcome(query, result, look.features, ranks, {}, frozenset(categories) - {""}))
        vectors.append(look.descriptor)
        progress("Evaluating", len(outcomes), len(queries))
    query_photos.refuse(copies)
    rankings = known.rank(np.stack(vectors), list(map(right_labels, queries)))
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
    found = {"product": [hit.id for hit in result.results], "category": [folded(h.category) for h in result.results]}
    return {level: metrics.first_rank(np.array([name in right[level] for name in found[level]])) for level in right}
