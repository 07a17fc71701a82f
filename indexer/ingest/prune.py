"""Finds the products that a source no longer lists, and decides what `--prune` does to each. Nothing is written."""

from collections.abc import Sequence

from packlens.errors import ConfirmationError
from packlens.indexer.ingest import merge
from packlens.indexer.ingest.merge import Plan
from packlens.indexer.store import gallery, products
from packlens.indexer.store.database import Connection
from packlens.records import Listing


def unlisted(connection: Connection, source: str, listing: Listing) -> list[str]:
    """The ids that this source listed before and does not mention now, not even in a row that failed."""
    mentioned = {entry.product.id for entry in listing.entries} | {problem.product for problem in listing.problems}
    return sorted(gallery.listed_by(connection, source) - mentioned)


def removals(connection: Connection, source: str, ids: Sequence[str]) -> list[Plan]:
    """A product with photos from elsewhere keeps those, and passes to the source of the first."""
    plans = []
    known = merge.known(connection, ids)
    for held in map(known.__getitem__, ids):
        stored, kept = held.stored, [link for link in held.links if link.source != source]
        owner = kept[0].source if kept and stored.source == source else stored.source
        plans.append(Plan("changed" if kept else "removed", stored.product, kept, owner, stored.key))
    return plans


def refuse_most(connection: Connection, plans: Sequence[Plan], file: str) -> None:
    count = sum(plan.status == "removed" for plan in plans)
    total = products.count(connection)
    if 2 * count > total:
        raise ConfirmationError(f"{file} would remove {count:,} of the catalog's {total:,} products.")
