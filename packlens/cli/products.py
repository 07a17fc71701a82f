"""`add`, `edit`, `remove` and `show`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common
from packlens.errors import InvalidError
from packlens.records import Product

if TYPE_CHECKING:
    from packlens.catalog import Catalog


def _price(text: str) -> dict[str, Any]:
    """The fields that `--price` sets: the amount, and the currency where it names one."""
    from packlens.indexer.sources.prices import parse_price

    try:
        amount, currency = parse_price(text)
    except InvalidError as error:
        raise ValueError(str(error)) from error
    return {"price": amount} | ({"currency": currency} if currency else {})


def _field_options(function: Callable[..., None]) -> Callable[..., None]:
    attributes = common.pairs("--attribute", "attributes", metavar="NAME=VALUE", help="An empty value removes it.")
    price = click.option("--price", type=_price, metavar="AMOUNT", help="As in 4.50 or '4,50 EUR'. Empty removes it.")
    function = price(attributes(function))
    for name in ("description", "url", "barcode", "currency", "category", "brand", "title"):
        function = click.option(f"--{name}")(function)
    return click.argument("product_id", metavar="ID")(function)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if value is not None}
    price = given.pop("price", {})
    return price | given


@common.command("add")
@_field_options
@click.argument("photos", nargs=-1, required=True, metavar="PHOTO...")
def add(catalog: "Catalog", as_json: bool, product_id: str, photos: tuple[str, ...], **fields: Any) -> None:
    """Add one product."""
    catalog.add(Product(product_id, **_given(fields)), photos)
    common.present(as_json, catalog.product(product_id), f"Added {product_id}.")


@common.command("edit")
@_field_options
@click.option("--add-photo", "add_photos", multiple=True, metavar="PHOTO")
@click.option("--remove-photo", "remove_photos", multiple=True, metavar="HASH", help="As `show` lists it.")
def edit(catalog: "Catalog", as_json: bool, product_id: str, **fields: Any) -> None:
    """Change one product's fields or photos."""
    fields["attributes"] = {**catalog.product(product_id).product.attributes, **fields["attributes"]}
    catalog.edit(product_id, **_given(fields))
    common.present(as_json, catalog.product(product_id), f"Changed {product_id}.")


@common.command("remove")
@click.argument("product_id", metavar="ID")
def remove(catalog: "Catalog", as_json: bool, product_id: str) -> None:
    """Remove one product and its photos."""
    catalog.remove(product_id)
    common.present(as_json, {"removed": product_id}, f"Removed {product_id}.")


@common.command("show")
@click.argument("product_id", metavar="ID")
def show(catalog: "Catalog", as_json: bool, product_id: str) -> None:
    """Show one product, and the words read on its photos."""
    detail = catalog.product(product_id)
    fields = [*vars(detail.product).items(), *detail.product.attributes.items(), ("source", detail.source)]
    lines = [f"{name}: {value}" for name, value in fields if value not in ("", None) and not isinstance(value, dict)]
    lines += [f"photo {photo.image}: {' '.join(word.text for word in photo.words)}" for photo in detail.photos]
    common.present(as_json, detail, *lines)
