"""What a search returns. It holds only what shoppers may see."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from packlens.records import Word, as_json

Verdict = Literal["match", "choose", "none"]
MAX_CHOICES = 4


@dataclass(frozen=True)
class Hit:
    """A product with its similarity, at most 1. `image` is the hash of its catalog photo nearest the query."""

    id: str
    title: str
    brand: str
    category: str
    price: Decimal | None
    currency: str
    url: str
    image: str
    score: float


@dataclass(frozen=True)
class Choice:
    """A candidate of a `choose` verdict, with the words of its title or label that the others lack."""

    id: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class SearchResult:
    """`verdict` is about the exact product, and None for a query without a photo.

    `confidence` is the chance that the first result is that product. `category_sure` says that the category
    is worth leading with even where the product is not found. Boxes lie within `size`, the upright photo's
    width and height.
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

    def to_json(self, photo: str | None) -> dict[str, Any]:
        """The object that the command line prints and the API returns. `photo` is only echoed."""
        return {"photo": photo} | as_json(self)
