"""Builds a model's features, descriptors and index beside the live ones, and swaps it in. Hold the writer's lock."""

from packlens.encoder.features import Extraction
from packlens.errors import InvalidError
from packlens.indexer.descriptions import describe
from packlens.indexer.extract.additions import add_titles
from packlens.indexer.extract.missing import extract_missing
from packlens.indexer.loaded_model import LoadedModel, ModelLoader
from packlens.indexer.store import changes, models, products
from packlens.indexer.store.database import batches
from packlens.records import Progress

_BATCH = 500


def ensure_live_model(loader: ModelLoader, backbone: str | None, reader: str | None) -> None:
    """Give a new catalog its untrained model. A catalog that has one keeps it."""
    with loader.store.write() as connection:
        live = models.find(connection)
        wanted = (live.extraction if live else Extraction()).changed(backbone, reader)
        if live and wanted == live.extraction:
            return
        if live and products.count(connection):
            raise InvalidError(
                f"This catalog uses {live.extraction.backbone} with the reader {live.extraction.reader}. "
                "To change that, run: packlens reindex --backbone NAME --reader NAME"
            )
    fingerprint = loader.extractor(wanted).fingerprint
    with loader.store.write() as connection:
        models.make_live(connection, models.add_candidate(connection, wanted, fingerprint))


def catch_up(loader: ModelLoader, state: models.State, progress: Progress) -> LoadedModel:
    """Describe, under a model that is not live, every product that has changed since it last was."""
    with loader.store.read() as connection:
        model, now = loader.load(connection, state), changes.revision(connection).number
        changed = changes.after(connection, model.record.described_at)
        keys = products.keys(connection) if changed is None else changed
    extract_missing(loader.store, model.record.fingerprint, lambda: model.extractor, progress)
    add_titles(loader.store, model.record.fingerprint, lambda: model.extractor, keys, progress)
    for number, chunk in enumerate(batches(keys, _BATCH)):
        with loader.store.write() as connection:
            describe(connection, model, chunk)
        progress("Describing", number * _BATCH + len(chunk), len(keys))
    with loader.store.write() as connection:
        models.mark_described(connection, model.record, now)
    return model


def swap_in(loader: ModelLoader, state: models.State, progress: Progress, *, renewal: bool = False) -> None:
    """A `renewal` takes the live model's place, and leaves the previous one to roll back to."""
    model = catch_up(loader, state, progress)
    with loader.store.read() as reading, model.index.going_live(reading), loader.store.write() as connection:
        models.make_live(connection, model.record, renewal=renewal)
