"""What a manager decides about the site."""

from dataclasses import dataclass

from packlens.indexer.store.products import folded
from packlens.indexer.store.settings import Settings


@dataclass(frozen=True)
class Shopfront:
    """`published` names the attributes that shoppers may see and filter by; `origins` may call the API."""

    name: str = "packlens"
    published: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    def publishes(self, attribute: str) -> bool:
        return folded(attribute) in map(folded, self.published)


class SiteSettings:
    def __init__(self, stored: Settings) -> None:
        self._stored = stored

    def shopfront(self) -> Shopfront:
        stored = self._stored.get("shopfront")
        return (
            Shopfront(stored["name"], tuple(stored["published"]), tuple(stored["origins"])) if stored else Shopfront()
        )

    def set_shopfront(self, shopfront: Shopfront) -> None:
        self._stored.put("shopfront", shopfront)
