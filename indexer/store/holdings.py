"""All that the catalog holds under an id, shown or not, as imports and edits read and write it."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from packlens.errors import NotFoundError
from packlens.indexer.store import gallery, products, schema
from packlens.indexer.store.database import batches
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.schema import aside, withdrawn
from packlens.records import Product, as_json, timestamp

KEPT_DAYS = 400
"""How long a product waits for its source to list it again. One that is sold once a year must outlast the year."""

Cause = Literal["draft", "unlisted", "removed"]

NO_PHOTO = StoredLink(products.BY_HAND, "", None, "", BLANK)
_LINK_FIELDS = [each.name for each in dataclasses.fields(StoredLink)]


@dataclass(frozen=True)
class Withdrawal:
    """Why a product is out of the shop: its `source` has it as a "draft", or it is "unlisted" there.

    Of one that was "removed" by hand only the id and title are left, so that imports leave it out.
    """

    source: str
    cause: Cause
    since: str = field(default_factory=timestamp)


@dataclass(frozen=True)
class Holding:
    """`source` first brought the product. `original` is it as its sources have it, where it was changed by hand.

    A source that lists it without a photo has a link to the blank one. With no links and no `withdrawal`, it does not
    exist. It has a `key` while it is live and stored. One that was brought back by hand is `kept_from` the source that
    withdrew it. An `untracked` one was changed by hand in format 1, which did not record the source's values.
    """

    product: Product
    source: str
    links: Sequence[StoredLink]
    original: Product | None = None
    key: int | None = None
    withdrawal: Withdrawal | None = None
    kept_from: str = ""
    untracked: bool = False

    @property
    def live(self) -> bool:
        return bool(self.links) and not self.withdrawal

    @property
    def cause(self) -> Cause | None:
        return self.withdrawal.cause if self.withdrawal else None

    @property
    def said(self) -> Product:
        """The product as its sources have it."""
        return self.original or self.product

    @property
    def photos(self) -> set[str]:
        """The hashes of those that a source lists or that were added by hand, unless they were removed."""
        return {link.hash for link in self.links if not link.removed and not link.fate} - {BLANK}

    @property
    def replaced(self) -> set[str]:
        """The hashes of earlier photos, which searches use too."""
        return {link.hash for link in self.links if not link.removed and link.fate == "replaced"} - self.photos

    def showing(self, product: Product, said: Product) -> "Holding":
        """With these values for shoppers, where its sources have `said` those."""
        return dataclasses.replace(self, product=product, original=None if product == said else said)

    def deleted(self) -> "Holding":
        return dataclasses.replace(self, links=[], withdrawal=None)


def decoded(kept: Mapping[Any, Any], links: Iterable[StoredLink], **rest: Any) -> Holding:
    """A holding from a product's row, or from its own JSON."""
    product = products.decoded(kept.get("product", kept))
    original = kept["original"] and products.decoded(kept["original"])
    marks = {"kept_from": kept.get("kept_from", ""), "untracked": kept.get("untracked", False)}
    return Holding(product, kept["source"], list(links), original, **marks, **rest)


def decoded_link(kept: Mapping[Any, Any]) -> StoredLink:
    link = StoredLink(*(kept[name] for name in _LINK_FIELDS))
    return dataclasses.replace(link, crop=kept["crop"] and tuple(kept["crop"]))


def by_ids(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Holding]:
    found = {}
    for chunk in batches(filter(products.storable, ids)):
        waiting = defaultdict(list)
        for row in connection.execute(aside.select().where(aside.c.id.in_(chunk)).order_by(aside.c.key)):
            waiting[row.id].append(decoded_link(row._mapping))
        rows = connection.execute(schema.products.select().where(schema.products.c.id.in_(chunk))).all()
        links = gallery.links_of(connection, [row.key for row in rows])
        for row in rows:
            own = [link for link in links[row.key] if link.source] + waiting[row.id]
            found[row.id] = decoded(row._mapping, own, key=row.key)
        if len(rows) < len(chunk):
            for name, source, kept, cause, since in connection.execute(
                withdrawn.select().where(withdrawn.c.id.in_(chunk))
            ):
                found[name] = decoded(kept, waiting[name], withdrawal=Withdrawal(source, cause, since))
    return found


def by_id(connection: sa.Connection, product_id: str, *, live: bool = True) -> Holding:
    found = by_ids(connection, spellings := products.spellings(product_id))
    held = next((found[name] for name in spellings if name in found), None)
    if held is None or (live and not held.live):
        raise NotFoundError(f"The catalog has no product with the id {product_id!r}.")
    return held


def ids(connection: sa.Connection) -> list[str]:
    return [*products.ids(connection), *connection.scalars(sa.select(withdrawn.c.id))]


def listed_by(connection: sa.Connection, source: str, *, live: bool = False) -> set[str]:
    """The ids that a source has listed: all, or those that are not withdrawn."""
    shown = sa.select(schema.products.c.id).select_from(schema.products.join(schema.photos).join(schema.links))
    waiting = sa.select(aside.c.id).where(aside.c.id.not_in(sa.select(withdrawn.c.id)) if live else sa.true())
    queries = (
        shown.where(schema.links.c.source == source),
        waiting.where(aside.c.source == source, aside.c.fate == ""),
    )
    return {name for query in queries for name in connection.scalars(query.execution_options(yield_per=5000))}


def withdrawn_for(connection: sa.Connection, cause: Cause, *, days: int = 0) -> set[str]:
    """The ids that have been out of the shop for this cause for at least so many days."""
    query = sa.select(withdrawn.c.id).where(withdrawn.c.cause == cause)
    return set(connection.scalars(query.where(withdrawn.c.since < timestamp(days=-days)) if days else query))


def with_anothers_photo(connection: sa.Connection) -> dict[str, set[str]]:
    """By id, the replaced photos that another product now shows."""
    query = sa.select(aside.c.id, aside.c.hash).join(schema.photos, schema.photos.c.hash == aside.c.hash)
    query = query.join(schema.products).where(schema.products.c.id != aside.c.id, ~schema.photos.c.private)
    found = defaultdict(set)
    for name, digest in connection.execute(query.where(aside.c.fate == "replaced")):
        found[name].add(digest)
    return found


def save(connection: sa.Connection, holdings: Collection[Holding]) -> list[int | None]:
    """Returns the key that each product has, or had until now."""
    for chunk in batches(held.product.id for held in holdings):
        for table in (aside, withdrawn):
            connection.execute(table.delete().where(table.c.id.in_(chunk)))
    return [_save(connection, held) for held in holdings]


def _save(connection: sa.Connection, held: Holding) -> int | None:
    key, name, photos = held.key, held.product.id, held.photos or {BLANK}
    used = [link for link in held.links if held.live and link.hash in photos and not link.fate]
    marks = {"original": held.original, "kept_from": held.kept_from, "untracked": held.untracked}
    if held.live:
        key = products.save(connection, held.product, held.source, key, **marks)
        # A link without a source only puts its photo to use.
        earlier = [StoredLink("", "", None, "", digest, private=True) for digest in sorted(held.replaced)]
        gallery.set_links(connection, key, [*(used or [StoredLink("", "", None, "", BLANK)]), *earlier])
    elif key is not None:
        gallery.set_links(connection, key, [])
    if held.withdrawal:
        kept = as_json({"product": held.product, "source": held.source} | marks)
        connection.execute(withdrawn.insert(), {"id": name, "row": kept} | vars(held.withdrawal))
    if rest := [vars(link) | {"id": name} for link in held.links if link not in used]:
        connection.execute(aside.insert(), rest)
    return key
