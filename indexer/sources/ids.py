"""Ids for the products of a table that has none. Shoppers see ids, so none may tell a server's path or a token."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from packlens.indexer.sources.locations import (
    hashed,
    is_absolute,
    is_url,
    without_login,
    without_secrets,
    without_version,
)
from packlens.indexer.sources.offers import Offer

_DIGITS = 16  # Two of five million rows then share an id less than once in a million tables.


def with_safe_ids(offers: Iterable[Offer], known: Callable[[], Iterable[str]]) -> Iterator[Offer]:
    """Where a row is named after its image's absolute path or URL, a hash of that becomes its id.

    `known` gives the catalog's ids. A product that it has under the path or URL itself keeps that id.
    """
    listed = list(offers)
    unnamed = [offer for offer in listed if _is_named_after_image(offer)]
    taken = set(known()) if unnamed else set()
    earlier = {_lasting(name): name for name in taken if is_absolute(name)}
    users = Counter(map(_lasting, {offer.id for offer in unnamed}))
    for offer in unnamed:
        lasting = _lasting(offer.id)
        if offer.id in taken:
            continue
        if users[lasting] > 1 or _hidden(offer.id) in taken:  # What looks like a key is all that tells its photo apart.
            offer.id = _hidden(offer.id)
        else:
            offer.id = earlier.get(lasting) or _hidden(lasting)
    yield from listed


def _is_named_after_image(offer: Offer) -> bool:
    first = offer.images[0].location if offer.images else ""
    return is_absolute(first) and offer.id in (first, without_login(first))


def _lasting(location: str) -> str:
    return without_secrets(without_version(location)) if is_url(location) else location


def _hidden(location: str) -> str:
    return f"photo-{hashed(without_login(location), _DIGITS)}"
