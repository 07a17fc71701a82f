"""Pages of a catalog's products, for browsing rather than for a verdict."""

from packlens.indexer.store import overview, products
from packlens.indexer.store.overview import Page
from packlens.search.snapshot import Snapshot
from packlens.search.text.answer import listed


def page(snapshot: Snapshot, text: str, after: int, limit: int, *, variants: bool, private: bool) -> Page:
    """Those with all of the words, best first; without words, all in the order they were added."""
    connection = snapshot.connection
    if text:
        keys = listed(snapshot, text, after, limit + 1, variants=variants, private=private)
    elif snapshot.filters or not variants:
        passing = snapshot.model.index.products(connection, snapshot.filters, variants=variants)
        keys = passing[passing > after][: limit + 1].tolist()
    else:
        keys = products.keys(connection, after, limit + 1)
    following = None if len(keys) <= limit else after + limit if text else keys[limit - 1]
    return Page(overview.listed(connection, keys[:limit], private), following)
