"""Each product's title as the text tower understood it."""

from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from packlens.encoder.features import Title
from packlens.indexer.store.database import batches
from packlens.indexer.store.gallery import from_blob, to_blob
from packlens.indexer.store.products import StoredProduct
from packlens.indexer.store.schema import titles

_MINE = (
    titles.c.product.in_(sa.bindparam("keys", expanding=True)),
    titles.c.fingerprint == sa.bindparam("of"),
)
_OF_PRODUCTS = titles.select().where(*_MINE)


def of_products(connection: sa.Connection, fingerprint: str, product_keys: Iterable[int]) -> dict[int, Title]:
    """A product from before format 2 has none until it is changed, trained on or reindexed."""
    results = (connection.execute(_OF_PRODUCTS, {"of": fingerprint, "keys": keys}) for keys in batches(product_keys))
    return {row.product: Title(row.text, row.meaning and from_blob(row.meaning)) for rows in results for row in rows}


def outdated(connection: sa.Connection, fingerprint: str, stored: Collection[StoredProduct]) -> dict[int, str]:
    """By product, the texts that differ from those whose meanings are stored."""
    known = of_products(connection, fingerprint, [entry.key for entry in stored])
    texts = {entry.key: entry.product.name for entry in stored}
    return {key: text for key, text in texts.items() if text != known.get(key, Title()).text}


def save(connection: sa.Connection, fingerprint: str, by_product: Mapping[int, Title]) -> None:
    """In place of what these products had. They must fit one statement."""
    if by_product:
        connection.execute(titles.delete().where(*_MINE), {"of": fingerprint, "keys": list(by_product)})
        blobs = {key: None if title.meaning is None else to_blob(title.meaning) for key, title in by_product.items()}
        rows = [{"product": key, "text": title.text, "meaning": blobs[key]} for key, title in by_product.items()]
        connection.execute(titles.insert().values(fingerprint=fingerprint), rows)
