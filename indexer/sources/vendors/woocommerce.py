"""A WooCommerce product export, in any language. Each variation is a product, and inherits from its parent."""

import html
import itertools
import re
from collections.abc import Iterator, Sequence

from packlens.indexer.sources.locations import is_url, looks_like_image
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.table import Cells, Row, Table, key
from packlens.indexer.sources.vendors.markup import plain_text

_ATTRIBUTES = [f"attribute{number}" for number in range(1, 21)]
NAMES = {
    "post": "id",
    "id": "sku",
    "title": "name",
    "brand": "brands brand marques marken marcas marchi merken marki varumärken бренды",
    "category": "categories",
    "price": "regularprice",
    "sale_price": "saleprice",
    "sale_start": "datesalepricestarts",
    "sale_end": "datesalepriceends",
    "in_stock": "instock stock",
    "barcode": "gtinupceanorisbn",
    "url": "externalurl",
    "description": "description",
    "summary": "shortdescription",
    "image": "images",
    "published": "published",
    "visibility": "visibilityincatalog",
    "parent": "parent",
    "tags": "tags",
    **{attribute: f"{attribute}value {attribute}values" for attribute in _ATTRIBUTES},
    **{f"{attribute} name": f"{attribute}name" for attribute in _ATTRIBUTES},
}
# The keys of a whole export from the name on. A translation keeps their order, and the cells stay in English.
_ORDER = (
    "name published - visibilityincatalog shortdescription description datesalepricestarts datesalepriceends "
    "taxstatus - instock stock - backorders soldindividually - - - - reviews - saleprice regularprice categories tags "
    "- images - - parent - - - externalurl - position"
)
_TYPE = re.compile(r"(?:simple|variable|variation|grouped|external)(?:, ?(?:downloadable|virtual))*")
_SHOWN = ("visible", "catalog", "search")


def is_row(cells: Cells) -> bool:
    """Whether a row is WooCommerce's: a product type after its number or, in any order, with a visibility."""
    words = [cell.strip().removesuffix(".0") for cell in cells]
    if len(words) > 2 and words[0].isdigit() and _TYPE.fullmatch(words[1]):
        return True
    return "visible" in words and "taxable" in words and any(map(_TYPE.fullmatch, words))


def english_keys(header: Cells, row: Cells) -> list[str] | None:
    """The keys that a translated header stands for, going by one row. None where columns were left out."""
    own = [key(name) for name in header]
    for start in (["id", "type", "sku"], ["id", "type", "sku", "gtinupceanorisbn"]):
        keys = start + _ORDER.split()
        cells = {name: cell.strip().removesuffix(".0") for name, cell in zip(keys, row, strict=False)}
        if (
            len(own) >= len(keys)
            and cells.get("visibilityincatalog") in (*_SHOWN, "hidden")
            and cells.get("taxstatus") in ("taxable", "shipping", "none")
            and all(cells.get(name) in ("0", "1", "notify") for name in ("backorders", "soldindividually", "reviews"))
            and cells.get("position", "").lstrip("'-").isdigit()
        ):
            return keys + _attribute_keys(own[len(keys) :])
    return None


def _attribute_keys(keys: Sequence[str]) -> list[str]:
    """An attribute is four or five columns with one number, its name and values first. A download has three."""
    found: list[str] = []
    for number, same in itertools.groupby(keys, lambda name: re.sub(r"^meta.*|\D", "", name)):
        run = list(same)
        if number and len(run) >= 4:
            start = 3 if len(run) > 5 else 0
            run[start : start + 2] = f"attribute{number}name", f"attribute{number}values"
        found += run
    return found


def offers(table: Table) -> Iterator[Offer]:
    """An offer per product. One with variations is represented by them."""
    rows = list(table)
    known = {name: row for row in rows if not row.fault for name in _names(row)}
    parents = {known[row["parent"]].number: _offer(known[row["parent"]]) for row in rows if row["parent"] in known}
    for row in rows:
        if row.fault:
            yield Offer(row.number, "", fault=row.fault)
        elif row["parent"] in known:
            yield _inherit(_offer(row), parents[known[row["parent"]].number])
        elif row.number not in parents:
            yield _offer(row)
        elif parents[row.number].fault:
            yield parents[row.number]


def _names(row: Row) -> list[str]:
    """The ways in which a Parent cell can refer to this row. The first is the product's id."""
    return [name for name in (row["id"], row["post"] and f"id:{row['post'].removesuffix('.0')}") if name]


def _items(cell: str) -> list[str]:
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell) if item.strip()]


def _images(cell: str) -> list[str]:
    """A bare comma separates too, unless it stands inside a URL that has not reached its file's name."""
    images: list[str] = []
    for part in re.split(r"(?<!\\),", cell):
        if images and is_url(images[-1]) and not (looks_like_image(images[-1]) or is_url(part) or part[:1] in " "):
            images[-1] += f",{part}"
        else:
            images.append(part.strip())
    return [image.replace("\\,", ",") for image in images if image]


def _offer(row: Row) -> Offer:
    images = _images(row["image"])
    attributes = {row[f"{name} name"] or name: ", ".join(_items(row[name])) for name in _ATTRIBUTES if row[name]}
    attributes |= {"Tags": row["tags"]} if row["tags"] else {}
    offer = Offer.of(row, next(iter(_names(row) or images), ""), images, attributes)
    offer.handle = row["post"].removesuffix(".0")
    offer.texts |= {
        "title": html.unescape(row["title"]),
        "brand": html.unescape(", ".join(_items(row["brand"]))),
        "category": html.unescape(max(_items(row["category"]), key=lambda path: path.count(">"), default="")),
        "description": plain_text((row["description"] or row["summary"]).replace("\\n", " ")),
        "group": row["group"] or row["parent"],
    }
    offer.publish(row["published"], "Published")
    offer.publish("" if row["visibility"].lower() in _SHOWN else row["visibility"], "Visibility in catalog")
    return offer


def _inherit(offer: Offer, parent: Offer) -> Offer:
    """Fill a variation's blanks, but for the barcode, which names one exact product."""
    for name, text in parent.texts.items():
        if name != "barcode" and not offer.texts.get(name):
            offer.texts[name] = text
    offer.texts["group"], offer.handle = parent.id, parent.handle
    offer.images = offer.images or parent.images
    offer.prices = offer.prices if "price" in offer.prices else parent.prices | offer.prices
    offer.attributes = parent.attributes | offer.attributes
    offer.live &= parent.live
    offer.fault = offer.fault or (parent.fault and "its parent's row cannot be used")
    return offer
