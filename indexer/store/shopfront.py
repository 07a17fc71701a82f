"""What the site's settings let shoppers see, as one moment of the catalog has it."""

import sqlalchemy as sa

from packlens.indexer.store.schema import settings

_SHOPFRONT = sa.select(settings.c.value).where(settings.c.name == "site:shopfront")


def published(connection: sa.Connection) -> list[str]:
    """The names of the attributes that are not private."""
    return list((connection.scalar(_SHOPFRONT) or {}).get("published", ()))


def match_from(connection: sa.Connection) -> float | None:
    """The confidence from which the shop wants a `match`, where it has said so."""
    return (connection.scalar(_SHOPFRONT) or {}).get("match_from")
