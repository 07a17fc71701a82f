"""Rebuilds the live model, perhaps on another backbone or reader, as the candidate. Hold the writer's lock."""

from packlens.indexer import models, rebuilding
from packlens.indexer.encoders import Encoders
from packlens.indexer.store import Store
from packlens.records import Progress


def rebuild_candidate(
    store: Store, encoders: Encoders, backbone: str | None, reader: str | None, ray: str | None, progress: Progress
) -> None:
    """A trained model is trained again where its features change, and copied where they do not."""
    with store.read() as connection:
        live = models.require(connection, "live")
        extraction = live.extraction.changed(backbone, reader)
        extractor = encoders.extractor_for(connection, extraction)
    rebuilding.extract_missing(store, lambda: extractor, extractor.fingerprint, progress, ray)
    if live.files and extractor.fingerprint != live.fingerprint:
        from packlens.trainer.retraining import train_like  # It imports torch.

        with store.read() as connection:
            train_like(store, connection, live, extraction, extractor.fingerprint, progress)
    else:
        with store.write() as connection:
            files = {name: models.file(connection, digest) for name, digest in live.files.items()}
            record = models.training_record(connection, live)
            models.add_candidate(connection, extraction, extractor.fingerprint, files, record)
