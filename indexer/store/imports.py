"""What each source's last imports were given, and what came of them."""

from dataclasses import dataclass, field

import sqlalchemy as sa

from packlens.indexer.store.schema import links, sources
from packlens.records import Ending, as_json


@dataclass(frozen=True)
class SourceStatus:
    """When it last `succeeded` and, if it has `failed` since, when and why. Times are ISO, or empty.

    `link` and `currency` are remembered for its next import, which is also held against this one's `ending`.
    """

    succeeded: str = ""
    failed: str = ""
    error: str = ""
    link: str = ""
    currency: str = ""
    feed: bool = False
    ending: Ending = field(default_factory=Ending)


def by_name(connection: sa.Connection) -> dict[str, SourceStatus]:
    return {
        name: SourceStatus(**record | {"ending": Ending(**record["ending"])})
        for name, record in connection.execute(sources.select())
    }


def find(connection: sa.Connection, name: str) -> SourceStatus | None:
    """None for a source that the catalog does not know. One from format 1 has links, and no record yet."""
    linked = connection.scalar(sa.select(links.c.key).where(links.c.source == name).limit(1))
    return by_name(connection).get(name, SourceStatus() if linked else None)


def save(connection: sa.Connection, name: str, status: SourceStatus) -> None:
    connection.execute(sources.delete().where(sources.c.name == name))
    connection.execute(sources.insert(), {"name": name, "record": as_json(status)})
