"""Named JSON values. They live in the catalog, so every server of that catalog sees the same ones."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from packlens.indexer.store.database import Store
from packlens.indexer.store.schema import settings
from packlens.records import as_json

_PREFIX = "site:"


class Settings:
    """Reading never creates a catalog."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, name: str) -> Any:
        if not self._store.exists():
            return None
        with self._store.read() as connection:
            return connection.scalar(sa.select(settings.c.value).where(settings.c.name == _PREFIX + name))

    def change(self, name: str, changed: Callable[[Any], Any]) -> None:
        """Replace a value, which is None at first, by `changed` of it, in one transaction."""
        named = settings.c.name == _PREFIX + name
        with self._store.write() as connection:
            new = as_json(changed(connection.scalar(sa.select(settings.c.value).where(named).with_for_update())))
            if not connection.execute(settings.update().where(named).values(value=new)).rowcount:
                connection.execute(settings.insert().values(name=_PREFIX + name, value=new))

    def put(self, name: str, value: Any) -> None:
        self.change(name, lambda _: value)
