"""Backup and restore."""

import contextlib

from packlens import migrations
from packlens.errors import CatalogError, ConfirmationError, InvalidError
from packlens.indexer.store import models
from packlens.indexer.store.access import identity
from packlens.indexer.store.access.engines import DamageError
from packlens.indexer.store.access.integrity import verify
from packlens.indexer.store.database import Connection, Location, Store
from packlens.scratch import Scratch


def backup(store: Store, destination: Location) -> None:
    """Copy the catalog to a new folder or an empty PostgreSQL database. A backup is itself a catalog."""
    with store.read(), contextlib.closing(Store(destination)) as target:
        if not target.is_blank():
            raise InvalidError(f"{target.name} already holds a catalog. Give a new place.")
        if not target.file or target.folder.exists():
            store.copy_to(target)
            return
        try:  # A new folder appears only once it is whole, so that nothing else is ever taken for a backup.
            target.folder.parent.mkdir(parents=True, exist_ok=True)
            with Scratch(target.folder.parent) as scratch:
                with contextlib.closing(Store(scratch / target.folder.name)) as draft:
                    draft.name = target.name
                    store.copy_to(draft)
                draft.folder.rename(target.folder)
        except OSError as error:
            raise CatalogError(f"The folder {target.folder} cannot be made: {error.strerror}.") from error


def restore(store: Store, origin: Location, *, confirmed: bool) -> None:
    """Replace the catalog by a backup, in one transaction, so that a running server never sees half of each."""
    store.close()  # What it had open may be gone, which is a reason to restore.
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(contextlib.closing(Store(origin)))
        if source.folder.resolve() == store.folder.resolve():
            raise InvalidError("A catalog cannot be restored from itself.")
        if source.is_blank():
            raise CatalogError(f"{source.name} holds no catalog, or is a backup that did not finish.")
        question = ConfirmationError(f"This would replace all of {store.name} by {source.name}.")
        if source.stored_format() != migrations.FORMATS[-1]:
            # A copy is upgraded, so that the release which made the backup can still open it.
            staged = stack.enter_context(contextlib.closing(Store(stack.enter_context(Scratch()))))
            source.copy_to(staged)
            source = staged
        with source.read() as connection:
            verify(source, connection)
        damaged = _is_damaged(store)
        if not confirmed and (damaged or not store.is_blank()):
            raise question
        if damaged:
            store.set_aside()
        with store.writer():
            source.copy_to(store, _announce)


def _announce(connection: Connection) -> None:
    """Running servers then follow the database, and drop what they have cached."""
    models.renew_tokens(connection)
    identity.mark_restored(connection)


def _is_damaged(store: Store) -> bool:
    """Only a SQLite file's own damage: a catalog that is busy, too new or on a full disk must stay in place."""
    try:
        if store.file and store.stored_format():
            with store.read() as connection:
                verify(store, connection)
    except DamageError:
        return True
    return False
