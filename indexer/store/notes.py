"""The rows of shoppers' feedback."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from packlens.errors import NotFoundError
from packlens.indexer.store.database import batches
from packlens.indexer.store.schema import feedback, images

State = Literal["waiting", "learnt", "test", "accepted"]
"""A note that had no photo is merely "accepted"."""

_NOTES: sa.Select[*tuple[Any, ...]] = sa.select(
    *feedback.c["key", "created", "state", "product", "shown", "verdict"], feedback.c.hash != ""
)


@dataclass(frozen=True)
class Note:
    """`product` is the id that the shopper picked, or empty for "none of these". `shown` was the first result."""

    id: int
    created: str
    state: State
    product: str
    shown: str
    verdict: str
    has_photo: bool


def add(connection: sa.Connection, **values: Any) -> Note:
    key = connection.execute(feedback.insert().returning(feedback.c.key), values | {"state": "waiting"}).scalar_one()
    return by_id(connection, key)


def by_id(connection: sa.Connection, note_id: int) -> Note:
    row = connection.execute(_NOTES.where(feedback.c.key == note_id)).first() if 0 < note_id < 2**31 else None
    if row is None:
        raise NotFoundError("The catalog has no such feedback. It may have expired or been deleted.")
    return Note(*row)


def page(connection: sa.Connection, state: State, after: int, limit: int | None) -> list[Note]:
    query = _NOTES.where(feedback.c.state == state, feedback.c.key > after).order_by(feedback.c.key).limit(limit)
    return [Note(*row) for row in connection.execute(query)]


def counts(connection: sa.Connection, since: str = "") -> dict[str, int]:
    query = sa.select(feedback.c.state, sa.func.count()).where(feedback.c.created >= since).group_by(feedback.c.state)
    return dict(connection.execute(query).all())


def photo(connection: sa.Connection, note_id: int) -> tuple[str, bytes]:
    """Its hash and JPEG. One that was learnt from is kept once, among the catalog's photos."""
    query = sa.select(feedback.c.hash, sa.func.coalesce(feedback.c.jpeg, images.c.jpeg))
    query = query.outerjoin(images, images.c.hash == feedback.c.hash).where(
        feedback.c.key == by_id(connection, note_id).id
    )
    digest, jpeg = connection.execute(query).one()
    if jpeg is None:
        raise NotFoundError("This feedback has no photo.")
    return digest, jpeg


def uses(connection: sa.Connection, digest: str) -> set[str]:
    """Whether a photo is "learnt" from, as any of the catalog's is, or is a "test" photo."""
    tested = sa.select(feedback.c.state).where(feedback.c.hash == digest, feedback.c.state == "test")
    held = sa.select(sa.literal("learnt")).where(images.c.hash == digest)
    return {*connection.scalars(tested), *connection.scalars(held)}


def sent(connection: sa.Connection, digests: Collection[str]) -> set[str]:
    """Those of these photos that shoppers sent."""
    queries = (sa.select(feedback.c.hash).where(feedback.c.hash.in_(chunk)) for chunk in batches(digests))
    return {digest for query in queries for digest in connection.scalars(query)}


def with_photos(connection: sa.Connection, product_ids: Collection[str]) -> list[Note]:
    """Those of these products whose photos are learnt from or tested on."""
    query = _NOTES.where(feedback.c.state.in_(["learnt", "test"]), feedback.c.product.in_(product_ids))
    return [Note(*row) for row in connection.execute(query.order_by(feedback.c.key))]


def settle(connection: sa.Connection, note_id: int, state: State, product: str) -> bool:
    """False if it no longer waits."""
    values = {"state": state, "product": product} | ({"jpeg": None} if state == "learnt" else {})
    waiting = feedback.update().where(feedback.c.key == note_id, feedback.c.state == "waiting")
    return bool(connection.execute(waiting, values).rowcount)


def expired(connection: sa.Connection, before: str) -> list[int]:
    """Those that have waited since `before`, and those whose learnt photo has left the catalog."""
    stale = (feedback.c.state == "waiting") & (feedback.c.created < before)
    orphaned = (feedback.c.state == "learnt") & ~sa.exists().where(images.c.hash == feedback.c.hash)
    return list(connection.scalars(sa.select(feedback.c.key).where(stale | orphaned)))


def delete(connection: sa.Connection, note_ids: list[int]) -> None:
    connection.execute(feedback.delete().where(feedback.c.key.in_(note_ids)))
