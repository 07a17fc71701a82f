"""Rebuilds the live model, perhaps on another backbone or reader, beside the live one. Hold the writer's lock."""

from packlens.indexer import models, rebuilding
from packlens.indexer.encoders import Encoders
from packlens.indexer.store import Store
from packlens.records import Progress


def reindex(
    store: Store,
    encoders: Encoders,
    backbone: str | None,
    reader: str | None,
    keep: bool,
    ray: str | None,
    progress: Progress,
) -> None:
    """A trained model is trained again where its features change, and copied where they do not."""
    with store.read() as connection:
        live = models.require(connection, "live")
        extraction = live.extraction.changed(backbone, reader)
        extractor = encoders.extractor_for(connection, extraction)
    if keep and (backbone or reader) and (extraction, extractor.fingerprint) == (live.extraction, live.fingerprint):
        return  # Already done. A copy swapped in would displace the model that a rollback returns to.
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
    rebuilding.finish_candidate(store, encoders, keep, progress)
