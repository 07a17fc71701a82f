"""What a search returns. It holds only what shoppers may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from packlens.records import Box, Word, as_json

Verdict = Literal["match", "choose", "none"]
MAX_CHOICES = 4


@dataclass(frozen=True)
class Variant:
    """Another form of a result's product, such as a size. The fields are as in `Hit`."""

    id: str
    title: str
    price: Decimal | None
    regular_price: Decimal | None
    currency: str
    in_stock: bool | None
    url: str
    image: str


@dataclass(frozen=True)
class Hit:
    """A product with its similarity, at most 1. `image` is the hash of its public photo nearest the query, or "".

    `price` is today's, and `regular_price` is set during a sale. `variants` are the product's other forms.
    """

    id: str
    title: str
    brand: str
    category: str
    price: Decimal | None
    currency: str
    url: str
    image: str
    score: float
    regular_price: Decimal | None = None
    in_stock: bool | None = None
    variants: tuple[Variant, ...] = ()


@dataclass(frozen=True)
class Choice:
    """A candidate of a `choose` verdict, with the words of its title or label that the others lack."""

    id: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Region:
    """One of several products in a photo. The box is in pixels of the upright photo."""

    box: Box
    verdict: Verdict | None
    confidence: float | None
    results: tuple[Hit, ...]


@dataclass(frozen=True)
class SearchResult:
    """`verdict` is about the exact product, and None for a query without a photo.

    `confidence` is the chance that the first result is that product. `category_sure` says that the category
    is worth leading with even where the product is not found. Boxes lie within `size`, the upright photo's
    width and height.

    `hidden` says that a filter hides the product which the photo shows. `alternatives` are like the first result
    and not sold out, where that one is. `regions` is None unless all products in the photo were asked for.
    `several` says that the photo seems to show more than one product, so that asking for all is worth its time.
    `facets` counts results by "category" and by "brand".
    """

    verdict: Verdict | None = None
    confidence: float | None = None
    category: str | None = None
    category_sure: bool = False
    results: tuple[Hit, ...] = ()
    same_category: tuple[Hit, ...] = ()
    choices: tuple[Choice, ...] = ()
    words: tuple[Word, ...] = ()
    barcode: str | None = None
    size: tuple[int, int] | None = None
    hidden: bool = False
    several: bool = False
    alternatives: tuple[Hit, ...] = ()
    regions: tuple[Region, ...] | None = None
    facets: Mapping[str, Mapping[str, int]] = field(default_factory=dict, hash=False)

    def to_json(self, photo: str | None) -> dict[str, Any]:
        """The object that the command line prints and the API returns. `photo` is only echoed."""
        return {"photo": photo} | as_json(self)
