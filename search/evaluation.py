"""Measures a catalog on labelled query photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa

from packlens import photos
from packlens.encoder.arrays import resized, unit
from packlens.encoder.extractor import Extractor
from packlens.errors import InvalidError, PhotoError, SourceError
from packlens.indexer import gallery, schema
from packlens.indexer.fetch import Fetcher
from packlens.indexer.products import folded
from packlens.indexer.store import batches
from packlens.records import LEVELS, LabelledPhoto, Progress, as_json
from packlens.search import metrics
from packlens.search.engine import Engine
from packlens.search.listing import listing
from packlens.search.looking import Look, glance
from packlens.search.results import SearchResult
from packlens.search.view import View

_KEPT_RESULTS = 5
_DEPTH = 1000  # A first hit further down adds under 0.001 to the reciprocal rank, and counts as none.
_SCORES_AT_ONCE = 1 << 24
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
    """One query. By level: the place of the first right result, infinite for none, and the average precision."""

    query: LabelledPhoto
    result: SearchResult
    ranks: dict[str, float]
    precisions: dict[str, float]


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
        precision = np.mean([outcome.precisions[level] for outcome in outcomes if level in outcome.ranks])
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


class SearchSet:
    """Every catalog photo's descriptor, at half precision, and its labels as numbers."""

    def __init__(self, view: View) -> None:
        query = (
            sa.select(schema.descriptors.c.vector, schema.products.c.id, schema.products.c.category)
            .select_from(schema.descriptors.join(schema.photos).join(schema.products))
            .where(schema.descriptors.c.model == view.model.key)
        )
        self._numbers: dict[str, dict[str, int]] = {level: {} for level in LEVELS}
        self._blocks, labels = [], []
        for rows in view.connection.execute(query.execution_options(yield_per=8192)).partitions():
            self._blocks.append(b"".join(row.vector for row in rows))
            labels += [
                (self._number("product", row.id), self._number("category", folded(row.category))) for row in rows
            ]
        self._labels = dict(zip(LEVELS, np.array(labels).T, strict=True))
        self.size = len(labels)

    def _number(self, level: str, label: str) -> int:
        return self._numbers[level].setdefault(label, len(self._numbers[level]))

    def has(self, level: str, label: str) -> bool:
        return label in self._numbers[level]

    def relevant(self, level: str, label: str) -> np.ndarray:
        return self._labels[level] == self._numbers[level].get(label, -1)

    def cosines(self, descriptors: np.ndarray) -> np.ndarray:
        """(queries, photos)."""
        width = descriptors.shape[1]
        return np.hstack([descriptors @ unit(gallery.from_blob(b).reshape(-1, width)).T for b in self._blocks])


def labels_of(query: LabelledPhoto) -> dict[str, str]:
    return {level: label for level, label in zip(LEVELS, (query.product, folded(query.category)), strict=True) if label}


def evaluate(
    view: View,
    engine: Engine,
    extractor: Extractor,
    queries: Sequence[LabelledPhoto],
    fetcher: Fetcher,
    progress: Progress,
) -> Evaluation:
    if not queries:
        raise InvalidError("There are no query photos to evaluate.")
    _refuse([query for query, data in _read(queries, fetcher) if _is_stored(view, query, data)])
    known = SearchSet(view)
    outcomes: list[Outcome] = []
    copies = []
    for chunk in batches(queries, max(1, _SCORES_AT_ONCE // known.size)):
        descriptors = []
        for query, data in _read(chunk, fetcher):
            look = glance(extractor, view.describer, _decode(query, data))
            copies += [query] if _is_copy(view, look) else []
            judgement = engine.judge_photo(view, extractor, look)
            result = listing(view, judgement, _KEPT_RESULTS)
            ranks = _ranks(query, result)
            if any(rank == np.inf and known.has(level, labels_of(query)[level]) for level, rank in ranks.items()):
                ranks = _ranks(query, listing(view, judgement, _DEPTH))
            descriptors.append(look.descriptor)
            outcomes.append(Outcome(query, result, ranks, {}))
            progress("Evaluating", len(outcomes), len(queries))
        for outcome, cosines in zip(outcomes[-len(chunk) :], known.cosines(np.stack(descriptors)), strict=True):
            for level, label in labels_of(outcome.query).items():
                outcome.precisions[level] = metrics.average_precision(cosines, known.relevant(level, label))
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


def _is_stored(view: View, query: LabelledPhoto, data: bytes) -> bool:
    digest = photos.content_hash(data, query.link.crop)
    return view.connection.scalar(sa.select(schema.photos.c.key).where(schema.photos.c.hash == digest)) is not None


def _is_copy(view: View, look: Look) -> bool:
    """Whether a query is a catalog photo saved again, in another format or size."""
    near = view.photos(view.lookup.nearest(view.connection, look.descriptor, 1).photos[:8].tolist())
    for digest, features in view.features(photo.hash for photo in near.values()).items():
        if unit(features.visual) @ unit(look.visual) > 0.9:
            stored = photos.decode(gallery.image(view.connection, digest)).pixels
            ours, theirs = (resized(pixels, 48, 48).mean(2) for pixels in (look.pixels, stored))
            if np.abs(ours - theirs).max() <= _SAME_PICTURE:
                return True
    return False


def _refuse(leaked: Sequence[LabelledPhoto]) -> None:
    if leaked:
        names = "\n".join(f"  {_place(query)}" for query in leaked)
        raise SourceError(f"These queries are also in the catalog, and would find themselves. Remove them:\n{names}")
