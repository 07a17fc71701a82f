"""What every table format is reduced to, and how that becomes a listing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packlens.barcodes import gtin
from packlens.errors import InvalidError, PhotoError, SourceError
from packlens.indexer.sources.locations import locate
from packlens.indexer.sources.prices import decimal_mark, parse_price
from packlens.indexer.sources.table import Row
from packlens.records import Entry, Listing, PhotoLink, Problem, Product

_TEXTS = ("title", "brand", "category", "currency", "barcode", "url", "description")
_MUST_AGREE = ("title", "brand", "category", "price", "barcode")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]{2}")
_ERROR_VALUE = re.compile(r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


@dataclass(slots=True)
class Offer:
    """What one row says of a product, still as text. `fault` is why the row cannot be used."""

    row: int
    id: str
    images: Sequence[PhotoLink]
    price: str = ""
    texts: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    fault: str = ""

    @classmethod
    def of(cls, row: Row, id: str, images: Iterable[str], attributes: dict[str, str]) -> "Offer":
        """The offer with a row's own fields."""
        texts = {name: text for name in _TEXTS if (text := row[name])}
        links = [PhotoLink(image, row.number) for image in images]
        return cls(row.number, id, links, row.raw("price"), texts, attributes, row.fault)


def loosely(text: str) -> str:
    """A text without the differences of case, width and spacing that typing it twice brings."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spoiled(name: str, text: str) -> str:
    """Why a spreadsheet has made an id or a barcode useless, or ""."""
    if _ROUNDED.fullmatch(text) and not (name == "barcode" and gtin(text)):
        return f"a spreadsheet has rounded the {name} to '{text}'. Format the column as text and fill it again"
    if name != "barcode" and _ERROR_VALUE.fullmatch(text):
        return f"the {name} is the spreadsheet error '{text}'"
    return ""


def assemble(path: Path, kind: str, offers: Iterable[Offer], confine: Path | None) -> Listing:
    """Join the offers of each id into one entry, and turn what cannot be used into problems."""
    groups: dict[str, list[Offer]] = {}
    problems: list[Problem] = []
    for offer in offers:
        if cause := spoiled("id", offer.id) or ("" if offer.id else offer.fault or "has no id and no image"):
            problems.append(Problem(str(path), offer.row, "", cause))
        else:
            groups.setdefault(offer.id, []).append(offer)
    if not groups and not problems:
        raise SourceError(f"{path}: lists no live products.")
    mark = decimal_mark(offer.price for group in groups.values() for offer in group if not offer.fault)
    folder = str(path.absolute().parent.resolve())
    entries = []
    while groups:  # Popped, so that a million offers and their entries are not in memory together.
        product_id, group = groups.popitem()
        causes: list[tuple[int | None, str]] = []
        product = _product(group, mark, causes)
        if product and (photos := _photos(group, folder, confine, causes)):
            entries.append(Entry(product, photos, group[0].row))
        problems.extend(Problem(str(path), row, product_id, cause) for row, cause in causes)
    problems.sort(key=lambda problem: problem.row or 0)
    return Listing(kind, tuple(reversed(entries)), tuple(problems))


def _product(group: list[Offer], mark: str, causes: list[tuple[int | None, str]]) -> Product | None:
    """Each field from the first row that has it. One unreadable row leaves the product unknown."""
    values: dict[str, Any] = {}
    attributes: dict[str, str] = {}
    readable = True
    for offer in group:
        try:
            said = _values(offer, mark)
        except InvalidError as error:
            causes.append((offer.row, str(error)))
            readable = False
            continue
        for name, value in said.items():
            kept = values.setdefault(name, value)
            if kept != value and name in _MUST_AGREE and loosely(str(kept)) != loosely(str(value)):
                cause = f"the {name} {str(value)!r} differs from {str(kept)!r} in an earlier row of this id"
                causes.append((offer.row, f"{cause}, which is kept"))
        for name, text in offer.attributes.items():
            attributes.setdefault(name, text)
    return Product(group[0].id, **values, attributes=attributes) if readable else None


def _values(offer: Offer, mark: str) -> dict[str, Any]:
    if fault := offer.fault or spoiled("barcode", offer.texts.get("barcode", "")):
        raise InvalidError(fault)
    price, currency = parse_price(offer.price, mark, offer.texts.get("currency", ""))
    values = {**offer.texts, "price": price, "currency": currency}
    return {name: value for name, value in values.items() if value is not None and value != ""}


def _photos(
    group: list[Offer], folder: str, confine: Path | None, causes: list[tuple[int | None, str]]
) -> tuple[PhotoLink, ...]:
    images = [image for offer in group for image in offer.images]
    if not images:
        causes.append((group[0].row, "has no image"))
    photos: dict[object, PhotoLink] = {}
    for image in images:
        try:
            location = locate(image.location, folder, confine)
        except PhotoError as error:
            causes.append((image.row, str(error)))
        else:
            photos.setdefault((location, image.crop), PhotoLink(location, image.row, image.crop))
    return tuple(photos.values())
