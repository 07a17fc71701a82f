"""The filters of a shopper's form: what was chosen, and what there is to choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flask import request
from werkzeug.datastructures import MultiDict

from packlens.search.answer import SearchResult
from packlens.webui.schemas.shopper import Filtering, from_form
from packlens.webui.site import site

_ATTRIBUTE = "attribute."  # The form has such a control for each published attribute.
_NAMES = {field.data_key or name for name, field in Filtering().fields.items()}


@dataclass(frozen=True)
class FilterForm:
    """`asked` has the request's values, and `given` counts the filters among them. A count of 0 is not known."""

    asked: MultiDict[str, str]
    given: int
    facets: Mapping[str, Mapping[str, int]]
    currencies: Sequence[str]


def controls() -> list[tuple[str, str]]:
    """The filters that are filled in, as the form names them."""
    names = [] if "unfiltered" in request.values else filter(_is_filter, request.values)
    return [(name, value) for name in names for value in request.values.getlist(name) if value.strip()]


def chosen() -> dict[str, Any]:
    """Those as keywords of a search."""
    written = [
        ("attribute", f"{name.removeprefix(_ATTRIBUTE)}={value}") if name.startswith(_ATTRIBUTE) else (name, value)
        for name, value in controls()
    ]
    return from_form(Filtering(), MultiDict(written))


def form(result: SearchResult | None = None) -> FilterForm:
    others = [(name, value) for name, value in request.values.items() if not _is_filter(name)]
    asked, facets = MultiDict(others + controls()), {}
    for name in ("category", "brand"):
        offered = result.facets.get(name, {}) if result else {}
        facets[name] = {value: 0 for value in asked.getlist(name) if value not in offered} | dict(offered)
    return FilterForm(asked, len(controls()), facets, site().catalog.currencies())


def _is_filter(name: str) -> bool:
    return name in _NAMES or name.startswith(_ATTRIBUTE)
