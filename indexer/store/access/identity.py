"""Notices that a SQLite catalog was deleted or replaced under a process that has it open."""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from packlens.errors import CatalogError
from packlens.indexer.store.access.engines import inode

_EPOCH = 1_700_000_000  # So that a time fits the header's 32 bits.


@dataclass(frozen=True)
class Sighting:
    """A file's header has its `mark`, which is random and negative or the time of a restore, and counts its `writes`.

    So even an older copy of the same catalog that is written over the file is told from it. `since` is when this
    process first saw the mark.
    """

    inode: int | None
    mark: int
    writes: int
    since: int


class Identity:
    """Of the database file that a store has used so far. A restore is the one replacement that it follows."""

    def __init__(self, name: str, file: Path) -> None:
        self._name, self._file = name, file
        self.last: Sighting | None = None

    def require_file(self) -> None:
        """Call before anything that would make the file or its folder anew."""
        if self.last and inode(self._file) is None:
            raise self._lost("deleted or moved")

    def verify(self, connection: sa.Connection, last: Sighting | None) -> Sighting:
        """Call first in a transaction, with what was `last` before it began."""
        mark, writes = _header(connection, "application_id"), _header(connection, "user_version")
        now = Sighting(inode(self._file), mark, writes, last.since if last and last.mark == mark else _now())
        restored = last and mark != last.mark and mark >= last.since
        if last and not restored and (now.inode != last.inode or writes < last.writes or last.mark not in (0, mark)):
            raise self._lost("replaced")
        if mark or writes:  # A file that is still being made is nobody's yet.
            self.last = now
        return now

    def count_write(self, connection: sa.Connection, began: Sighting) -> None:
        """Call last in a transaction that writes."""
        if inode(self._file) != began.inode:
            raise self._lost("deleted or replaced")
        connection.exec_driver_sql(f"PRAGMA user_version = {began.writes + 1}")
        if not _header(connection, "application_id"):
            connection.exec_driver_sql(f"PRAGMA application_id = {-1 - secrets.randbits(30)}")

    def committed(self, began: Sighting) -> None:
        self.last = Sighting(began.inode, began.mark, began.writes + 1, began.since)

    def _lost(self, how: str) -> CatalogError:
        return CatalogError(
            f"The database of {self._name} was {how} while in use, so nothing is read or written. "
            "Start packlens again, or put a backup in its place with: packlens restore BACKUP"
        )


def mark_restored(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA application_id = {_now()}")


def _header(connection: sa.Connection, field: str) -> int:
    return connection.exec_driver_sql(f"PRAGMA {field}").scalar_one()


def _now() -> int:
    return int(time.time()) - _EPOCH
