"""Products in the store."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from packlens.barcodes import gtin
from packlens.errors import InvalidError, NotFoundError
from packlens.indexer.store.database import batches
from packlens.indexer.store.schema import facets, products
from packlens.records import Product

MAX_KEY_LENGTH = 600  # Of an id, a category or a filterable attribute: PostgreSQL indexes 2,700 bytes.
MAX_PRICE = 10**15
BY_HAND = "added by hand"
"""The source of photos that no import brought, and so none prunes."""

_FIELDS = [field.name for field in dataclasses.fields(Product)]
_BY_KEYS = products.select().where(products.c.key.in_(sa.bindparam("keys", expanding=True)))
_ANY_BARCODE = sa.select(products.c.key).where(products.c.gtin > "").limit(1)


@dataclass(frozen=True)
class StoredProduct:
    """`key` names the product inside the store; `source` first brought it."""

    key: int
    product: Product
    source: str


def folded(text: str) -> str:
    """The spelling under which filters compare."""
    return text.strip().casefold()


def storable(text: str) -> bool:
    """Whether every database takes this text: it has no NUL and no undecodable byte."""
    return "\0" not in text and text.encode(errors="replace").decode() == text


def escaped(text: str) -> str:
    """A text made storable and printable as UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def source_name(given: str) -> str:
    if given == BY_HAND or len(given) > MAX_KEY_LENGTH:
        raise InvalidError(f"Name the source with --source, in up to {MAX_KEY_LENGTH} characters and not '{BY_HAND}'.")
    return escaped(given)


def validate(product: Product) -> None:
    if not isinstance(product.attributes, Mapping):
        raise InvalidError("the attributes must map names to values")
    texts = [(name, getattr(product, name)) for name in _FIELDS if name not in ("price", "attributes")]
    texts += [(f"attribute {pair[0]!r}", text) for pair in product.attributes.items() for text in pair]
    for name, text in texts:
        if not isinstance(text, str):
            raise InvalidError(f"the {name} must be text, not {text!r}")
        if not storable(text):
            raise InvalidError(f"the {name} holds a NUL or a byte that is not UTF-8")
        if name in ("id", "category") and len(text) > MAX_KEY_LENGTH:
            raise InvalidError(f"the {name} is longer than {MAX_KEY_LENGTH} characters")
    if not product.id.strip():
        raise InvalidError("a product needs an id")
    if product.price is not None and not (Decimal(product.price).is_finite() and 0 <= product.price < MAX_PRICE):
        raise InvalidError(f"the price {product.price} is not a number from zero to below {MAX_PRICE:,}")


def from_row(row: sa.Row[Any]) -> StoredProduct:
    fields = {name: getattr(row, name) for name in _FIELDS}
    fields["price"] = None if row.price is None else Decimal(row.price)
    return StoredProduct(row.key, Product(**fields), row.source)


def by_keys(connection: sa.Connection, keys: Iterable[int]) -> dict[int, StoredProduct]:
    chunks = batches(map(int, keys))  # A numpy integer would match no row.
    return {row.key: from_row(row) for chunk in chunks for row in connection.execute(_BY_KEYS, {"keys": chunk})}


def by_ids(connection: sa.Connection, ids: Iterable[str]) -> dict[str, StoredProduct]:
    queries = (products.select().where(products.c.id.in_(chunk)) for chunk in batches(filter(storable, ids)))
    return {row.id: from_row(row) for query in queries for row in connection.execute(query)}


def by_id(connection: sa.Connection, product_id: str) -> StoredProduct:
    found = by_ids(connection, [product_id])
    if not found:
        raise NotFoundError(f"The catalog has no product with the id {product_id!r}.")
    return found[product_id]


def with_gtin(connection: sa.Connection, codes: Collection[str]) -> list[int]:
    return list(connection.scalars(sa.select(products.c.key).where(products.c.gtin.in_(codes))))


def save(connection: sa.Connection, product: Product, source: str, key: int | None) -> int:
    """Insert a product, or overwrite the one with `key`."""
    row = {name: getattr(product, name) for name in _FIELDS} | {
        "price": None if product.price is None else str(product.price),
        "attributes": dict(product.attributes),
        "gtin": gtin(product.barcode),
        "source": source,
    }
    if key is None:
        key = int(connection.execute(products.insert().returning(products.c.key), row).scalar_one())
    else:
        connection.execute(products.update().where(products.c.key == key), row)
        connection.execute(facets.delete().where(facets.c.product == key))
    pairs = [
        {"product": key, "name": folded(name), "value": folded(value)}
        for name, value in product.attributes.items()
        if len(name) + len(value) <= MAX_KEY_LENGTH
    ]
    if pairs:
        connection.execute(facets.insert(), pairs)
    return key


def keys(connection: sa.Connection) -> list[int]:
    """Of all products, in the order they were added."""
    return list(connection.scalars(sa.select(products.c.key).order_by(products.c.key)))


def ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(products.c.id)))


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(products)).scalar_one()


def has_barcodes(connection: sa.Connection) -> bool:
    return connection.scalar(_ANY_BARCODE) is not None


def with_attribute(connection: sa.Connection, name: str, value: str) -> list[int]:
    query = sa.select(facets.c.product).where(facets.c.name == folded(name), facets.c.value == folded(value))
    return list(connection.scalars(query)) if storable(name + value) else []


def attribute_names(connection: sa.Connection) -> list[str]:
    attributes = connection.scalars(sa.select(products.c.attributes).execution_options(yield_per=5000))
    return list(dict.fromkeys(name for each in attributes for name in each))
