"""Decides what one entry of a source does to the product that the catalog has under its id. Nothing is written."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from packlens.errors import InvalidError
from packlens.indexer.gallery import StoredLink
from packlens.indexer.products import StoredProduct
from packlens.records import Entry, Product

Status = Literal["added", "changed", "unchanged", "removed", "failed"]


@dataclass(frozen=True)
class Known:
    """What the catalog holds under one id."""

    stored: StoredProduct
    links: Sequence[StoredLink]


@dataclass(frozen=True)
class Plan:
    status: Status
    product: Product
    links: Sequence[StoredLink]


def plan(
    entry: Entry, source: str, arrived: Sequence[StoredLink], known: Known | None, *, whole: bool, prune: bool
) -> Plan:
    """`arrived` are the entry's photos that could be read; `whole` says that none of its rows failed."""
    if known is None:
        return Plan("added" if arrived else "failed", entry.product, arrived)
    before = {link.hash for link in known.links}
    own = [link for link in known.links if link.source == source]
    product = entry.product
    if source != known.stored.source:
        if not own and before.isdisjoint(link.hash for link in arrived):
            _refuse_another_product(entry, known.stored)
        product = _filled_in(product, known.stored.product)
    places = {(link.location, link.crop) for link in arrived}
    hashes = {link.hash for link in arrived}
    unlisted = [link for link in own if (link.location, link.crop) not in places and link.hash not in hashes]
    # Where none of its old photos is listed any more, the new ones replace them. Otherwise it is a removal.
    replaced = len(unlisted) == len(own)
    kept = [] if whole and (prune or replaced) else unlisted
    links = [*(link for link in known.links if link.source != source), *kept, *arrived]
    same = product == known.stored.product and before == {link.hash for link in links}
    return Plan("unchanged" if same else "changed", product, links)


def _refuse_another_product(entry: Entry, stored: StoredProduct) -> None:
    """Two shops both have a product "1", and two folders both have a "front.jpg"."""
    new, old = entry.product, stored.product
    named_after_photo = any(link.location.replace("\\", "/").endswith(new.id) for link in entry.photos)
    if named_after_photo or (new.title and old.title and new.title != old.title):
        raise InvalidError(
            f"the id {new.id!r} belongs to another product, {old.title!r}, from {stored.source}. "
            "Change the id or, if this is the same source under a new name, give that name with --source"
        )


def _filled_in(new: Product, old: Product) -> Product:
    """A second source adds to a product: the columns that it lacks blank nothing."""
    given = {name: value for name, value in vars(new).items() if value not in ("", None)}
    return dataclasses.replace(dataclasses.replace(old, **given), attributes={**old.attributes, **new.attributes})
