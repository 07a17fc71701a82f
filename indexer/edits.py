"""Compares and mixes two versions of a product, by the names under which changes are tracked.

A name is a field, "attribute:NAME", or "price" for the price and the sale together.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

from packlens.records import PRICING, Product, as_json

ATTRIBUTE = "attribute:"
PASSING = ("price", "in_stock")
"""A change by hand to one of these lasts until the source's own value changes. Any other lasts."""


def differing(one: Product, other: Product) -> list[str]:
    if one == other:
        return []
    ours, theirs = _values(one), _values(other)
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def taking(product: Product, other: Product, names: Iterable[str]) -> Product:
    """A product with another's values under these names."""
    attributes, fields = dict(product.attributes), dict[str, Any]()
    for name in names:
        if name.startswith(ATTRIBUTE):
            attributes[name.removeprefix(ATTRIBUTE)] = other.attributes.get(name.removeprefix(ATTRIBUTE), "")
        else:
            fields |= {field: getattr(other, field) for field in (PRICING if name == "price" else [name])}
    return dataclasses.replace(product, **fields, attributes={name: text for name, text in attributes.items() if text})


def keeping_sale_end(product: Product, ours: Product, said: Product) -> Product:
    """A product with its source's new prices, but with a sale that ends as it did by hand.

    `ours` and `said` are the earlier values, by hand and from the source. The source's new end, or new sale, wins.
    """
    if None in (said.sale_price, product.sale_price) or product.sale_end != said.sale_end:
        return product
    if ours.sale_price is not None:
        return dataclasses.replace(product, sale_end=ours.sale_end)
    same_sale = (product.sale_price, product.sale_start) == (said.sale_price, said.sale_start)
    return dataclasses.replace(product, sale_price=None, sale_start=None, sale_end=None) if same_sale else product


def from_format_1(stored: Product, said: Product) -> set[str]:
    """What must have been changed by hand. That format had no stock, groups or sales."""
    names = {name for name in differing(stored, said) if name not in ("in_stock", "group", "price")}
    return names if stored.price in (said.price, said.prices()[0]) else names | {"price"}


def as_text(product: Product, name: str) -> str:
    value = _values(product).get(name)
    if name == "price":
        parts = zip(("", "on sale at ", "from ", "until "), as_json(value), strict=True)
        return " ".join(f"{label}{part}" for label, part in parts if part is not None)
    return {True: "yes", False: "no", None: ""}[value] if not isinstance(value, str) else value


def _values(product: Product) -> dict[str, Any]:
    fields = {name: value for name, value in vars(product).items() if name not in (*PRICING, "attributes")}
    price = tuple(getattr(product, name) for name in PRICING)
    return fields | {"price": price} | {ATTRIBUTE + name: text for name, text in product.attributes.items()}
