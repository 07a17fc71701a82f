"""The log of changed products, by which caches and waiting models catch up."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from packlens.indexer.store.schema import changes

KEPT = 20_000  # Rows. A cache that is further behind is loaded or built anew.
_LAST = sa.select(changes.c.key, changes.c.token).order_by(changes.c.key.desc()).limit(1)


@dataclass(frozen=True)
class Revision:
    """A point in the catalog's history."""

    number: int = 0
    token: str = ""

    def __str__(self) -> str:
        return f"{self.number}-{self.token}"


def log(connection: sa.Connection, product_keys: Collection[int]) -> None:
    if product_keys:
        token = secrets.token_hex(8)
        connection.execute(changes.insert(), [{"product": key, "token": token} for key in product_keys])
        connection.execute(changes.delete().where(changes.c.key <= revision(connection).number - KEPT))


def revision(connection: sa.Connection) -> Revision:
    return Revision(*connection.execute(_LAST).first() or ())


def since(connection: sa.Connection, seen: Revision) -> list[int] | None:
    """The products changed after `seen`; None where that is trimmed, or is not part of this catalog's history."""
    token = connection.scalar(sa.select(changes.c.token).where(changes.c.key == seen.number))
    return after(connection, seen.number) if token == seen.token else None


def after(connection: sa.Connection, number: int) -> list[int] | None:
    """The products changed after a revision's number; None where the log does not reach back to it."""
    if connection.scalar(sa.select(changes.c.key).where(changes.c.key == number)) is None:
        return None
    return list(connection.scalars(sa.select(changes.c.product).where(changes.c.key > number).distinct()))
