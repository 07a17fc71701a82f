"""Decides what one entry of a source does to the product that the catalog has under its id. Nothing is written."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from packlens.errors import InvalidError
from packlens.indexer.sources.coverage import Coverage
from packlens.indexer.store import gallery, products
from packlens.indexer.store.database import Connection
from packlens.indexer.store.gallery import StoredLink
from packlens.indexer.store.products import StoredProduct
from packlens.records import Entry, Product

Status = Literal["added", "changed", "unchanged", "removed", "failed"]


@dataclass(frozen=True)
class Known:
    """What the catalog holds under one id."""

    stored: StoredProduct
    links: Sequence[StoredLink]


@dataclass(frozen=True)
class Plan:
    """A product as it is to be stored. `key` is None for a new one."""

    status: Status
    product: Product
    links: Sequence[StoredLink]
    source: str
    key: int | None = None


def known(connection: Connection, ids: Iterable[str]) -> dict[str, Known]:
    stored = products.by_ids(connection, ids)
    links = gallery.links_of(connection, [entry.key for entry in stored.values()])
    return {product_id: Known(entry, links[entry.key]) for product_id, entry in stored.items()}


@dataclass(frozen=True)
class Merger:
    """The rules of one import. `coverage` is None for a source that says everything of its products."""

    source: str
    coverage: Coverage | None
    prune: bool

    def plan(
        self, entry: Entry, arrived: Sequence[StoredLink], held: Known | None, exported: Collection[str], whole: bool
    ) -> Plan:
        """`arrived` are the entry's photos that could be read; `whole` says that none of its rows failed.

        `exported` are the hashes of those that came back from an export of this catalog.
        """
        if held is None:
            return Plan("added" if arrived else "failed", entry.product, arrived, self.source)
        stored, before = held.stored, {link.hash for link in held.links}
        own = [link for link in held.links if link.source == self.source]
        others = [link for link in held.links if link.source != self.source]
        places = {(link.location, link.crop) for link in arrived}
        hashes = {link.hash for link in arrived}
        if self.source != stored.source and not own and before.isdisjoint(hashes):
            _refuse_another_product(entry, stored)
        unlisted = [link for link in own if (link.location, link.crop) not in places and link.hash not in hashes]
        # Where none of its old photos is listed any more, the new ones replace them. Otherwise it is a removal.
        replaced = len(unlisted) == len(own)
        kept = [] if whole and (self.prune or replaced) else unlisted
        # An export that comes back does not become a source of the photos, or the shop could never prune them.
        returned = {link.hash for link in others}.intersection(exported)
        links = [*others, *kept, *(link for link in arrived if link.hash not in returned)]
        product = self._merged(entry.product, stored.product, may_blank=self.source == stored.source or bool(exported))
        same = product == stored.product and before == {link.hash for link in links}
        return Plan("unchanged" if same else "changed", product, links, stored.source, stored.key)

    def _merged(self, new: Product, old: Product, may_blank: bool) -> Product:
        """A blank clears a value only in a column that the source has, and never for a second source."""
        if self.coverage and self.coverage.guessed:
            return old
        blanks = self.coverage if may_blank else Coverage()
        if blanks is None:
            return new
        given = {name: value for name, value in vars(new).items() if value not in ("", None) or name in blanks.fields}
        attributes = {name: value for name, value in old.attributes.items() if name not in blanks.attributes}
        return dataclasses.replace(dataclasses.replace(old, **given), attributes=attributes | dict(new.attributes))


def _refuse_another_product(entry: Entry, stored: StoredProduct) -> None:
    """Two shops both have a product "1", and two folders both have a "front.jpg"."""
    new, old = entry.product, stored.product
    named_after_photo = any(link.location.replace("\\", "/").endswith(new.id) for link in entry.photos)
    if named_after_photo or (new.title and old.title and new.title != old.title):
        raise InvalidError(
            f"the id {new.id!r} belongs to another product, {old.title!r}, from {stored.source}. "
            "Change the id or, if this is the same source under a new name, give that name with --source"
        )
