"""Rebuilds the live model, perhaps on another backbone or reader, beside the live one. Hold the writer's lock."""

from packlens.encoder.calibration import Calibration
from packlens.indexer import swap
from packlens.indexer.extract.additions import add_labels
from packlens.indexer.extract.missing import extract_missing
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.reader_choice import choose_reader, is_chosen, remember_choice
from packlens.indexer.store import models, products
from packlens.indexer.store.database import batches
from packlens.records import Progress, as_json
from packlens.trainer.own_calibration import calibrate_candidate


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
        record = models.training_record(connection, live.record)
        listed = (
            entry.product
            for chunk in batches(products.keys(connection))
            for entry in products.by_keys(connection, chunk).values()
        )
        may_change = not reader and not is_chosen(loader.store)
        suited = choose_reader(listed, live.record.extraction.reader, may_change=may_change).reader
    extraction = live.record.extraction.changed(backbone, reader or suited)
    extractor = loader.extractor(extraction)
    remember_choice(loader.store, reader)
    extract_missing(loader.store, extractor.fingerprint, lambda: extractor, progress, ray)
    labelled = add_labels(loader.store, extractor, progress)
    if live.record.files and (labelled or extractor.fingerprint != live.record.fingerprint):
        from packlens.trainer.train import train_like  # It imports torch.

        train_like(loader, live, record, extraction, progress)
    else:
        files = live.files()
        with loader.store.write() as connection:
            copy = models.add_candidate(connection, extraction, extractor.fingerprint, files, record)
            if files:
                models.calibrate(connection, copy, as_json(Calibration(live.calibration.trust)))
    swap.catch_up(loader, "candidate", progress)
    calibrate_candidate(loader, progress)
    if keep:
        swap.swap_in(loader, "candidate", progress, renewal=extraction == live.record.extraction)
