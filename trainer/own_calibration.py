"""Calibrates a catalog's live model on its manager's labelled photos."""

from dataclasses import dataclass

from packlens.encoder.calibration import SHIPPED, Calibration
from packlens.errors import InvalidError
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import models, products
from packlens.records import Progress, as_json
from packlens.search.answer import SearchResult
from packlens.search.evaluation import labels, query_photos
from packlens.search.evaluation.copies import Originals
from packlens.search.evaluation.outcomes import categories_by_id, refuse_copies, suspects
from packlens.search.evaluation.query_photos import QuerySet
from packlens.search.photo.looks import glance
from packlens.search.snapshot import opened
from packlens.trainer.calibrate import Sample, fit, samples

MIN_PHOTOS = 20
_PULL = 3.0  # Towards the shipped weights, so that a few photos move them a little and hundreds a long way.


@dataclass(frozen=True)
class CalibrationReport:
    photos: int
    absent: int


def calibrate(loader: ModelLoader, given: QuerySet, progress: Progress) -> CalibrationReport:
    """Hold the writer's lock. Every third stocked photo also stands for one whose product is missing."""
    gathered: list[Sample] = []
    with opened(loader) as snapshot:
        checked = labels.check(given.queries, categories_by_id(snapshot)).queries
        queries = [q for q in checked if (q.products or q.absent) and not query_photos.is_too_small(q)]
        if len(queries) < MIN_PHOTOS or all(query.absent for query in queries):
            raise InvalidError(f"Calibrating needs {MIN_PHOTOS} photos with their products' ids, or marked as absent.")
        originals = Originals(snapshot)
        for done, (query, photo) in enumerate(query_photos.decoded(queries, given.fetcher), 1):
            look = glance(snapshot.model, photo)
            if originals.have(photo.pixels, suspects(snapshot, look.descriptor, SearchResult())):
                refuse_copies([query])
            right = {entry.key for entry in products.by_ids(snapshot.connection, query.products).values()}
            gathered += samples(snapshot, look, right, sibling=query.kind == "sibling")
            if right and done % 3 == 0 and len(right) < products.count(snapshot.connection):
                gathered += samples(snapshot, look, set(), right, sibling=True)
            progress("Calibrating", done, len(queries))
    trust = snapshot.model.calibration.trust
    fitted = Calibration(trust, fit(gathered, SHIPPED[trust.kind], _PULL))
    with loader.store.write() as connection:
        models.calibrate(connection, snapshot.model.record, as_json(fitted))
    return CalibrationReport(len(queries), sum(query.absent for query in queries))
