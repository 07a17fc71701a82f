"""Keeps a Tantivy index of the products equal to the database.

Like the FAISS file, the stored index is only a cache, and is replaced whole. A process unpacks a copy of its own
and replays the change log on that, so processes share no lock, and the catalog's folder may be read-only.
"""

import contextlib
import json
import threading
import zipfile
from collections.abc import Collection
from pathlib import Path

import tantivy

from packlens.encoder.cache import replacing
from packlens.indexer.loaded_model import LoadedModel
from packlens.indexer.store import changes, products, profiles
from packlens.indexer.store.changes import Revision
from packlens.indexer.store.database import Connection, batches
from packlens.scratch import Scratch
from packlens.search.text import fields

WORDS_FILE = "index-words.zip"
_REPLAY_LIMIT = 500  # Changes. After more, the file is written again to spare the next process.
_WRITER_BYTES = 50_000_000
# A missing or damaged file, or a full disk. Tantivy reports all of its failures as ValueError.
_UNUSABLE = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile)


def searcher(connection: Connection, model: LoadedModel) -> tantivy.Searcher:
    """An unchanging view of the index, at least as new as what `connection` sees."""
    return model.cache(_WordIndex).refresh(connection, model)


class _Copy:
    """An index that is empty, or unpacked from `archive`, in a temporary folder that goes when this does."""

    def __init__(self, archive: zipfile.ZipFile | None = None, *, in_memory: bool = False) -> None:
        self._scratch = None if in_memory else Scratch()
        folder = str(self._scratch.path) if self._scratch else None
        self.revision = Revision()
        self._saved: Revision | None = None
        if archive:
            archive.extractall(folder)  # It verifies the checksums, which Tantivy does not.
            self.revision = self._saved = Revision(*json.loads(archive.comment)["revision"])
        self.index = tantivy.Index(fields.SCHEMA, folder)
        self.index.config_reader("manual")

    def update(self, connection: Connection, model: LoadedModel, changed: Collection[int] | None) -> "_Copy":
        """Indexes the `changed` products again, or all for the first time."""
        if changed is None or changed:
            with self.index.writer(_WRITER_BYTES, 1) as writer:
                for key in changed or ():
                    writer.delete_documents_by_term("key", key)
                for keys in batches(products.keys(connection) if changed is None else changed):
                    stored = products.by_keys(connection, keys)
                    labels = profiles.of_products(connection, model.record.key, stored)
                    for entry, profile in zip(stored.values(), labels, strict=True):
                        writer.add_document(fields.document(entry, profile))
            self.index.reload()
        self.revision = changes.revision(connection)
        if self._scratch and (not self._saved or self.revision.number - self._saved.number > _REPLAY_LIMIT):
            with contextlib.suppress(OSError):  # A full or read-only disk must not stop a search.
                self._save(self._scratch.path, model)
            self._saved = self.revision
        return self

    def _save(self, folder: Path, model: LoadedModel) -> None:
        model.folder.mkdir(parents=True, exist_ok=True)
        with replacing(model.folder / WORDS_FILE) as draft, zipfile.ZipFile(draft, "w") as archive:
            facts = {"kind": _kind(model), "revision": [self.revision.number, self.revision.token]}
            archive.comment = json.dumps(facts).encode()
            for file in folder.iterdir():
                archive.write(file, file.name)


class _WordIndex:
    def __init__(self) -> None:
        self._copy: _Copy | None = None
        self._lock = threading.Lock()

    def refresh(self, connection: Connection, model: LoadedModel) -> tantivy.Searcher:
        now = changes.revision(connection)
        with self._lock:
            copy, self._copy = self._copy, None  # A failure below must not leave half an update.
            # A search that began before another thread's refresh may use the newer index.
            if copy is None or (copy.revision != now and copy.revision.number <= now.number):
                copy = _caught_up(copy, connection, model)
            self._copy = copy
            return copy.index.searcher()


def _caught_up(copy: _Copy | None, connection: Connection, model: LoadedModel) -> _Copy:
    """From the copy in use, from the file, or from the database: the first that works."""
    with contextlib.suppress(*_UNUSABLE):
        if copy and (changed := changes.since(connection, copy.revision)) is not None:
            return copy.update(connection, model, changed)
    with contextlib.suppress(*_UNUSABLE), zipfile.ZipFile(model.folder / WORDS_FILE) as archive:
        facts = json.loads(archive.comment)
        changed = changes.since(connection, Revision(*facts["revision"]))
        if facts["kind"] == _kind(model) and changed is not None:
            return _Copy(archive).update(connection, model, changed)
    with contextlib.suppress(*_UNUSABLE):
        return _Copy().update(connection, model, None)
    return _Copy(in_memory=True).update(connection, model, None)


def _kind(model: LoadedModel) -> str:
    """Labels' words depend on the reader, but not on training."""
    return f"{fields.LAYOUT} {model.record.fingerprint}"
