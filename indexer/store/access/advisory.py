"""The writer's lock on PostgreSQL. It belongs to one connection, and is lost if that breaks."""

import contextlib
import time
from collections.abc import Iterator

import sqlalchemy as sa

_WRITER = 0x7061636B
_FENCE = _WRITER + 1  # Shared by a writer's transactions, so that the next writer can wait for them to end.
_HELD = sa.text(
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = :lock AND pid = :holder AND granted"
)


@contextlib.contextmanager
def holding(connection: sa.Connection, seconds: float) -> Iterator[int | None]:
    """The id of the server process that holds the lock for us; None if it stayed busy."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    deadline = time.monotonic() + seconds
    while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_WRITER))):
        if time.monotonic() > deadline:
            yield None
            return
        time.sleep(0.1)
    try:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_FENCE)))
        yield connection.scalar(sa.select(sa.func.pg_backend_pid()))
    finally:
        with contextlib.suppress(sa.exc.DBAPIError):
            connection.execute(sa.select(sa.func.pg_advisory_unlock(_WRITER)))


def is_held(connection: sa.Connection, holder: int) -> bool:
    """If so, no other writer begins before this transaction has ended."""
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock_shared(_FENCE)))
    return bool(connection.scalar(_HELD, {"lock": _WRITER, "holder": holder}))
