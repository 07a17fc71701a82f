"""A Google Vision Product Search bulk import, which has no header."""

import re
from collections.abc import Iterator

from packlens.errors import InvalidError
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.table import Cells, Table
from packlens.records import Box, PhotoLink

HEADER = (
    *("image-uri", "image-id", "product-set-id", "product-id"),
    *("product-category", "product-display-name", "labels", "bounding-poly"),
)
NAMES = {
    "image": "imageuri",
    "id": "productid",
    "category": "productcategory",
    "title": "productdisplayname",
    "labels": "labels",
}
_CATEGORY = re.compile(r"(homegoods|apparel|toys|packagedgoods|general)(-v[0-9])?")


def is_row(cells: Cells) -> bool:
    """Whether a row is one of this format's, going by Google's fixed categories."""
    return len(cells) >= 5 and bool(_CATEGORY.fullmatch(cells[4].strip().lower()))


def offers(table: Table) -> Iterator[Offer]:
    """An offer per reference image. As at Google, only a product's first row describes it."""
    seen: set[str] = set()
    for row in table:
        labels: dict[str, str] = {}
        for label in row["labels"].split(","):
            name, _, value = (part.strip() for part in label.partition("="))
            if name and value:
                labels[name] = f"{labels[name]}, {value}" if name in labels else value
        offer = Offer.of(row, row["id"], (), labels)
        # A row may be longer than the header: an unquoted polygon fills further cells.
        offer.fault = "" if offer.id else "has no product-id"
        for name in ("brand", "category"):
            if name in labels and name not in table.chosen:
                offer.texts[name] = labels.pop(name)
        if offer.id in seen:
            offer.texts, offer.attributes = {}, {}
        seen.add(offer.id)
        try:
            crop = _crop(",".join(row.cells[len(HEADER) - 1 :]))
            offer.images = [PhotoLink(row["image"], row.number, crop)] if row["image"] else []
        except InvalidError as error:
            offer.fault = str(error)
        yield offer


def _crop(polygon: str) -> Box | None:
    """The box around a polygon, in fractions or in pixels as that is."""
    parts = polygon.replace(",", " ").split()
    if not parts:
        return None
    if len(parts) % 2 == 0 and all(re.fullmatch(r"[0-9]+(\.[0-9]*)?|\.[0-9]+", part) for part in parts):
        xs, ys = ([float(part) for part in parts[start::2]] for start in (0, 1))
        if min(xs) < max(xs) and min(ys) < max(ys):
            return (min(xs), min(ys), max(xs), max(ys))
    raise InvalidError(f"the bounding-poly '{polygon[:60]}' is not a list of x,y corners around an area")
