"""Connects to a catalog's database, SQLite or PostgreSQL, and words its failures."""

import re
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from packlens.errors import CatalogError, import_extra

_CONNECT_SECONDS = "10"  # The driver would wait two minutes for a host that does not answer.
_SHOWN_OPTIONS = ("host", "port", "dbname", "options", "service")  # Any other may be a secret.
_UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)


class DamageError(CatalogError):
    """The database's own bytes are wrong, so that only a backup helps."""


def postgres_url(location: str) -> sa.URL | None:
    """None for a folder. No message repeats a URL that was not understood, since a password may be anywhere in it."""
    scheme = re.match(r"\s*([A-Za-z][\w+:]+):/", location)
    if not scheme and not re.search(r"\bpassword\s*=", location):
        return None
    try:
        url = sa.make_url(location.strip())
    except (ValueError, sa.exc.ArgumentError):
        url = None
    if not url or url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise CatalogError(
            "A catalog is a folder, or a URL like postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "In a password, write @ as %40."
        )
    return url.set(drivername="postgresql")


def shown(url: sa.URL) -> str:
    options = {name: value for name, value in url.query.items() if name in _SHOWN_OPTIONS}
    return url.set(query=options).render_as_string(hide_password=True)


def postgres_engine(url: sa.URL) -> sa.Engine:
    import_extra("psycopg", "postgres")
    options = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "utf8", **url.query}
    url = url.set(drivername="postgresql+psycopg", query=options)
    return sa.create_engine(url, max_overflow=-1, pool_pre_ping=True)


def sqlite_engine(file: Path) -> sa.Engine:
    # No connection outlasts its transaction, so an idle catalog has no log. SQLite would apply that to whatever
    # file took the database's place, and corrupt it.
    engine = sa.create_engine("sqlite://", creator=lambda: _open(file), poolclass=sa.NullPool)

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        writes = connection.get_execution_options().get("packlens_write")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def failure(name: str, error: BaseException) -> CatalogError | None:
    """What to tell the user of a driver's error; None where it is a bug of ours."""
    cause = str(error).partition("\n")[0].rstrip(".")
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    state = getattr(error, "sqlstate", None) or ""
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damage(name, cause)
    if code in _UNWRITABLE or state == "53100":
        return CatalogError(f"The catalog at {name} cannot be written ({cause}). If the disk is full, free some space.")
    if state == "42P07":
        return CatalogError(f"{name} holds another application's tables ({cause}). Give packlens an empty database.")
    if type(error).__name__ == "IntegrityError":
        return None
    return CatalogError(f"The catalog at {name} cannot be used: {cause}.")


def damage(name: str, cause: str) -> DamageError:
    return DamageError(f"The database of {name} is damaged ({cause}). Replace it with: packlens restore BACKUP")


def _open(file: Path) -> sqlite3.Connection:
    """Even to read, SQLite makes two files beside the database, which a full or read-only disk does not allow."""
    try:
        return _connect(str(file))
    except sqlite3.OperationalError as error:
        code, logged = error.sqlite_errorcode & 0xFF, inode(file.with_name(f"{file.name}-wal")) is not None
        if code not in (*_UNWRITABLE, sqlite3.SQLITE_CANTOPEN) or inode(file) is None:
            raise
        # With no log, nothing has the database open and all of it is in the one file.
        return _connect(f"{file.as_uri()}?mode=ro&{'readonly_shm' if logged else 'immutable'}=1", uri=True)


def _connect(name: str, *, uri: bool = False) -> sqlite3.Connection:
    # With no isolation level the engine begins each transaction itself, so that DDL is inside it too.
    connection = sqlite3.connect(name, timeout=60, isolation_level=None, check_same_thread=False, uri=uri)
    try:
        for pragma in ("foreign_keys = ON", "journal_size_limit = 67108864", "schema_version"):
            connection.execute(f"PRAGMA {pragma}").close()
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except OSError:
        return None
