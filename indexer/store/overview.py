"""Reads a catalog for people: its status, pages of products, and one product with its photos."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from packlens.encoder.terms import terms as terms_of
from packlens.indexer.store import gallery, models, products, schema
from packlens.records import Product, Word

_MAX_TERMS = 8


@dataclass(frozen=True)
class ModelStatus:
    """`training` has the run's settings, validation figures and losses."""

    created: str
    backbone: str
    reader: str
    trained: bool
    fine_tuned: bool
    training: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Status:
    """`models` is by state: live, previous and candidate. `sources` gives each one's number of products."""

    products: int = 0
    photos: int = 0
    categories: int = 0
    trained: bool = False
    models: Mapping[str, ModelStatus] = field(default_factory=dict)
    sources: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class CatalogPhoto:
    """`image` is its hash. The words' boxes lie within `size`."""

    image: str
    size: tuple[int, int]
    words: tuple[Word, ...]
    packshot: bool


@dataclass(frozen=True)
class ProductDetail:
    product: Product
    source: str
    photos: tuple[CatalogPhoto, ...]


@dataclass(frozen=True)
class ListedProduct:
    product: Product
    image: str
    photos: int


@dataclass(frozen=True)
class Page:
    """Give `next` as `after` for the page that follows; it is None on the last."""

    products: tuple[ListedProduct, ...] = ()
    next: int | None = None


def status(connection: sa.Connection) -> Status:
    found = {}
    for state in ("live", "previous", "candidate"):
        if model := models.find(connection, state):
            how, record = model.extraction, models.training_record(connection, model)
            found[state] = ModelStatus(
                model.created, how.backbone, how.reader, bool(model.files), bool(how.tuned), record
            )
    source = schema.products.c.source
    sources = dict(connection.execute(sa.select(source, sa.func.count()).group_by(source)).all())
    photos = gallery.count(connection)
    trained = "live" in found and found["live"].trained
    return Status(sum(sources.values()), photos, len(categories(connection)), trained, found, sources)


def categories(connection: sa.Connection) -> list[str]:
    """Hops along the index from one name to the next, so its time does not grow with the products."""
    column = schema.products.c.category
    hop = sa.select(sa.func.min(column).label("name")).where(column > "").cte("hop", recursive=True)
    following = sa.select(sa.func.min(column)).where(column > hop.c.name).scalar_subquery()
    names = hop.union_all(sa.select(following).where(hop.c.name.is_not(None)))
    return [name for name in connection.scalars(sa.select(names.c.name)) if name]


def detail(connection: sa.Connection, product_id: str) -> ProductDetail:
    stored = products.by_id(connection, product_id)
    hashes = [photo.hash for photo in gallery.photos_of(connection, [stored.key])[stored.key]]
    features = gallery.features_of(connection, hashes, models.require(connection, "live").fingerprint)
    shown = (CatalogPhoto(h, features[h].size, features[h].words, len(features[h].views) > 0) for h in hashes)
    return ProductDetail(stored.product, stored.source, tuple(shown))


def page(connection: sa.Connection, text: str, category: str, after: int, limit: int) -> Page:
    """Products in the order they were added: the one whose id is `text`, and those that have all of its words."""
    table, model = schema.products, models.find(connection)
    if not model or not products.storable(text + category):
        return Page()
    query = table.select().where(table.c.category == category) if category else table.select()
    exact = connection.execute(query.where(table.c.id == text.strip())).all() if text and not after else []
    position: sa.ColumnElement[int] = table.c.key
    words = list(dict.fromkeys(terms_of(text)))[:_MAX_TERMS]
    for word in sorted(words, key=len):
        # Ordering by the term's own rows lets the database stop at the end of the page.
        term = schema.terms.alias()
        query = query.join(term, (term.c.product == table.c.key) & (term.c.model == model.key) & (term.c.term == word))
        position = term.c.product
    query = query.where(position > after, table.c.id != text.strip()).order_by(position).limit(limit + 1)
    rows = connection.execute(query).all() if words or not text.strip() else []
    stored = [products.from_row(row) for row in [*exact, *rows[:limit]]]
    photos = gallery.photos_of(connection, [entry.key for entry in stored])
    listed = (ListedProduct(entry.product, photos[entry.key][0].hash, len(photos[entry.key])) for entry in stored)
    return Page(tuple(listed), stored[-1].key if len(rows) > limit else None)
