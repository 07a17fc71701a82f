"""Makes again whatever derives from the database and is missing or wrong."""

from dataclasses import dataclass

from packlens.indexer.descriptions import record_changes
from packlens.indexer.extract.missing import extract_missing
from packlens.indexer.index.lookup import Lookup
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import descriptors, gallery
from packlens.indexer.store.access.integrity import verify
from packlens.records import Progress


@dataclass(frozen=True)
class CheckReport:
    """What was wrong and has been mended, a sentence each."""

    repairs: tuple[str, ...]


def check(loader: ModelLoader, progress: Progress) -> CheckReport:
    """Verify the database first."""
    store, repairs = loader.store, []
    with store.read() as connection:
        verify(store, connection)
        model = loader.load(connection)
    if extracted := extract_missing(store, model.record.fingerprint, lambda: model.extractor, progress):
        repairs.append(f"Extracted the features of {extracted:,} photos again.")
    with store.write() as connection:
        if lacking := descriptors.lacking(connection, model.record.key):
            record_changes(connection, model, lacking)
            repairs.append(f"Described {len(lacking):,} products again.")
        gallery.sweep(connection)
    with store.read() as connection:
        if not Lookup(store.folder, model.record).mend_file(connection):
            repairs.append("Rebuilt the index file, which was missing, damaged or out of step.")
    return CheckReport(tuple(repairs))
