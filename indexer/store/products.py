"""Products in the store."""

import dataclasses
import functools
import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from packlens.barcodes import gtin
from packlens.errors import InvalidError, NotFoundError
from packlens.indexer.store.database import batches
from packlens.indexer.store.schema import barcodes, facets, products
from packlens.records import AMOUNTS, PRICING, Product, as_json

MAX_KEY_LENGTH = 600  # Of an id, a category or a filterable attribute: PostgreSQL indexes 2,700 bytes.
MAX_PRICE = 10**15
BY_HAND = "added by hand"
"""The source of photos that no import brought, and so none prunes."""

_FIELDS = [field.name for field in dataclasses.fields(Product)]
_TEXTS = [name for name in _FIELDS if name not in (*PRICING, "attributes", "in_stock")]
_BY_KEYS = products.select().where(products.c.key.in_(sa.bindparam("keys", expanding=True)))
_ANY_BARCODE = sa.select(barcodes.c.product).limit(1)


@dataclass(frozen=True)
class StoredProduct:
    """`key` names the product inside the store; `source` first brought it."""

    key: int
    product: Product
    source: str

    @property
    def family(self) -> int:
        return family(self.key, self.source, self.product.group)


def family(key: int, source: str, group: str) -> int:
    """A number that the variants of one product share. Two sources may each have a group "1"."""
    return -abs(code(f"{source}\0{group}")) if group else key


@functools.lru_cache(maxsize=4096)
def code(name: str) -> int:
    """A name as a number, so that a column of names needs no dictionary."""
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True)


def folded(text: str) -> str:
    """The spelling under which filters compare."""
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def codes(barcode: str) -> list[str]:
    """Each code of a barcode field as it compares: a GTIN in 14 digits, and any other as folded text."""
    parts = [barcode] if gtin(barcode) else re.split(r"[;|,\n]", barcode)
    return list(dict.fromkeys(gtin(part) or folded(part)[:MAX_KEY_LENGTH] for part in parts if part.strip()))


def tidy(text: str) -> str:
    """Typed text as an import would store it."""
    return unicodedata.normalize("NFC", text.strip())


def spellings(product_id: str) -> list[str]:
    """The ids that a typed one may mean, likeliest first."""
    return list(dict.fromkeys([product_id, tidy(product_id)]))


def within(category: str, wanted: Iterable[str]) -> bool:
    """Whether a category is one of these, or below one. Shops write a path with ">", and folders with "/"."""
    own = _path(category)
    return any(own[: len(path)] == path for path in map(_path, wanted))


@functools.lru_cache(maxsize=16384)
def _path(category: str) -> tuple[str, ...]:
    return tuple(re.split(r" ?[>/›»] ?", folded(category)))


def storable(text: str) -> bool:
    """Whether every database takes this text: it has no NUL and no undecodable byte."""
    return "\0" not in text and text.encode(errors="replace").decode() == text


def escaped(text: str) -> str:
    """A text made storable and printable as UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def validate(product: Product) -> None:
    if not isinstance(product.attributes, Mapping):
        raise InvalidError("the attributes must map names to values")
    texts = [(name, getattr(product, name)) for name in _TEXTS]
    texts += [(f"attribute {pair[0]!r}", text) for pair in product.attributes.items() for text in pair]
    for name, text in texts:
        if not isinstance(text, str):
            raise InvalidError(f"the {name} must be text, not {text!r}")
        if not storable(text):
            raise InvalidError(f"the {name} holds a NUL or a byte that is not UTF-8")
        if name in ("id", "category", "group") and len(text) > MAX_KEY_LENGTH:
            raise InvalidError(f"the {name} is longer than {MAX_KEY_LENGTH} characters")
    if not product.id.strip():
        raise InvalidError("a product needs an id")
    for amount in (product.price, product.sale_price):
        if amount is not None and not (Decimal(amount).is_finite() and 0 <= amount < MAX_PRICE):
            raise InvalidError(f"the price {amount} is not a number from zero to below {MAX_PRICE:,}")
    if not isinstance(product.in_stock, bool | None):
        raise InvalidError(f"in_stock must be true, false or empty, not {product.in_stock!r}")


def decoded(row: Mapping[Any, Any]) -> Product:
    """A product from its row, or from its JSON."""
    fields = {name: row[name] for name in _FIELDS}
    for name in PRICING:
        if fields[name] is not None:
            fields[name] = (Decimal if name in AMOUNTS else datetime.fromisoformat)(fields[name])
    return Product(**fields)


def from_row(row: sa.Row[Any]) -> StoredProduct:
    return StoredProduct(row.key, decoded(row._mapping), row.source)


def by_keys(connection: sa.Connection, keys: Iterable[int]) -> dict[int, StoredProduct]:
    chunks = batches(map(int, keys))  # A numpy integer would match no row.
    return {row.key: from_row(row) for chunk in chunks for row in connection.execute(_BY_KEYS, {"keys": chunk})}


def by_ids(connection: sa.Connection, ids: Iterable[str]) -> dict[str, StoredProduct]:
    queries = (products.select().where(products.c.id.in_(chunk)) for chunk in batches(filter(storable, ids)))
    return {row.id: from_row(row) for query in queries for row in connection.execute(query)}


def by_id(connection: sa.Connection, product_id: str) -> StoredProduct:
    found = by_ids(connection, spellings(product_id))
    if not found:
        raise NotFoundError(f"The catalog has no product with the id {product_id!r}.")
    return found.get(product_id) or found[tidy(product_id)]


def with_gtin(connection: sa.Connection, wanted: Collection[str]) -> list[int]:
    """The products with any of these barcodes, given as `codes` writes them."""
    query = sa.select(barcodes.c.product).where(barcodes.c.code.in_(list(filter(storable, wanted))))
    return sorted(set(connection.scalars(query)))


def variants(connection: sa.Connection, of: Iterable[StoredProduct]) -> dict[int, list[StoredProduct]]:
    """All members of these products' groups, by family, in the order they were added."""
    found = defaultdict(list)
    for groups in batches({each.product.group for each in of} - {""}):
        rows = connection.execute(products.select().where(products.c.group.in_(groups)).order_by(products.c.key))
        for stored in map(from_row, rows):
            found[stored.family].append(stored)
    return found


def source_of_group(connection: sa.Connection, group: str) -> str | None:
    query = sa.select(products.c.source).where(products.c.group == group).order_by(products.c.key).limit(1)
    return connection.scalar(query) if group else None


def save(connection: sa.Connection, product: Product, source: str, key: int | None, **columns: Any) -> int:
    """Insert a product, or overwrite the one with `key`."""
    row = {name: as_json(getattr(product, name)) for name in _FIELDS}
    row |= {"attributes": dict(product.attributes), "source": source, **as_json(columns)}
    if key is None:
        key = int(connection.execute(products.insert().returning(products.c.key), row).scalar_one())
    else:
        connection.execute(products.update().where(products.c.key == key), row)
        for table in (facets, barcodes):
            connection.execute(table.delete().where(table.c.product == key))
    if coded := [{"product": key, "code": each} for each in codes(product.barcode)]:
        connection.execute(barcodes.insert(), coded)
    pairs = [
        {"product": key, "name": folded(name), "value": folded(value)}
        for name, value in product.attributes.items()
        if len(name) + len(value) <= MAX_KEY_LENGTH
    ]
    if pairs:
        connection.execute(facets.insert(), pairs)
    return key


def keys(connection: sa.Connection, after: int = 0, limit: int | None = None) -> list[int]:
    """In the order the products were added."""
    query = sa.select(products.c.key).where(products.c.key > after).order_by(products.c.key).limit(limit)
    return list(connection.scalars(query))


def ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(products.c.id)))


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(products)).scalar_one()


def has_barcodes(connection: sa.Connection) -> bool:
    return connection.scalar(_ANY_BARCODE) is not None


def with_attribute(connection: sa.Connection, name: str, values: Iterable[str]) -> list[int]:
    wanted = [folded(value) for value in values if storable(value)]
    query = sa.select(facets.c.product).where(facets.c.name == folded(name), facets.c.value.in_(wanted))
    return list(connection.scalars(query)) if storable(name) else []


def attribute_names(connection: sa.Connection) -> list[str]:
    attributes = connection.scalars(sa.select(products.c.attributes).execution_options(yield_per=5000))
    return list(dict.fromkeys(name for each in attributes for name in each))
