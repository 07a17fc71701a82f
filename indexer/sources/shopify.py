"""A Shopify product export, under its older or newer headers. Each variant is a product."""

from collections.abc import Iterator

from packlens.indexer.sources.markup import plain_text
from packlens.indexer.sources.offers import Offer, loosely
from packlens.indexer.sources.table import Row, Table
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
    "barcode": "variantbarcode barcode variantbarcodes barcodes",
    "description": "body bodyhtml description",
    "image": "imagesrc productimageurl",
    "variant image": "variantimage variantimageurl",
    "status": "status",
    "published": "published publishedononlinestore",
    "tags": "tags",
    **{option: f"{option}value" for option in _OPTIONS},
    **{f"{option} name": f"{option}name" for option in _OPTIONS},
}


def offers(table: Table) -> Iterator[Offer]:
    """An offer per variant of each live handle."""
    handles: dict[str, list[Row]] = {}
    for row in table:
        if row.fault or not row["handle"]:
            yield Offer(row.number, "", (), fault=row.fault or "has no handle")
        else:
            handles.setdefault(loosely(row["handle"]).rstrip("."), []).append(row)
    for rows in handles.values():
        # A sorted sheet no longer has the product's own row first.
        head = next((row for row in rows if row["title"]), rows[0])
        hidden = head["status"].lower() in {"draft", "archived", "unlisted"}
        if not hidden and head["published"].lower() not in {"false", "no", "0"}:
            yield from _variants(head, rows)


def _variants(head: Row, rows: list[Row]) -> Iterator[Offer]:
    variants = [row for row in rows if any(row[name] for name in ("id", "price", "option1"))] or [head]
    gallery = [PhotoLink(row["image"], row.number) for row in rows if row["image"]]
    claimed = {row["variant image"] for row in variants}
    shared = [link for link in gallery if link.location not in claimed]
    inherited = Offer.of(head, "", (), {}).texts
    inherited.pop("barcode", None)
    inherited.setdefault("category", head["taxonomy"])
    description = plain_text(head["description"])
    for row in variants:
        chosen = [option for option in _OPTIONS if row[option] not in {"", "Default Title"}]
        values = [row[option] for option in chosen]
        attributes = {head[f"{option} name"] or option: row[option] for option in chosen}
        if head["tags"]:
            attributes["Tags"] = head["tags"]
        # Shopify writes an apostrophe before digits so that spreadsheets keep them as text.
        product_id = row["id"].removeprefix("'") or "/".join([loosely(head["handle"]), *values])
        offer = Offer.of(row, product_id, filter(None, [row["variant image"]]), attributes)
        offer.images = [*offer.images, *shared] or gallery
        offer.texts = inherited | offer.texts
        offer.texts["title"] = " - ".join(filter(None, [head["title"], " / ".join(values)]))
        offer.texts["barcode"] = row["barcode"].removeprefix("'")
        offer.texts["description"] = description
        yield offer
