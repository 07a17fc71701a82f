"""A WooCommerce product export. Each variation is a product, and inherits from its parent."""

import html
import re
from collections.abc import Iterator

from packlens.indexer.sources.markup import plain_text
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.table import Row, Table

_ATTRIBUTES = [f"attribute{number}" for number in range(1, 21)]
_KNOWN_STATE = re.compile(r"(?i)(?:[-−]?1|0|2)(?:\.0)?|\(1\)|1-|true|false|yes|no|")
NAMES = {
    "post": "id",
    "id": "sku",
    "title": "name",
    "brand": "brands brand",
    "category": "categories",
    "price": "regularprice",
    "sale price": "saleprice",
    "barcode": "gtinupceanorisbn",
    "url": "externalurl",
    "description": "description",
    "summary": "shortdescription",
    "image": "images",
    "published": "published",
    "parent": "parent",
    "tags": "tags",
    **{attribute: f"{attribute}value {attribute}values" for attribute in _ATTRIBUTES},
    **{f"{attribute} name": f"{attribute}name" for attribute in _ATTRIBUTES},
}


def offers(table: Table) -> Iterator[Offer]:
    """An offer per live product. One with variations is represented by them."""
    rows = list(table)
    known = {name: row for row in rows if not row.fault for name in _names(row)}
    parents = {known[row["parent"]].number for row in rows if row["parent"] in known}
    for row in rows:
        parent = known.get(row["parent"])
        if row.fault:
            yield Offer(row.number, "", (), fault=row.fault)
        elif not _KNOWN_STATE.fullmatch(row["published"]):
            cause = f"Published is {row['published']!r}. Write 1 for a live product, or 0"
            yield Offer(row.number, next(iter(_names(row)), ""), (), fault=cause)
        elif parent is not None and not _KNOWN_STATE.fullmatch(parent["published"]):
            yield Offer(row.number, next(iter(_names(row)), ""), (), fault="its parent's row cannot be used")
        elif _is_live(row) and (parent is None or _is_live(parent)):
            if parent is not None:
                yield _inherit(_offer(row), _offer(parent))
            elif row.number not in parents:
                yield _offer(row)


def _names(row: Row) -> list[str]:
    """The ways in which a Parent cell can refer to this row. The first is the product's id."""
    return [name for name in (row["id"], row["post"] and f"id:{row['post'].removesuffix('.0')}") if name]


def _is_live(row: Row) -> bool:
    return row["published"].lower().removesuffix(".0") in {"", "1", "true", "yes"}


def _items(cell: str) -> list[str]:
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell) if item.strip()]


def _offer(row: Row) -> Offer:
    # An image URL may hold a bare comma, so only a space or the next URL makes one a separator.
    images = [image.strip().replace("\\,", ",") for image in re.split(r"(?<!\\),(?=\s|https?://)", row["image"])]
    images = [image for image in images if image]
    attributes = {row[f"{name} name"] or name: ", ".join(_items(row[name])) for name in _ATTRIBUTES if row[name]}
    attributes |= {name.capitalize(): row[name] for name in ("tags", "sale price") if row[name]}
    offer = Offer.of(row, next(iter(_names(row) or images), ""), images, attributes)
    offer.texts |= {
        "title": html.unescape(row["title"]),
        "brand": html.unescape(", ".join(_items(row["brand"]))),
        "category": html.unescape(max(_items(row["category"]), key=lambda path: path.count(">"), default="")),
        "description": plain_text((row["description"] or row["summary"]).replace("\\n", " ")),
    }
    return offer


def _inherit(offer: Offer, parent: Offer) -> Offer:
    """Fill a variation's blanks, but for the barcode, which names one exact product."""
    for name, text in parent.texts.items():
        if name != "barcode" and not offer.texts.get(name):
            offer.texts[name] = text
    offer.images = offer.images or parent.images
    offer.price = offer.price if offer.price.strip() else parent.price
    offer.attributes = parent.attributes | offer.attributes
    return offer
