"""A Google Merchant feed, as a table or as RSS or Atom."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from packlens.errors import SourceError
from packlens.indexer.sources import limits, own
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.table import Table

NAMES = own.NAMES | {
    "category": "producttype category googleproductcategory",
    "image": "imagelink",
    "spare category": "googleproductcategory",
    "spare title": "structuredtitle",
    "spare description": "structureddescription",
}
_STRUCTURED = re.compile(r'(?s)(?:(?:trained_algorithmic_media|default)?:)?"?(.*?)"?')
_GOOGLE = "{http://base.google.com/ns/1.0}"
_LISTS = frozenset({"image_link", "additional_image_link"})


def offers(table: Table) -> Iterator[Offer]:
    """Item by item, Google's category stands in for the shop's, and a structured text for the plain one."""
    for row, offer in own.offers_by_row(table):
        for name in ("category", "title", "description"):
            if (spare := row[f"spare {name}"]) and (found := _STRUCTURED.fullmatch(spare)):
                offer.texts.setdefault(name, found[1])
        yield offer


def read_feed(path: Path, columns: Mapping[str, str]) -> Table:
    """An XML feed as the table that its text form would be. Rows are numbered by item."""
    header = dict.fromkeys(("id", "image_link"))
    items = []
    for item in _items(path):
        items.append(_cells(item))
        header.update(dict.fromkeys(items[-1]))
        limits.enforce(path, len(items), limits.MAX_ROWS, "items")
        limits.enforce(path, len(header), limits.MAX_COLUMNS, "kinds of element")
    if not items:
        raise SourceError(f"{path}: has no <item> or <entry>, so it is not a Google Merchant feed of products.")
    rows = ((number, [item.get(name, "") for name in header]) for number, item in enumerate(items, 1))
    return Table(path, list(header), rows, NAMES, columns)


def _items(path: Path) -> Iterator[Element]:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        with path.open("rb") as file:
            # Shop plug-ins often print a blank line before the declaration.
            start = file.read(1024)
            file.seek(len(start) - len(start.lstrip()))
            for _, element in ElementTree.iterparse(file):
                if _name(element) in {"item", "entry"}:
                    yield element
                    element.clear()
    except DefusedXmlException:
        raise SourceError(f"{path}: declares XML entities, which are not allowed. Remove its DOCTYPE.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise SourceError(f"{path}: is not well-formed XML, or is cut short ({error}).") from None


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _cells(item: Element) -> dict[str, str]:
    """An item's plain values. Google's elements win over Atom's, and groups like shipping are left out."""
    cells: dict[str, str] = {}
    for child in sorted(item, key=lambda child: not child.tag.startswith(_GOOGLE)):
        name = "description" if _name(child) == "summary" else _name(child)
        content = next((part for part in child if name.startswith("structured_") and _name(part) == "content"), child)
        if len(content) and name not in {"title", "description"}:
            continue
        text = "".join(content.itertext()).strip() or child.get("href", "")
        if text and name in _LISTS and name in cells:
            cells[name] += f",{text}"
        elif text:
            cells.setdefault(name, text)
    return cells
