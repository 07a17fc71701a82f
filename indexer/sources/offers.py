"""What every table format is reduced to, and how that becomes a listing."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packlens.barcodes import gtin
from packlens.errors import InvalidError, PhotoError, SourceError
from packlens.indexer.sources import states
from packlens.indexer.sources.prices import decimal_mark, parse_price
from packlens.indexer.sources.table import Row
from packlens.records import MOMENTS, Entry, Listing, PhotoLink, Problem, Product

_TEXTS = ("title", "brand", "category", "currency", "barcode", "url", "description", "group")
_PRICES = ("price", "sale_price", "regular_price")
_STATES = ("sale_start", "sale_end", "in_stock")
_IDENTIFYING = ("title", "brand", "barcode")
_MUST_AGREE = (*_IDENTIFYING, "category", "price")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]{2}")
_ERROR_VALUE = re.compile(r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")

Causes = list[tuple[int | None, str]]


@dataclass(slots=True)
class Offer:
    """What one row says of a product, still as text. `fault` is why the row cannot be used."""

    row: int | None
    id: str
    images: Sequence[PhotoLink] = ()
    prices: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    fault: str = ""
    live: bool = True
    handle: str = ""

    @classmethod
    def of(cls, row: Row, id: str, images: Iterable[str], attributes: dict[str, str]) -> "Offer":
        """The offer with a row's own fields."""
        texts = {name: text for name in (*_TEXTS, *_STATES) if name in row.places and (text := row[name])}
        prices = {name: cell for name in _PRICES if (cell := row.raw(name)).strip()}
        links = [PhotoLink(image, row.number) for image in images]
        return cls(row.number, id, links, prices, texts, attributes, row.fault)

    def publish(self, cell: str, column: str) -> None:
        """Withdraw the offer unless a cell says that it is live. One that is not understood is also a fault."""
        try:
            self.live &= states.is_live(cell, column)
        except InvalidError as error:
            self.live, self.fault = False, str(error)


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


def assemble(path: Path, kind: str, offers: Iterable[Offer], locate: Callable[[str], str], currency: str) -> Listing:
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
    sound = (offer for group in groups.values() for offer in group if not offer.fault)
    mark = decimal_mark(cell for offer in sound for cell in offer.prices.values())
    entries, withdrawn = [], []
    while groups:  # Popped, so that a million offers and their entries are not in memory together.
        product_id, group = groups.popitem()
        first, causes = group[0], Causes()
        if not all(offer.live for offer in group):
            withdrawn.append(Entry(Product(product_id, first.texts.get("title", "")), (), first.row))
            causes = [(offer.row, offer.fault) for offer in group if offer.fault]
        elif product := _product(group, mark, currency, causes):
            photos = _photos(group, locate, causes)
            if photos or not any(offer.images for offer in group):
                entries.append(Entry(product, photos, first.row, first.handle))
        problems.extend(Problem(str(path), row, product_id, cause) for row, cause in causes)
    problems.sort(key=lambda problem: problem.row or 0)
    return Listing(kind, tuple(reversed(entries)), tuple(problems), tuple(reversed(withdrawn)))


def _product(group: list[Offer], mark: str, currency: str, causes: Causes) -> Product | None:
    """Each field from the first row that has it. One unreadable row leaves the product unknown."""
    values: dict[str, Any] = {}
    attributes: dict[str, str] = {}
    readable = True
    for offer in group:
        try:
            said = _values(offer, mark, currency, causes)
        except InvalidError as error:
            causes.append((offer.row, str(error)))
            readable = False
            continue
        compared = [name for name in _MUST_AGREE if name in values and name in said] if values else []
        clashes = [n for n in compared if values[n] != said[n] and loosely(str(values[n])) != loosely(str(said[n]))]
        for name in clashes:
            cause = f"the {name} {str(said[name])!r} differs from {str(values[name])!r} in an earlier row of this id"
            causes.append((offer.row, f"{cause}, which is kept"))
        if any(name in _IDENTIFYING for name in clashes):
            offer.images = ()  # The row may be another product's.
        else:
            values = said | values
            attributes |= {name: text for name, text in offer.attributes.items() if name not in attributes}
    return Product(group[0].id, **values, attributes=attributes) if readable else None


def _values(offer: Offer, mark: str, usual_currency: str, causes: Causes) -> dict[str, Any]:
    if fault := offer.fault or spoiled("barcode", offer.texts.get("barcode", "")):
        raise InvalidError(fault)
    values: dict[str, Any] = dict(offer.texts)
    for name, cell in offer.prices.items():
        values[name], values["currency"] = parse_price(cell, mark, values.get("currency", ""), usual_currency)
    if not values.get("sale_price") and values.get("price"):  # Some tools write 0 for no sale.
        values.pop("sale_price", None)
    price, regular = values.get("price"), values.pop("regular_price", None)
    if regular is not None and (price is None or price < regular):
        values |= {"price": regular, "sale_price": values.get("sale_price", price)}
    for name in MOMENTS:
        if (cell := values.pop(name, "")) and values.get("sale_price") is not None:
            values[name] = states.moment(cell, end=name == "sale_end")
    if cell := values.pop("in_stock", ""):
        try:
            values["in_stock"] = states.in_stock(cell)
        except InvalidError as error:
            causes.append((offer.row, str(error)))
    return {name: value for name, value in values.items() if value is not None and value != ""}


def _photos(group: list[Offer], locate: Callable[[str], str], causes: Causes) -> tuple[PhotoLink, ...]:
    photos: dict[object, PhotoLink] = {}
    for image in (image for offer in group for image in offer.images):
        try:
            location = locate(image.location)
        except PhotoError as error:
            causes.append((image.row, str(error)))
        else:
            photos.setdefault((location, image.crop), PhotoLink(location, image.row, image.crop))
    return tuple(photos.values())
