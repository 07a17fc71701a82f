"""Counts of searches by day and verdict, which is all that is kept of them."""

import datetime
from collections.abc import Mapping
from typing import Any

from sqlalchemy.dialects import postgresql, sqlite

from packlens.indexer.store.database import Store
from packlens.indexer.store.schema import tallies


class Tallies:
    """Days are ISO dates. Counting needs no writer's lock, and never creates a catalog."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, counts: Mapping[tuple[str, str], int]) -> None:
        """`counts` are by day and verdict."""
        if counts and self._store.exists():
            insert: Any = (sqlite.insert if self._store.file else postgresql.insert)(tallies)
            adding = insert.on_conflict_do_update(
                index_elements=["day", "kind"], set_={"count": tallies.c["count"] + insert.excluded["count"]}
            )
            rows = [{"day": day, "kind": kind, "count": count} for (day, kind), count in sorted(counts.items())]
            with self._store.write() as connection:
                connection.execute(adding, rows)

    def by_day(self, days: int = 30) -> dict[str, dict[str, int]]:
        """Those of the last so many days that had a search, newest first."""
        found: dict[str, dict[str, int]] = {}
        if self._store.exists():
            before = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(days)
            query = tallies.select().where(tallies.c.day > before.isoformat()).order_by(tallies.c.day.desc())
            with self._store.read() as connection:
                for day, kind, count in connection.execute(query):
                    found.setdefault(day, {})[kind] = count
        return found
