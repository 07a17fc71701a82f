"""Ranks the catalog's photos for each query twice: by the fused descriptor, and with all words withheld."""

import dataclasses
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from packlens import photos
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Features
from packlens.encoder.reader import Reading
from packlens.indexer import gallery, schema
from packlens.indexer.fetch import Fetcher
from packlens.indexer.products import folded
from packlens.indexer.store import batches
from packlens.records import LEVELS, LabelledPhoto, Progress
from packlens.search import metrics
from packlens.search.evaluation import Outcome, labels_of
from packlens.search.looking import glance
from packlens.search.view import View

KINDS = ("fused", "visual")
RECALLS = np.linspace(0.05, 1, 20)
_SCORES_AT_ONCE = 1 << 24


class Remembering(Extractor):
    """An extractor that glances at each picture once, so that the report does not repeat the evaluation's work."""

    def __init__(self, extractor: Extractor) -> None:
        vars(self).update(vars(extractor))
        self._seen: dict[bytes, tuple[np.ndarray, Reading]] = {}

    def glance(self, pixels: np.ndarray) -> tuple[np.ndarray, Reading]:
        key = hashlib.sha256(pixels.tobytes()).digest()
        if key not in self._seen:
            self._seen[key] = super().glance(pixels)
        return self._seen[key]


@dataclass(frozen=True, eq=False)
class Ranking:
    """Of the catalog's photos for one query. `curve` is the precision at each of `RECALLS`."""

    precision: float
    first_right: bool
    curve: np.ndarray


@dataclass(frozen=True, eq=False)
class Probe:
    """A query's outcome, and its ranking by level and kind."""

    outcome: Outcome
    rankings: dict[tuple[str, str], Ranking]


def ranking(scores: np.ndarray, relevant: np.ndarray) -> Ranking:
    """For scores (n,) and a mask (n,). The curve is interpolated: the best precision at that recall or beyond."""
    places = np.flatnonzero(relevant[np.argsort(-scores, kind="stable")]) + 1
    if not len(places):
        return Ranking(0.0, False, np.zeros(len(RECALLS)))
    best_from = np.maximum.accumulate((np.arange(1, len(places) + 1) / places)[::-1])[::-1]
    curve = best_from[np.ceil(RECALLS * len(places) - 1e-9).astype(int) - 1]
    return Ranking(metrics.average_precision(scores, relevant), bool(places[0] == 1), curve)


def photo_of(query: LabelledPhoto, fetcher: Fetcher) -> photos.Photo:
    with photos.named_in_errors(query.link.location):
        return photos.decode(fetcher.fetch(query.link.location).data or b"", query.link.crop)


def probe(
    outcomes: Sequence[Outcome], view: View, extractor: Extractor, fetcher: Fetcher, progress: Progress
) -> list[Probe]:
    blocks, labels = _catalog(view, progress)
    probes: list[Probe] = []
    for chunk in batches(outcomes, max(1, _SCORES_AT_ONCE // len(labels["product"]))):
        described = []
        for outcome in chunk:
            look = glance(extractor, view.describer, photo_of(outcome.query, fetcher))
            bare = Features(look.visual, (), look.photo.size, look.visual[None][:0])
            described.append((look.descriptor, view.describer.describe(bare).descriptor))
            progress("Reporting", len(probes) + len(described), len(outcomes))
        queries = np.array(described).swapaxes(0, 1)
        cosines = np.concatenate([queries @ block.astype(np.float32) for block in blocks], axis=2)
        for row, outcome in enumerate(chunk):
            rankings = {
                (level, kind): ranking(scores[row], labels[level] == label)
                for level, label in labels_of(outcome.query).items()
                for kind, scores in zip(KINDS, cosines, strict=True)
            }
            probes.append(Probe(outcome, rankings))
    return probes


def _catalog(view: View, progress: Progress) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """Blocks (kinds, width, photos) of descriptors at half precision, and the photos' labels by level."""
    descriptors, products = schema.descriptors, schema.products
    own = descriptors.c.model == view.model.key
    total = view.connection.execute(sa.select(sa.func.count()).where(own)).scalar_one()
    query = sa.select(descriptors.c.vector, schema.photos.c.hash, products.c.id, products.c.category)
    query = query.select_from(descriptors.join(schema.photos).join(products)).where(own)
    blocks, labels = [], []
    for rows in view.connection.execute(query.execution_options(yield_per=500)).partitions():
        found = view.features(row.hash for row in rows)
        bare = [view.describer.describe(dataclasses.replace(found[row.hash], words=())).descriptor for row in rows]
        blocks.append(np.array([[gallery.from_blob(row.vector) for row in rows], bare], np.float16).swapaxes(1, 2))
        labels += [(row.id, folded(row.category)) for row in rows]
        progress("Withholding words", len(labels), total)
    return blocks, dict(zip(LEVELS, np.array(labels, object).T, strict=True))
