"""Finds the products that a source no longer lists, and decides what `--prune` does to each. Nothing is written."""

from collections.abc import Sequence

import sqlalchemy as sa

from packlens.errors import ConfirmationError
from packlens.indexer import merging
from packlens.indexer.merging import Plan
from packlens.indexer.schema import links, photos, products
from packlens.records import Listing


def unlisted(connection: sa.Connection, source: str, listing: Listing) -> list[str]:
    """The ids that this source listed before and does not mention now, not even in a row that failed."""
    mentioned = {entry.product.id for entry in listing.entries} | {problem.product for problem in listing.problems}
    query = sa.select(products.c.id).select_from(products.join(photos).join(links)).where(links.c.source == source)
    before = connection.scalars(query.execution_options(yield_per=5000))
    return sorted({product_id for product_id in before if product_id not in mentioned})


def removals(connection: sa.Connection, source: str, ids: Sequence[str]) -> list[Plan]:
    """A product with photos from elsewhere keeps those, and passes to the source of the first."""
    plans = []
    known = merging.known(connection, ids)
    for held in map(known.__getitem__, ids):
        stored, kept = held.stored, [link for link in held.links if link.source != source]
        owner = kept[0].source if kept and stored.source == source else stored.source
        plans.append(Plan("changed" if kept else "removed", stored.product, kept, owner, stored.key))
    return plans


def refuse_most(connection: sa.Connection, plans: Sequence[Plan], file: str) -> None:
    count = sum(plan.status == "removed" for plan in plans)
    total = connection.execute(sa.select(sa.func.count()).select_from(products)).scalar_one()
    if 2 * count > total:
        raise ConfirmationError(f"{file} would remove {count:,} of the catalog's {total:,} products.")
