"""Rebuilds the live model, perhaps on another backbone or reader, beside the live one. Hold the writer's lock."""

from packlens.indexer import swap
from packlens.indexer.extract.missing import extract_missing
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import models, products
from packlens.records import Progress


def reindex(
    loader: ModelLoader,
    backbone: str | None,
    reader: str | None,
    keep: bool,
    ray: str | None,
    progress: Progress,
) -> None:
    """A trained model is trained again where its features change, and copied where they do not."""
    with loader.store.read() as connection:
        live = loader.load(connection)
        record, learnt = models.training_record(connection, live.record), live.learnt(connection)
    extraction = live.record.extraction.changed(backbone, reader)
    extractor = loader.extractor(extraction)
    extract_missing(loader.store, extractor.fingerprint, lambda: extractor, progress, ray)
    if live.record.files and extractor.fingerprint != live.record.fingerprint:
        from packlens.trainer.train import train_like  # It imports torch.

        train_like(loader, live, record, extraction, progress)
    else:
        files = live.files()
        with loader.store.write() as connection:
            copy = models.add_candidate(connection, extraction, extractor.fingerprint, files, record)
            models.calibrate(connection, copy, live.record.calibration)
            models.mark_learnt(connection, copy, products.by_keys(connection, learnt))
    if keep:
        swap.swap_in(loader, "candidate", progress, renewal=extraction == live.record.extraction)
    else:
        swap.catch_up(loader, "candidate", progress)
