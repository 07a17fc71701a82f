"""Calibrates a catalog's models on its manager's labelled photos. Hold the writer's lock."""

from collections.abc import Iterable
from dataclasses import dataclass

from packlens import photos
from packlens.encoder.calibration import SHIPPED, Calibration
from packlens.errors import InvalidError
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import labelled, models, products
from packlens.indexer.store.labelled import Labelled
from packlens.records import Progress, as_json
from packlens.search.answer import SearchResult
from packlens.search.evaluation import labels, query_photos
from packlens.search.evaluation.copies import Originals
from packlens.search.evaluation.outcomes import categories_by_id, refuse_copies, suspects
from packlens.search.evaluation.query_photos import QuerySet
from packlens.search.photo.looks import glance
from packlens.search.snapshot import Snapshot, opened
from packlens.trainer.calibrate import Sample, fit, samples

MIN_PHOTOS = 20
_PULL = 3.0  # Towards the shipped weights, so that a few photos move them a little and hundreds a long way.
_UNSTOCKED = 3  # Every so many stocked photos, one also stands for a photo whose product is missing.


@dataclass(frozen=True)
class CalibrationReport:
    photos: int
    absent: int


def calibrate(loader: ModelLoader, given: QuerySet, progress: Progress) -> CalibrationReport:
    """The live model. The photos take the place of any earlier ones."""
    with opened(loader) as snapshot:
        checked = labels.check(given.queries, categories_by_id(snapshot)).queries
        queries = [q for q in checked if (q.products or q.absent) and not query_photos.is_too_small(q)]
        if len(queries) < MIN_PHOTOS or all(query.absent for query in queries):
            raise InvalidError(f"Calibrating needs {MIN_PHOTOS} photos with their products' ids, or marked as absent.")
        decoded = query_photos.decoded(queries, given.fetcher)
        kept = [Labelled(photos.to_jpeg(photo.pixels), query.products, query.kind) for query, photo in decoded]
        gathered, copies = _gather(snapshot, kept, len(kept), progress)
    refuse_copies([queries[place] for place in copies])
    calibration = _fitted(snapshot, gathered)
    with loader.store.write(erasing=True) as connection:
        labelled.replace(connection, kept)
        models.calibrate(connection, snapshot.model.record, calibration)
    return CalibrationReport(len(queries), sum(query.absent for query in queries))


def calibrate_candidate(loader: ModelLoader, progress: Progress) -> int:
    """On the photos that are kept, but for those that have joined the catalog since. Returns their number."""
    with loader.store.read() as connection:
        if not (total := labelled.count(connection)) or not products.count(connection):
            return 0
    with opened(loader, "candidate") as snapshot:
        gathered, copies = _gather(snapshot, labelled.each(snapshot.connection), total, progress)
    if gathered:
        calibration = _fitted(snapshot, gathered)
        with loader.store.write() as connection:
            models.calibrate(connection, snapshot.model.record, calibration)
    return total - len(copies)


def _gather(
    snapshot: Snapshot, kept: Iterable[Labelled], total: int, progress: Progress
) -> tuple[list[Sample], list[int]]:
    """The samples, and the places of the photos that were left out as copies of the catalog's."""
    originals, stocked = Originals(snapshot), products.count(snapshot.connection)
    gathered, copies = list[Sample](), []
    for place, photo in enumerate(kept):
        progress("Calibrating", place + 1, total)
        look = glance(snapshot.model, photos.decode(photo.jpeg))
        if originals.have(look.pixels, suspects(snapshot, look.descriptor, SearchResult())):
            copies.append(place)
            continue
        right = {entry.key for entry in products.by_ids(snapshot.connection, photo.ids).values()}
        related = None if photo.ids and not right else bool(right) or photo.kind == "sibling"
        gathered += samples(snapshot, look, right, related)
        if right and place % _UNSTOCKED == 0 and len(right) < stocked:
            gathered += samples(snapshot, look, set(), None, without=right)
    return gathered, copies


def _fitted(snapshot: Snapshot, gathered: list[Sample]) -> dict[str, object]:
    return as_json(Calibration(snapshot.model.calibration.trust, fit(gathered, SHIPPED, _PULL)))
