"""What the last import changed, kept so that it can be undone."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from packlens.indexer.store import holdings, products
from packlens.indexer.store.holdings import Holding, Withdrawal
from packlens.indexer.store.schema import journal, last_import
from packlens.records import Product, as_json


@dataclass(frozen=True)
class LastImport:
    """The last import that changed anything. It `began` from one revision of the catalog, and `reached` another.

    While it is `unfinished`, that is a hash of the path or URL that it reads. `link` and `currency` are what its
    source remembered before it.
    """

    source: str
    time: str
    began: str
    reached: str = ""
    unfinished: str = ""
    link: str = ""
    currency: str = ""


@dataclass(frozen=True)
class Step:
    """What the catalog held `before` one change, if anything, and the product's values `after` it."""

    key: int
    id: str
    before: Holding | None
    after: Product | None


def last(connection: sa.Connection) -> LastImport | None:
    record = connection.scalar(sa.select(last_import.c.record).limit(1))
    return record and LastImport(**record)


def set_last(connection: sa.Connection, run: LastImport | None) -> None:
    """The steps of any other run are forgotten."""
    if not (run and (known := last(connection)) and known.began == run.began):
        connection.execute(journal.delete())
    connection.execute(last_import.delete())
    if run:
        connection.execute(last_import.insert(), {"record": vars(run)})


def add(connection: sa.Connection, changes: Iterable[tuple[Holding | None, Holding]]) -> None:
    rows = [
        {"id": after.product.id, "before": as_json(before), "after": before and as_json(after.product)}
        for before, after in changes
    ]
    connection.execute(journal.insert(), rows)


def count(connection: sa.Connection) -> int:
    """Of the products that an undo would change."""
    return connection.execute(sa.select(sa.func.count(journal.c.id.distinct()))).scalar_one()


def take_latest(connection: sa.Connection, limit: int) -> list[Step]:
    """Removes them from the journal. The newest is first."""
    steps = []
    for key, name, before, after in connection.execute(journal.select().order_by(journal.c.key.desc()).limit(limit)):
        if before:
            withdrawal = before["withdrawal"] and Withdrawal(**before["withdrawal"])
            before = holdings.decoded(before, map(holdings.decoded_link, before["links"]), withdrawal=withdrawal)
        steps.append(Step(key, name, before, after and products.decoded(after)))
    if steps:
        connection.execute(journal.delete().where(journal.c.key >= steps[-1].key))
    return steps


def forget(connection: sa.Connection, product_id: str) -> None:
    connection.execute(journal.delete().where(journal.c.id == product_id))
