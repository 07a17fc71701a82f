"""The database behind a catalog: connections, transactions, the writer's lock and format upgrades."""

import contextlib
import hashlib
import itertools
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from filelock import FileLock, Timeout

from packlens import migrations
from packlens.encoder.cache import cache_folder
from packlens.errors import BusyError, CatalogError
from packlens.indexer.store import schema
from packlens.indexer.store.access import advisory, engines
from packlens.indexer.store.access.identity import Identity

Connection = sa.Connection
Location = str | os.PathLike[str]
T = TypeVar("T")

DATABASE = "catalog.sqlite"
WRITER_WAIT = 10.0  # Seconds. Single edits queue; a second long job is refused.
_DRAFTS = ".index*." + "[0-9a-f]" * 8  # What a process leaves that is killed while it writes the index file.


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Lists short enough for one SQL statement."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


class Store:
    """A catalog's database: a SQLite file in a folder, or a PostgreSQL URL. Only writing creates it."""

    def __init__(self, location: Location) -> None:
        self._ready = False
        self._opening = threading.Lock()
        self._identity: Identity | None = None
        self._writer = threading.local()  # Has the `holder` of this thread's lock on PostgreSQL.
        if url := engines.postgres_url(str(location)):
            self.name = engines.shown(url)
            self.file: Path | None = None
            self.folder = cache_folder() / f"catalog-{hashlib.sha256(self.name.encode()).hexdigest()[:16]}"
            self._engine = engines.postgres_engine(url)
        else:
            self.name, self.folder = str(location), Path(location).absolute()
            if os.path.isfile(self.folder):  # noqa: PTH113 (Path.is_file can raise)
                raise CatalogError(f"{self.name} is a file. A catalog is a folder.")
            self.file = self.folder / DATABASE
            self._engine = engines.sqlite_engine(self.file)
            self._identity = Identity(self.name, self.file)

    def close(self) -> None:
        self._engine.dispose()
        self._ready = False
        if self._identity:
            self._identity.last = None

    def exists(self) -> bool:
        """Whether a catalog is stored here. One in an older format is backed up and upgraded first."""
        if not self._ready:
            with self._opening:
                found = self.stored_format()
                if found and found != migrations.FORMATS[-1]:
                    self._upgrade(found)
                self._ready = found is not None
        return self._ready

    def is_blank(self) -> bool:
        """Whether nothing was ever indexed here."""
        if not self.stored_format():
            return True
        with self.transaction() as connection:
            return connection.scalar(sa.select(schema.models.c.key).limit(1)) is None

    def emptiness(self) -> CatalogError:
        return CatalogError(f"The catalog at {self.name} is empty. Fill it with: packlens index SOURCE")

    def stored_format(self) -> str | None:
        """None where no catalog is stored. Raises for a format that this release does not know."""
        if self.file and not os.path.exists(self.file):  # noqa: PTH110 (Path.exists can raise)
            return None
        with self.transaction() as connection:
            found = migrations.stored_format(connection)
        if found is None or found in migrations.FORMATS:
            return found
        self.close()
        if not found.isdigit():
            raise CatalogError(f"{self.name} holds another application's tables. Give packlens an empty database.")
        raise CatalogError(f"The catalog at {self.name} has format {found}, from a newer release. Upgrade packlens.")

    def read(self) -> contextlib.AbstractContextManager[sa.Connection]:
        """One consistent view of the catalog, whatever writers do meanwhile."""
        if not self.exists():
            raise CatalogError(f"There is no catalog at {self.name}. Make one with: packlens index SOURCE")
        return self.transaction()

    def write(self, *, erasing: bool = False) -> contextlib.AbstractContextManager[sa.Connection]:
        """A transaction that commits whole or not at all. Hold `writer` to change products or models.

        If `erasing`, what it deletes cannot be read from a SQLite file afterwards.
        """
        if not self.exists():
            self.migrate(migrations.FORMATS[-1])
        return self.transaction(write=True, erasing=erasing)

    @contextlib.contextmanager
    def transaction(self, *, write: bool = False, erasing: bool = False) -> Iterator[sa.Connection]:
        """A transaction on the database in whatever format it has."""
        with self._connection() as connection, self._begun(connection, write):
            if erasing and self.file:
                connection.exec_driver_sql("PRAGMA secure_delete = ON")
            yield connection

    @contextlib.contextmanager
    def writer(self) -> Iterator[None]:
        """The right to change the catalog. It ends with its process, however that ends."""
        self.exists()
        with self._lock():
            self.stored_format()  # A newer release may have upgraded the catalog since this process opened it.
            for draft in self.folder.glob(_DRAFTS):
                with contextlib.suppress(OSError):
                    draft.unlink()
            yield

    def set_aside(self) -> None:
        """Rename a damaged SQLite file, so that a new one can take its place."""
        self.close()
        with self._lock():
            prefix = f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-"
            # The log first: beside a new file it would be taken for that file's own.
            for file in sorted(self.folder.glob(f"{DATABASE}*"), reverse=True):
                file.rename(file.with_name(prefix + file.name))

    def migrate(self, to_format: str) -> None:
        """Create the tables, or bring them up to `to_format`, in one transaction."""
        self._make_folder()
        with self._connection() as connection:
            if self.file:
                raw: Any = connection.connection.driver_connection
                raw.execute("PRAGMA journal_mode = WAL")
                # Rebuilding a table with foreign keys on would delete its children's rows.
                raw.execute("PRAGMA foreign_keys = OFF")
            with self._begun(connection, write=True):
                migrations.upgrade(connection, to_format)

    def copy_to(self, target: "Store", finish: Callable[[sa.Connection], None] | None = None) -> None:
        """Replace all that `target` holds by one consistent view of this store. `finish` joins the transaction."""
        target.migrate(str(self.stored_format()))
        with self.transaction() as source, target.transaction(write=True) as sink:
            layout, names = sa.MetaData(), sa.inspect(source).get_table_names()
            layout.reflect(sink, only=lambda name, _: name in names)
            for table in reversed(layout.sorted_tables):
                sink.execute(table.delete())
            for table in layout.sorted_tables:
                step = 1 if table.name == "files" else 200
                for rows in source.execute(table.select().execution_options(yield_per=step)).partitions():
                    sink.execute(table.insert(), [row._asdict() for row in rows])
                if not target.file and "key" in table.c:
                    sequence = sa.func.pg_get_serial_sequence(table.name, "key")
                    sink.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.key))))
            if finish:
                finish(sink)

    def _upgrade(self, found: str) -> None:
        with self._lock():
            if self.stored_format() == found:
                with contextlib.closing(Store(self.folder / f"backup-format-{found}")) as backup:
                    self.copy_to(backup)
                self.migrate(migrations.FORMATS[-1])

    @contextlib.contextmanager
    def _begun(self, connection: sa.Connection, write: bool) -> Iterator[None]:
        """A transaction, unless the database is no longer the one that was opened, or the writer's lock is lost."""
        connection.execution_options(packlens_write=write)
        if identity := self._identity:
            last = identity.last
            with connection.begin():
                began = identity.verify(connection, last)
                yield
                if write:
                    identity.count_write(connection, began)
            if write:
                identity.committed(began)
            return
        if not write:
            connection.execution_options(isolation_level="REPEATABLE READ")
        with connection.begin():
            holder = getattr(self._writer, "holder", None)
            if write and holder and not advisory.is_held(connection, holder):
                raise CatalogError(f"The connection that held the lock on {self.name} broke. Run the command again.")
            yield

    def _make_folder(self) -> None:
        if self._identity:
            self._identity.require_file()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CatalogError(f"The folder {self.folder} cannot be made: {error.strerror}.") from error

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        if self._identity:
            self._identity.require_file()
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            if failure := engines.failure(self.name, getattr(error, "orig", error)):
                raise failure from error
            raise

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        busy = BusyError(f"Another import, training run or edit is writing to {self.name}. Try again after it.")
        self._make_folder()
        with contextlib.ExitStack() as held:
            if self.file:
                try:
                    held.enter_context(FileLock(self.folder / "writer.lock", timeout=WRITER_WAIT))
                except Timeout:
                    raise busy from None
                except OSError as error:
                    raise CatalogError(f"{self.name} cannot be written: {error.strerror}.") from error
            else:
                connection = held.enter_context(self._connection())
                if not (holder := held.enter_context(advisory.holding(connection, WRITER_WAIT))):
                    raise busy
                self._writer.holder = holder
                held.callback(delattr, self._writer, "holder")
            yield
