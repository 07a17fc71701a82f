"""Connects to a catalog's database, SQLite or PostgreSQL, and words its failures."""

import re
import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from packlens.errors import CatalogError, import_extra

_CONNECT_SECONDS = "10"  # The driver would wait two minutes for a host that does not answer.
_SHOWN_OPTIONS = ("host", "port", "dbname", "options", "service")  # Any other may be a secret.
_UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)


class DamageError(CatalogError):
    """The database's own bytes are wrong, so that only a backup helps."""


class _Stopgap(sqlite3.Connection):
    """Only reads, and serves one transaction, so that the next one finds out whether the disk can be written."""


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
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(file)), creator=lambda: _open(file), max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def note(connection: Any, record: Any) -> None:
        record.info["inode"] = _inode(file)

    @sa.event.listens_for(engine, "checkin")
    def drop(connection: Any, record: Any) -> None:
        if isinstance(connection, _Stopgap):
            record.invalidate()

    @sa.event.listens_for(engine, "checkout")
    def follow(connection: Any, record: Any, proxy: Any) -> None:
        # A restore moves a damaged file aside. A pooled connection would go on reading and writing it there.
        if _inode(file) not in (record.info["inode"], None):
            raise sa.exc.DisconnectionError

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
        return _connect(str(file), sqlite3.Connection)
    except sqlite3.OperationalError as error:
        code, logged = error.sqlite_errorcode & 0xFF, _inode(file.with_name(f"{file.name}-wal")) is not None
        if code not in (*_UNWRITABLE, sqlite3.SQLITE_CANTOPEN) or _inode(file) is None:
            raise
        # With no log, nothing has the database open and all of it is in the one file.
        return _connect(f"{file.as_uri()}?mode=ro&{'readonly_shm' if logged else 'immutable'}=1", _Stopgap)


def _connect(name: str, kind: type[sqlite3.Connection]) -> sqlite3.Connection:
    # With no isolation level the engine begins each transaction itself, so that DDL is inside it too.
    connection = kind(name, timeout=60, isolation_level=None, check_same_thread=False, uri=kind is _Stopgap)
    try:
        for pragma in ("foreign_keys = ON", "journal_size_limit = 67108864", "schema_version"):
            connection.execute(f"PRAGMA {pragma}").close()
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except OSError:
        return None
