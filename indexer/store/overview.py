"""Reads a catalog for people: its status, pages of products, and one product with its photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from packlens.indexer import edits
from packlens.indexer.store import changes, gallery, holdings, imports, journal, models, notes, products, schema
from packlens.indexer.store.gallery import BLANK
from packlens.indexer.store.imports import SourceStatus
from packlens.records import Product, Word


@dataclass(frozen=True)
class ModelStatus:
    """`training` has the run's settings, validation figures and losses."""

    created: str
    backbone: str
    reader: str
    trained: bool
    fine_tuned: bool
    training: Mapping[str, Any] = field(repr=False)
    id: str = ""


@dataclass(frozen=True)
class Undoable:
    """The last import that changed anything, with its number of changed `products`."""

    id: str
    source: str
    time: str
    products: int


@dataclass(frozen=True)
class Status:
    """`models` is by state: live, previous and candidate. `sources` gives each one's number of products.

    `imports` says how each source's last import went. `withdrawn` products wait for their source to list them again.
    The `revision` is another after any change to a product.
    """

    products: int = 0
    photos: int = 0
    categories: int = 0
    trained: bool = False
    models: Mapping[str, ModelStatus] = field(default_factory=dict)
    sources: Mapping[str, int] = field(default_factory=dict)
    imports: Mapping[str, SourceStatus] = field(default_factory=dict)
    withdrawn: int = 0
    last_import: Undoable | None = None
    revision: str = str(changes.Revision())


@dataclass(frozen=True)
class CatalogPhoto:
    """`image` is its hash. The words' boxes lie within `size`. A `replaced` one was its source's until a newer came."""

    image: str
    size: tuple[int, int]
    words: tuple[Word, ...]
    packshot: bool
    private: bool = False
    by_hand: bool = False
    replaced: bool = False
    from_shopper: bool = False


@dataclass(frozen=True)
class ProductDetail:
    """`price` and `regular_price` are today's. `variants` are its other forms.

    `edited` has the source's value, as text, of all that was changed by hand; each name can be handed back.
    `removed_photos` are the hashes of the source's photos that were removed by hand.
    """

    product: Product
    source: str
    photos: tuple[CatalogPhoto, ...]
    price: Decimal | None = None
    regular_price: Decimal | None = None
    variants: tuple[Product, ...] = ()
    edited: Mapping[str, str] = field(default_factory=dict)
    removed_photos: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListedProduct:
    """`image` is the hash of its first photo, or empty."""

    product: Product
    image: str
    photos: int


@dataclass(frozen=True)
class WithdrawnProduct:
    """`source`, `cause` and `since` are those of its `Withdrawal`. Only an unlisted one has an `until`."""

    id: str
    title: str
    image: str
    source: str
    cause: holdings.Cause
    since: str
    until: str

    @property
    def explanation(self) -> str:
        day = self.since[:10]
        return {
            "draft": f"A draft or hidden in {self.source} since {day}.",
            "unlisted": f"Not listed by {self.source} since {day}. It is kept until {self.until[:10]}.",
            "removed": f"Removed by hand on {day}, so imports leave it out.",
        }[self.cause]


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
                model.created, how.backbone, how.reader, bool(model.files), bool(how.tuned), record, model.token
            )
    source = schema.products.c.source
    sources = dict(connection.execute(sa.select(source, sa.func.count()).group_by(source)).all())
    photos = gallery.count(connection)
    trained = "live" in found and found["live"].trained
    runs = {name: run for name, run in imports.by_name(connection).items() if run.feed or run.failed or name in sources}
    waiting = sa.select(sa.func.count()).where(schema.withdrawn.c.cause != "removed")
    return Status(
        products=sum(sources.values()),
        photos=photos,
        categories=len(categories(connection)),
        trained=trained,
        models=found,
        sources=sources,
        imports=runs,
        withdrawn=connection.execute(waiting).scalar_one(),
        last_import=undoable(connection),
        revision=str(changes.revision(connection)),
    )


def undoable(connection: sa.Connection) -> Undoable | None:
    last, count = journal.last(connection), journal.count(connection)
    return Undoable(last.began, last.source, last.time, count) if last and count else None


def withdrawn(
    connection: sa.Connection, ids: Sequence[str] | None, after: int, limit: int | None
) -> list[WithdrawnProduct]:
    """The latest first."""
    table = schema.withdrawn
    query = sa.select(*table.c["id", "source", "cause", "since"]).order_by(table.c.since.desc(), table.c.id)
    if ids is not None:
        query = query.where(table.c.id.in_(filter(products.storable, ids)))
    rows, found = connection.execute(query.offset(after).limit(limit)).all(), []
    held = holdings.by_ids(connection, [row.id for row in rows])
    for name, source, cause, since in rows:
        last_day = datetime.fromisoformat(since) + timedelta(holdings.KEPT_DAYS)
        until, image = last_day.isoformat() if cause == "unlisted" else "", min(held[name].photos, default="")
        found.append(WithdrawnProduct(name, held[name].product.title, image, source, cause, since, until))
    return found


def currencies(connection: sa.Connection) -> list[str]:
    """Those of the prices, commonest first."""
    table = schema.products
    query = sa.select(table.c.currency).where(table.c.currency > "", table.c.price.is_not(None))
    return list(
        connection.scalars(query.group_by(table.c.currency).order_by(sa.func.count().desc(), sa.func.min(table.c.key)))
    )


def categories(connection: sa.Connection) -> list[str]:
    """Hops along the index from one name to the next, so its time does not grow with the products."""
    column = schema.products.c.category
    hop = sa.select(sa.func.min(column).label("name")).where(column > "").cte("hop", recursive=True)
    following = sa.select(sa.func.min(column)).where(column > hop.c.name).scalar_subquery()
    names = hop.union_all(sa.select(following).where(hop.c.name.is_not(None)))
    return [name for name in connection.scalars(sa.select(names.c.name)) if name]


def detail(connection: sa.Connection, product_id: str, private: bool) -> ProductDetail:
    """With `private` it is for a manager, and has the private photos and the removed ones."""
    stored = products.by_id(connection, product_id)
    held, product = holdings.by_id(connection, stored.product.id), stored.product
    photos = _shown(gallery.photos_of(connection, [stored.key])[stored.key], private)
    features = gallery.features_of(connection, [p.hash for p in photos], models.require(connection, "live").fingerprint)
    imported = {link.hash for link in held.links if link.source != products.BY_HAND}
    sent, shown = notes.sent(connection, [photo.hash for photo in photos if photo.private]), []
    for photo in photos:
        seen, origin = (
            features[photo.hash],
            (photo.hash not in imported, photo.hash in held.replaced, photo.hash in sent),
        )
        shown.append(CatalogPhoto(photo.hash, seen.size, seen.words, seen.packshot, photo.private, *origin))
    listed = [link for link in held.links if link.source != products.BY_HAND and not link.fate]
    removed = tuple(dict.fromkeys(link.hash for link in listed if link.removed and (private or not link.private)))
    original = held.original if held.original and imported else product
    edited = {name: edits.as_text(original, name) for name in edits.differing(product, original)}
    if imported and (removed or any(photo.by_hand and not photo.private for photo in shown)):
        edited["photos"] = str(len({link.hash for link in listed} - {BLANK}))
    family = products.variants(connection, [stored]).get(stored.family, ())
    variants = tuple(form.product for form in family if form.key != stored.key)
    return ProductDetail(product, stored.source, tuple(shown), *product.prices(), variants, edited, removed)


def image(connection: sa.Connection, digest: str, private: bool) -> bytes:
    allowed = digest != BLANK if private else gallery.is_public(connection, digest)
    return gallery.image(connection, digest if allowed else "")


def _shown(photos: list[gallery.StoredPhoto], private: bool) -> list[gallery.StoredPhoto]:
    """The public ones first."""
    return [photo for photo in photos if photo.public] + [photo for photo in photos if private and photo.private]


def listed(connection: sa.Connection, keys: Sequence[int], private: bool) -> tuple[ListedProduct, ...]:
    stored, photos = products.by_keys(connection, keys), gallery.photos_of(connection, keys)
    shown = {key: _shown(photos[key], private) for key in keys if key in stored}  # An index may be newer.
    return tuple(ListedProduct(stored[key].product, own[0].hash if own else "", len(own)) for key, own in shown.items())
