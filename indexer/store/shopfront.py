"""What the site's settings let shoppers see, as one moment of the catalog has it."""

import sqlalchemy as sa

from packlens.indexer.store.schema import settings

_SHOPFRONT = sa.select(settings.c.value).where(settings.c.name == "site:shopfront")


def published(connection: sa.Connection) -> list[str]:
    """The names of the attributes that are not private."""
    return list((connection.scalar(_SHOPFRONT) or {}).get("published", ()))
