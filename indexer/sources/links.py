"""Links to products' pages from a template, for exports that have none."""

import dataclasses
import re
from urllib.parse import quote

from packlens.errors import SourceError
from packlens.indexer.sources.locations import is_url
from packlens.indexer.sources.table import key
from packlens.records import Entry, Listing

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def with_links(listing: Listing, template: str) -> Listing:
    """A product keeps a URL of its own, and gets none where it lacks a value that the template needs."""
    if not template:
        return listing
    needed = {key(name) for name in _PLACEHOLDER.findall(template)}
    if not is_url(template) or not needed:
        raise SourceError(f"--link: write '{template}' like https://shop.example/products/{{id}}.")
    unknown, entries = set(needed), []
    for entry in listing.entries:
        values = _values(entry)
        unknown -= values.keys()
        url = entry.product.url or (_filled(template, values) if needed <= values.keys() else "")
        entries.append(dataclasses.replace(entry, product=dataclasses.replace(entry.product, url=url)))
    if unknown and entries and listing.coverage.lists:
        raise SourceError(
            f"--link: no product has {{{min(unknown)}}}. Use {{id}}, {{handle}}, {{group}}, {{barcode}}, {{title}} "
            "or an attribute's name."
        )
    return dataclasses.replace(listing, entries=tuple(entries))


def _values(entry: Entry) -> dict[str, str]:
    product = entry.product
    fields = {name: getattr(product, name) for name in ("id", "group", "barcode", "title")}
    layers = ({"sku": product.id}, product.attributes, fields, {"handle": entry.handle})
    return {key(name): value for layer in layers for name, value in layer.items() if value}


def _filled(template: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: quote(values[key(found[1])], safe="", errors="replace"), template)
