"""The labelled photos that a manager calibrated on. They are kept so that every later model can be calibrated too."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from packlens.indexer.store.schema import labelled


@dataclass(frozen=True)
class Labelled:
    """A reduced copy of a photo, the ids of the products that it shows, and its `kind` as in a table of queries."""

    jpeg: bytes
    ids: tuple[str, ...]
    kind: str


def replace(connection: sa.Connection, photos: Iterable[Labelled]) -> None:
    connection.execute(labelled.delete())
    for photo in photos:
        connection.execute(labelled.insert(), vars(photo))


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(labelled)).scalar_one()


def each(connection: sa.Connection) -> Iterator[Labelled]:
    """One at a time, in the order they were given."""
    for key in connection.scalars(sa.select(labelled.c.key).order_by(labelled.c.key)).all():
        row = connection.execute(labelled.select().where(labelled.c.key == key)).one()
        yield Labelled(row.jpeg, tuple(row.ids), row.kind)
