"""All that the catalog holds under an id, shown or not, as imports and edits read and write it."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from packlens.errors import NotFoundError
from packlens.indexer.store import gallery, products, schema
from packlens.indexer.store.database import batches
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.schema import aside, withdrawn
from packlens.records import Product, as_json

_LINK_FIELDS = [field.name for field in dataclasses.fields(StoredLink)]
_STAND_IN = StoredLink("", "", None, "", BLANK)


@dataclass(frozen=True)
class Holding:
    """`source` first brought the product. `original` is it as its sources have it, where it was changed by hand.

    A source that lists it without a photo has a link to the blank one. With no links, it does not exist. It has a
    `key` while it is live and stored, and waits out of sight while it is `withdrawn_by` a source.
    """

    product: Product
    source: str
    links: Sequence[StoredLink]
    original: Product | None = None
    key: int | None = None
    withdrawn_by: str = ""

    @property
    def live(self) -> bool:
        return bool(self.links) and not self.withdrawn_by

    @property
    def photos(self) -> set[str]:
        """The hashes of those that searches use while it is live."""
        return {link.hash for link in self.links if not link.removed} - {BLANK}


def by_ids(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Holding]:
    found = {}
    for chunk in batches(filter(products.storable, ids)):
        waiting = defaultdict(list)
        for row in connection.execute(aside.select().where(aside.c.id.in_(chunk)).order_by(aside.c.key)):
            link = StoredLink(*(getattr(row, name) for name in _LINK_FIELDS))
            waiting[row.id].append(dataclasses.replace(link, crop=row.crop and tuple(row.crop)))
        rows = connection.execute(schema.products.select().where(schema.products.c.id.in_(chunk))).all()
        links = gallery.links_of(connection, [row.key for row in rows])
        for row in rows:
            own = [link for link in links[row.key] if link.source] + waiting[row.id]
            original = row.original and products.decoded(row.original)
            found[row.id] = Holding(products.decoded(row._mapping), row.source, own, original, row.key)
        if len(rows) < len(chunk):
            for name, by, kept in connection.execute(withdrawn.select().where(withdrawn.c.id.in_(chunk))):
                product, original = (kept[each] and products.decoded(kept[each]) for each in ("product", "original"))
                found[name] = Holding(product, kept["source"], waiting[name], original, None, by)
    return found


def by_id(connection: sa.Connection, product_id: str, *, live: bool = True) -> Holding:
    found = by_ids(connection, spellings := products.spellings(product_id))
    held = next((found[name] for name in spellings if name in found), None)
    if held is None or (live and not held.live):
        raise NotFoundError(f"The catalog has no product with the id {product_id!r}.")
    return held


def listed_by(connection: sa.Connection, source: str, *, live: bool = False) -> set[str]:
    """The ids for which a source has a link: all, or those that are not withdrawn."""
    shown = sa.select(schema.products.c.id).select_from(schema.products.join(schema.photos).join(schema.links))
    waiting = sa.select(aside.c.id).where(aside.c.id.not_in(sa.select(withdrawn.c.id)) if live else sa.true())
    queries = (shown.where(schema.links.c.source == source), waiting.where(aside.c.source == source))
    return {name for query in queries for name in connection.scalars(query.execution_options(yield_per=5000))}


def save(connection: sa.Connection, holdings: Collection[Holding]) -> list[int | None]:
    """Returns the key that each product has, or had until now."""
    for ids in batches(held.product.id for held in holdings):
        for table in (aside, withdrawn):
            connection.execute(table.delete().where(table.c.id.in_(ids)))
    return [_save(connection, held) for held in holdings]


def _save(connection: sa.Connection, held: Holding) -> int | None:
    key, name, photos = held.key, held.product.id, held.photos or {BLANK}
    used = [link for link in held.links if held.live and link.hash in photos]
    if held.live:
        key = products.save(connection, held.product, held.source, key, held.original)
        gallery.set_links(connection, key, used or [_STAND_IN])
    elif key is not None:
        gallery.set_links(connection, key, [])
    if held.links and held.withdrawn_by:
        kept = as_json({"product": held.product, "original": held.original, "source": held.source})
        connection.execute(withdrawn.insert(), {"id": name, "source": held.withdrawn_by, "row": kept})
    if rest := [vars(link) | {"id": name} for link in held.links if not held.live or link.hash not in photos]:
        connection.execute(aside.insert(), rest)
    return key
