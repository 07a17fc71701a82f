"""`add`, `edit`, `remove`, `show`, `withdrawn` and `bring-back`."""

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common
from packlens.errors import InvalidError
from packlens.records import AMOUNTS, Product

if TYPE_CHECKING:
    from packlens.catalog import Catalog


_STOCK = {"yes": True, "no": False, "unknown": None}


def price(text: str) -> tuple[Decimal | None, str]:
    """The type of an option that takes an amount, perhaps with its currency."""
    from packlens.indexer.sources.prices import parse_price

    try:
        return parse_price(text)
    except InvalidError as error:
        raise ValueError(str(error)) from error


def _field_options(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("product_id", metavar="ID"),
        *(click.option(f"--{name}") for name in ("title", "brand", "category", "currency", "barcode", "url")),
        click.option("--description"),
        click.option("--group", metavar="NAME", help="Products of one group are variants of each other."),
        click.option("--price", type=price, metavar="AMOUNT", help="As in 4.50 or '4,50 EUR'. Empty removes it."),
        click.option("--sale-price", type=price, metavar="AMOUNT"),
        click.option("--sale-start", metavar="DATE", help="As in 2027-01-31 or '2027-01-31 18:00'."),
        click.option("--sale-end", metavar="DATE", help="The sale's last day, or its end."),
        click.option("--in-stock", type=click.Choice(list(_STOCK))),
        common.pairs("--attribute", "attributes", metavar="NAME=VALUE", help="An empty value removes it."),
        click.option("--private", is_flag=True, help="Never show shoppers the photos added here, or their words."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    """A price that names a currency sets that too."""
    given = {name: value for name, value in fields.items() if value is not None}
    for name in given.keys() & AMOUNTS:
        given[name], currency = given[name]
        if currency:
            given.setdefault("currency", currency)
    return given | ({"in_stock": _STOCK[given["in_stock"]]} if "in_stock" in given else {})


@common.command("add")
@_field_options
@click.argument("photos", nargs=-1, metavar="[PHOTO]...")
def add(
    catalog: "Catalog", as_json: bool, product_id: str, photos: tuple[str, ...], private: bool, **fields: Any
) -> None:
    """Add one product."""
    catalog.add(Product(product_id, **_given(fields)), photos, private=private)
    common.present(as_json, catalog.product(product_id, private=True), f"Added {product_id.strip()}.")


@common.command("edit")
@_field_options
@click.option("--add-photo", "add_photos", multiple=True, metavar="PHOTO")
@click.option("--remove-photo", "remove_photos", multiple=True, metavar="HASH", help="As `show` lists it.")
@click.option("--make-private", multiple=True, metavar="HASH")
@click.option("--make-public", multiple=True, metavar="HASH")
@click.option("--hand-back", multiple=True, metavar="NAME", help="Let the source set a field, `photos` or `all` again.")
def edit(catalog: "Catalog", as_json: bool, product_id: str, attributes: dict[str, str], **fields: Any) -> None:
    """Change one product's fields or photos. Imports leave the changes alone."""
    if attributes:
        fields["attributes"] = {**catalog.product(product_id).product.attributes, **attributes}
    catalog.edit(product_id, **_given(fields))
    common.present(as_json, catalog.product(product_id, private=True), f"Changed {product_id.strip()}.")


@common.command("remove")
@click.argument("product_id", metavar="ID")
def remove(catalog: "Catalog", as_json: bool, product_id: str) -> None:
    """Delete one product and its photos, live or withdrawn. Imports do not bring it back."""
    catalog.remove(product_id)
    common.present(as_json, {"removed": product_id}, f"Removed {product_id}.")


@common.command("withdrawn")
def withdrawn(catalog: "Catalog", as_json: bool) -> None:
    """List the products that are out of the shop. `bring-back` returns one, and `remove` deletes it."""
    listed = catalog.withdrawn()
    lines = [f"{each.id} ({each.title}): {each.explanation}" for each in listed]
    common.present(as_json, listed, *lines or ["No product is withdrawn."])


@common.command("bring-back")
@click.argument("product_id", metavar="ID")
def bring_back(catalog: "Catalog", as_json: bool, product_id: str) -> None:
    """Put a withdrawn product back on sale, or let imports bring a removed one again."""
    live = catalog.bring_back(product_id)
    said = f"{product_id} is back in the shop." if live else f"{product_id} returns with its source's next import."
    common.present(as_json, {"id": product_id, "live": live}, said)


@common.command("show")
@click.argument("product_id", metavar="ID")
def show(catalog: "Catalog", as_json: bool, product_id: str) -> None:
    """Show one product, and the words read on its photos."""
    detail = catalog.product(product_id, private=True)
    today = [("price today", detail.price)] if detail.price != detail.product.price else []
    others = [("variants", ", ".join(variant.id for variant in detail.variants)), ("source", detail.source)]
    fields = [*vars(detail.product).items(), *today, *detail.product.attributes.items(), *others]
    lines = [f"{name}: {value}" for name, value in fields if value not in ("", None) and not isinstance(value, dict)]
    lines += [f"changed by hand: {name} (the source has {value or 'none'})" for name, value in detail.edited.items()]
    for photo in detail.photos:
        kind = "replaced " if photo.replaced else "private " * photo.private
        lines.append(f"{kind}photo {photo.image}: {' '.join(word.text for word in photo.words)}")
    common.present(as_json, detail, *lines)
