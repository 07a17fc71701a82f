"""What of a product is shown to whom."""

import dataclasses
from dataclasses import dataclass
from urllib.parse import urlsplit

from packlens.records import Product
from packlens.webui.settings import Shopfront


@dataclass(frozen=True)
class ShownProduct(Product):
    """`images` are hashes for /images/{digest}.jpg; a list of products gives only the first of each."""

    images: tuple[str, ...] = ()


def shown(product: Product, images: list[str], shopfront: Shopfront | None) -> ShownProduct:
    """With a shopfront, for shoppers: only the attributes that it publishes. Without one, for a manager."""
    whole = ShownProduct(**vars(product), images=tuple(images))
    if shopfront is None:
        return whole
    published = {name: value for name, value in product.attributes.items() if shopfront.publishes(name)}
    return dataclasses.replace(whole, attributes=published)


def web_link(url: str) -> str:
    """The URL if a page may link to it, and otherwise nothing."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return url if parts.netloc and url.lower().startswith(("http://", "https://")) else ""
