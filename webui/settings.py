"""What a manager decides about the site."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import TypeAdapter

from packlens.errors import InvalidError
from packlens.indexer.store.products import folded
from packlens.indexer.store.settings import Settings


@dataclass(frozen=True)
class Shopfront:
    """`published` names the attributes that shoppers may see and filter by; `origins` may call the API.

    With `feedback`, shoppers may say whether an answer was right. `match_from` is the confidence from which a
    verdict is `match`, where it is not the default.
    """

    name: str = "packlens"
    published: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    feedback: bool = False
    match_from: float | None = None

    def publishes(self, attribute: str) -> bool:
        return folded(attribute) in map(folded, self.published)

    def require_published(self, attributes: Iterable[str]) -> None:
        for name in attributes:
            if not self.publishes(name):
                raise InvalidError(f"Products cannot be filtered by {name!r}.")


_load = TypeAdapter(Shopfront).validate_python


class SiteSettings:
    def __init__(self, stored: Settings) -> None:
        self._stored = stored

    def shopfront(self) -> Shopfront:
        return _load(self._stored.get("shopfront") or {})

    def set_shopfront(self, shopfront: Shopfront) -> None:
        self._stored.put("shopfront", shopfront)
