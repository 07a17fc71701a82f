"""Builds a model's features and descriptors beside the live ones, and swaps it in. Hold the writer's lock."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import sqlalchemy as sa

from packlens.encoder.features import Extraction
from packlens.errors import CatalogError, InvalidError
from packlens.indexer import gallery, models, products, schema
from packlens.indexer.describing import describe
from packlens.indexer.encoders import Encoders
from packlens.indexer.jobs import Extracted, Job
from packlens.indexer.models import Model
from packlens.indexer.store import Store, batches
from packlens.indexer.workers import extract_all
from packlens.records import Progress

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

_BATCH = 500


def ensure_live_model(store: Store, encoders: Encoders, backbone: str | None, reader: str | None) -> None:
    """Give a new catalog its untrained model. A catalog that has one keeps it."""
    with store.write() as connection:
        live = models.find(connection)
        filled = connection.scalar(sa.select(schema.photos.c.key).limit(1)) is not None
    wanted = (live.extraction if live else Extraction()).changed(backbone, reader)
    if live and wanted == live.extraction:
        return
    if live and filled:
        raise InvalidError(
            f"This catalog uses {live.extraction.backbone} with the reader {live.extraction.reader}. "
            "To change that, run: packlens reindex --backbone NAME --reader NAME"
        )
    fingerprint = encoders.extractor_for(None, wanted).fingerprint
    with store.write() as connection:
        model = models.add_candidate(connection, wanted, fingerprint)
        models.make_live(connection, model, products.revision(connection).number)


def extract_missing(
    store: Store,
    extractor: Callable[[], "Extractor"],
    fingerprint: str,
    progress: Progress,
    ray: str | None = None,
) -> int:
    """Extract, from the catalog's own copies, the photos that lack features of a fingerprint. Returns how many."""
    features, photos = schema.features.c, schema.photos.c
    extracted = sa.exists().where(features.hash == photos.hash, features.fingerprint == fingerprint)
    with store.read() as connection:
        missing = connection.scalars(sa.select(photos.hash).where(~extracted).distinct()).all()

    def jobs() -> Iterator[tuple[str, Job]]:
        for digest in missing:
            with store.read() as connection:
                jpeg = gallery.image(connection, digest)
            yield digest, Job(jpeg)

    with contextlib.closing(extract_all(jobs(), extractor, ray)) as outcomes:
        for done, (digest, outcome) in enumerate(outcomes, 1):
            if not isinstance(outcome, Extracted):
                raise CatalogError(f"The catalog's copy of photo {digest} {outcome}. Restore a backup.")
            with store.write() as connection:
                gallery.save_features(connection, digest, fingerprint, outcome.features)
            progress("Extracting", done, len(missing))
    return len(missing)


def extract_for(store: Store, encoders: Encoders, model: Model, progress: Progress) -> int:
    def extractor() -> "Extractor":
        with store.read() as connection:
            return encoders.extractor(connection, model)

    return extract_missing(store, extractor, model.fingerprint, progress)


def catch_up(store: Store, encoders: Encoders, state: models.State, progress: Progress) -> Model:
    """Describe, under a model that is not live, every product that has changed since it last was."""
    with store.read() as connection:
        model, now = models.require(connection, state), products.revision(connection).number
        changed = sa.select(schema.changes.c.product).where(schema.changes.c.key > model.described_at)
        wanted = sa.true() if model.described_at < 0 else schema.products.c.key.in_(changed)
        keys = connection.scalars(sa.select(schema.products.c.key).where(wanted)).all()
    extract_for(store, encoders, model, progress)
    for number, chunk in enumerate(batches(keys, _BATCH)):
        with store.write() as connection:
            describe(connection, encoders, model, chunk)
        progress("Describing", number * _BATCH + len(chunk), len(keys))
    with store.write() as connection:
        models.mark_described(connection, model, now)
    return model


def swap_in(store: Store, encoders: Encoders, state: models.State, progress: Progress) -> None:
    model = catch_up(store, encoders, state, progress)
    with store.write() as connection:
        models.make_live(connection, model, products.revision(connection).number)


def finish_candidate(store: Store, encoders: Encoders, keep: bool, progress: Progress) -> None:
    (swap_in if keep else catch_up)(store, encoders, "candidate", progress)
