"""Each product's terms under each model."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from packlens.indexer.store.database import batches
from packlens.indexer.store.schema import terms

Profile = Mapping[str, float]
"""A product's terms, each with the share of its photos that show it; 1 for its title's and brand's."""

# "+ 0" keeps SQLite from walking all of a model's rows in place of the few that the keys name.
_OF_PRODUCTS = sa.select(terms.c.product, terms.c.term, terms.c.weight).where(
    terms.c.product.in_(sa.bindparam("keys", expanding=True)), terms.c.model + 0 == sa.bindparam("model")
)
_HAVING = (
    sa.select(terms.c.product, terms.c.weight)
    .where(terms.c.model == sa.bindparam("model"), terms.c.term == sa.bindparam("term"))
    .limit(sa.bindparam("limit"))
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


def save(connection: sa.Connection, model: int, by_product: Mapping[int, Profile]) -> None:
    """In place of what these products had. They must fit one statement."""
    if not by_product:
        return
    connection.execute(terms.delete().where(terms.c.model == model, terms.c.product.in_(by_product)))
    rows = [(model, term, key, weight) for key, profile in by_product.items() for term, weight in profile.items()]
    if rows:
        connection.execute(terms.insert(), [dict(zip(terms.c.keys(), row, strict=True)) for row in rows])
