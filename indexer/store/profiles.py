"""Each product's terms under each model."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from packlens.indexer.store.database import batches
from packlens.indexer.store.schema import terms

Profile = Mapping[str, float]
"""A product's terms, each with the share of its photos that show it; 1 for its title's and brand's."""

COMMON = 41  # A term that so many products have tells none of them.

# "+ 0" keeps SQLite from walking all of a model's rows in place of the few that the keys name.
_OF_PRODUCTS = sa.select(terms.c.product, terms.c.term, terms.c.weight).where(
    terms.c.product.in_(sa.bindparam("keys", expanding=True)), terms.c.model + 0 == sa.bindparam("model")
)
_HAVING = (
    sa.select(terms.c.product, terms.c.weight)
    .where(terms.c.model == sa.bindparam("model"), terms.c.term == sa.bindparam("term"))
    .limit(sa.bindparam("limit"))
)
_OWN = _OF_PRODUCTS.with_only_columns(terms.c.term).distinct().subquery()
_SHARING = sa.select(terms.c.product).where(terms.c.model == sa.bindparam("model"), terms.c.term == _OWN.c.term)
_OWNERS = sa.select(
    _OWN.c.term,
    sa.select(sa.func.count()).select_from(_SHARING.limit(COMMON).correlate(_OWN).subquery()).scalar_subquery(),
)


def of_products(connection: sa.Connection, model: int, product_keys: Collection[int]) -> list[Profile]:
    found: dict[int, dict[str, float]] = defaultdict(dict)
    for keys in batches(product_keys):
        for product, term, weight in connection.execute(_OF_PRODUCTS, {"model": model, "keys": keys}):
            found[product][term] = weight
    return [found[key] for key in product_keys]


def having(connection: sa.Connection, model: int, term: str, limit: int) -> dict[int, float]:
    """Up to `limit` products that have a term, with its weight in each."""
    return dict(connection.execute(_HAVING, {"model": model, "term": term, "limit": limit}).all())


def owners(
    connection: sa.Connection, model: int, product_keys: Collection[int], others: Iterable[str]
) -> dict[str, int]:
    """How many products have each term of some products, and each of some other terms, where any has.

    Counting stops at `COMMON`, so that a large catalog takes no longer.
    """
    counts = dict(connection.execute(_OWNERS, {"model": model, "keys": list(product_keys)}).all())
    counts |= {term: len(having(connection, model, term, COMMON)) for term in others if term not in counts}
    return {term: count for term, count in counts.items() if count}


def save(connection: sa.Connection, model: int, by_product: Mapping[int, Profile]) -> None:
    """In place of what these products had. They must fit one statement."""
    if not by_product:
        return
    connection.execute(terms.delete().where(terms.c.model == model, terms.c.product.in_(by_product)))
    rows = [(model, term, key, weight) for key, profile in by_product.items() for term, weight in profile.items()]
    if rows:
        connection.execute(terms.insert(), [dict(zip(terms.c.keys(), row, strict=True)) for row in rows])
