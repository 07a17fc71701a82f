"""What of a product is shown to whom."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from packlens.records import Product
from packlens.webui.settings import Shopfront
from packlens.webui.site import Site


@dataclass(frozen=True)
class ShownProduct(Product):
    """`price` is today's, and `regular_price` is set during a sale. `images` are hashes for /images/{digest}.jpg.

    A list of products gives only the first image of each, and no `variants`. Only a manager is shown the sale's
    own fields, `private_images`, and `edited`: what was changed by hand, with the source's value for each.
    """

    regular_price: Decimal | None = None
    images: tuple[str, ...] = ()
    private_images: tuple[str, ...] = ()
    variants: tuple["ShownProduct", ...] = ()
    edited: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ProductPage:
    """Give `next` as `after` for the page that follows; it is null on the last."""

    products: tuple[ShownProduct, ...]
    next: int | None


def shown_product(site: Site, product_id: str, *, manager: bool = False) -> ShownProduct:
    detail, shopfront = site.catalog.product(product_id, private=manager), _shopfront(site, manager)
    return dataclasses.replace(
        _shown(detail.product, [photo.image for photo in detail.photos if not photo.private], shopfront),
        private_images=tuple(photo.image for photo in detail.photos if photo.private),
        variants=tuple(_shown(variant, (), shopfront) for variant in detail.variants),
        edited=detail.edited if manager else {},
    )


def shown_page(site: Site, query: Mapping[str, Any], *, manager: bool = False) -> ProductPage:
    """`query` has the keywords of `Catalog.products`."""
    if shopfront := _shopfront(site, manager):
        shopfront.require_published(query.get("attributes", ()))
    page = site.catalog.products(private=manager, **query)
    return ProductPage(tuple(_shown(each.product, [each.image], shopfront) for each in page.products), page.next)


def _shopfront(site: Site, manager: bool) -> Shopfront | None:
    return None if manager else site.settings.shopfront()


def _shown(product: Product, images: Sequence[str], shopfront: Shopfront | None) -> ShownProduct:
    price, regular = product.prices()
    whole = ShownProduct(**vars(product), regular_price=regular, images=tuple(filter(None, images)))
    whole = dataclasses.replace(whole, price=price)
    if shopfront is None:
        return whole
    published = {name: value for name, value in product.attributes.items() if shopfront.publishes(name)}
    # A sale that is yet to begin is the shop's secret.
    return dataclasses.replace(whole, attributes=published, sale_price=None, sale_start=None, sale_end=None)


def web_link(url: str) -> str:
    """The URL if a page may link to it, and otherwise nothing."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return url if parts.netloc and url.lower().startswith(("http://", "https://")) else ""
