"""The site's stored values. They live in the catalog, so every server of that catalog sees the same ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from packlens.indexer.products import folded
from packlens.indexer.schema import settings as table
from packlens.indexer.store import Store
from packlens.records import as_json

_PREFIX = "site:"


@dataclass(frozen=True)
class Shopfront:
    """`published` names the attributes that shoppers may see and filter by; `origins` may call the API."""

    name: str = "packlens"
    published: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    def publishes(self, attribute: str) -> bool:
        return folded(attribute) in map(folded, self.published)


class Settings:
    """JSON values by name. Reading never creates a catalog."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, name: str) -> Any:
        if not self._store.exists():
            return None
        with self._store.read() as connection:
            return connection.scalar(sa.select(table.c.value).where(table.c.name == _PREFIX + name))

    def starting_with(self, start: str) -> list[Any]:
        if not self._store.exists():
            return []
        with self._store.read() as connection:
            return list(connection.scalars(sa.select(table.c.value).where(table.c.name.startswith(_PREFIX + start))))

    def change(self, name: str, changed: Callable[[Any], Any]) -> Any:
        """Replace a value by `changed` of it, in one transaction. None stands for no value."""
        named = table.c.name == _PREFIX + name
        with self._store.write() as connection:
            old = connection.scalar(sa.select(table.c.value).where(named).with_for_update())
            new = as_json(changed(old))
            if new is None:
                connection.execute(table.delete().where(named))
            elif old is None:
                connection.execute(table.insert().values(name=_PREFIX + name, value=new))
            else:
                connection.execute(table.update().where(named).values(value=new))
        return new

    def put(self, name: str, value: Any) -> None:
        self.change(name, lambda _: value)

    def shopfront(self) -> Shopfront:
        stored = self.get("shopfront")
        return (
            Shopfront(stored["name"], tuple(stored["published"]), tuple(stored["origins"])) if stored else Shopfront()
        )

    def set_shopfront(self, shopfront: Shopfront) -> None:
        self.put("shopfront", shopfront)
