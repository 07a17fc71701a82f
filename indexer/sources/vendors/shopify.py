"""A Shopify product export, under its older or newer headers. Each variant is a product, and a handle groups them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from packlens.indexer.sources import states
from packlens.indexer.sources.offers import Offer, loosely
from packlens.indexer.sources.table import Row, Table
from packlens.indexer.sources.vendors.markup import plain_text
from packlens.records import PhotoLink

_OPTIONS = ("option1", "option2", "option3")
NAMES = {
    "handle": "handle urlhandle",
    "id": "variantsku sku",
    "title": "title",
    "brand": "vendor",
    "category": "type producttype",
    "taxonomy": "productcategory",
    "price": "variantprice price",
    "regular_price": "variantcompareatprice compareatprice",
    "in_stock": "variantinventoryqty inventoryquantity",
    "tracker": "variantinventorytracker inventorytracker",
    "policy": "variantinventorypolicy continuesellingwhenoutofstock",
    "barcode": "variantbarcodes barcodes variantbarcode barcode",
    "description": "body bodyhtml description",
    "image": "imagesrc productimageurl",
    "variant image": "variantimage variantimageurl",
    "status": "status",
    "published": "published publishedononlinestore",
    "tags": "tags",
    **{option: f"{option}value" for option in _OPTIONS},
    **{f"{option} name": f"{option}name" for option in _OPTIONS},
}
_METAFIELD = re.compile(r"(?i)(.*?)\s*[(（](?:product|variant)\.metafields\.(.*)[)）]")
_CODE_TYPE = re.compile(r"(?i)\b(?:upc|ean|isbn|gtin|asin)\s*[:=]\s*|\s*\((?:upc|ean|isbn|gtin|asin)\)|(?<![0-9])'")


def offers(table: Table) -> Iterator[Offer]:
    """An offer per variant. Shopify lets variants share a SKU, so those that do are named as if they had none."""
    handles: dict[str, list[Row]] = {}
    for row in table:
        if row.fault or not row["handle"]:
            yield Offer(row.number, "", fault=row.fault or "has no handle")
        else:
            handles.setdefault(loosely(row["handle"]).rstrip("."), []).append(row)
    metafields = _metafields(table)
    variants = [variant for rows in handles.values() for variant in _variants(rows, metafields)]
    users = Counter(sku for sku, _ in {(sku, offer.id) for sku, offer in variants if sku and offer.live})
    for sku, offer in variants:
        if users[sku] > offer.live:
            offer.attributes["SKU"] = sku
        else:
            offer.id = sku or offer.id
        yield offer
    for sku, count in users.items():
        if count > 1:
            table.notes.append(f"{count} variants share the SKU {sku}, so their ids are their handles and options.")
            yield Offer(None, sku, live=False)


def _metafields(table: Table) -> dict[int, str]:
    """Each one's attribute name, by position: its label and, where two have one label, its key."""
    found = {at: match for at, name in table.others().items() if (match := _METAFIELD.fullmatch(name))}
    labels = Counter(match[1].casefold() for match in found.values())
    return {at: m[1] if m[1] and labels[m[1].casefold()] == 1 else f"{m[1]} ({m[2]})" for at, m in found.items()}


def _variants(rows: list[Row], metafields: Mapping[int, str]) -> Iterator[tuple[str, Offer]]:
    """Each variant of one handle, with its SKU."""
    head = next((row for row in rows if row["title"]), rows[0])  # A sorted sheet no longer has it first.
    variants = [row for row in rows if any(row[name] for name in ("id", "price", "option1"))] or [head]
    gallery = [PhotoLink(row["image"], row.number) for row in rows if row["image"]]
    claimed = {row["variant image"] for row in variants}
    shared = [link for link in gallery if link.location not in claimed]
    handle = loosely(head["handle"])
    inherited = {name: head[name] for name in ("brand", "currency", "url")}
    inherited |= {"category": head["category"] or head["taxonomy"], "group": handle if len(variants) > 1 else ""}
    description = plain_text(head["description"])
    for row in variants:
        chosen = [option for option in _OPTIONS if row[option] not in {"", "Default Title"}]
        values = [row[option] for option in chosen]
        attributes = head.attributes(metafields) | row.attributes(metafields)
        attributes |= {head[f"{option} name"] or option: row[option] for option in chosen}
        if head["tags"]:
            attributes["Tags"] = head["tags"]
        offer = Offer.of(row, "/".join([handle, *values]), filter(None, [row["variant image"]]), attributes)
        offer.images, offer.handle = [*offer.images, *shared] or gallery, handle
        offer.texts = inherited | offer.texts
        offer.texts["title"] = " - ".join(filter(None, [head["title"], " / ".join(values)]))
        offer.texts["barcode"] = _barcodes(row["barcode"])
        offer.texts["description"] = description
        if _always_sold(row):
            offer.texts["in_stock"] = "true"
        offer.publish(head["status"], "Status")
        offer.publish(head["published"], "Published")
        # Shopify writes an apostrophe before digits so that spreadsheets keep them as text.
        yield row["id"].removeprefix("'"), offer


def _always_sold(row: Row) -> bool:
    untracked = "tracker" in row.places and not row["tracker"]
    return untracked or row["policy"].lower() == "continue" or states.is_true(row["policy"])


def _barcodes(cell: str) -> str:
    """The codes of a cell, without their types."""
    codes = re.split(r"[;|\n]|,(?![0-9]{3}\b|[0-9]+E\+|00?$)", _CODE_TYPE.sub("", cell))
    return "; ".join(code.strip() for code in codes if code.strip())
