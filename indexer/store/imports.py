"""What each source's last imports were given, and what came of them."""

import datetime
from dataclasses import dataclass

import sqlalchemy as sa

from packlens.indexer.store.schema import sources


@dataclass(frozen=True)
class SourceStatus:
    """When it last `succeeded` and, if a feed has `failed` since, when and why. Times are ISO, or empty.

    `link` and `currency` are remembered for its next import. A feed's `stamp` tells whether it has changed.
    """

    succeeded: str = ""
    failed: str = ""
    error: str = ""
    link: str = ""
    currency: str = ""
    feed: bool = False
    stamp: str = ""


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def by_name(connection: sa.Connection) -> dict[str, SourceStatus]:
    return {name: SourceStatus(**record) for name, record in connection.execute(sources.select())}


def save(connection: sa.Connection, name: str, status: SourceStatus) -> None:
    connection.execute(sources.delete().where(sources.c.name == name))
    connection.execute(sources.insert(), {"name": name, "record": vars(status)})
