"""What a search returns. Unless it is explained, it holds only what shoppers may see."""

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
class Explanation:
    """Why a result stands where it does. It is for managers: it may hold words of private photos.

    `chance` is that the photo shows this product, if it shows any of the candidates. `agrees` is the chance that its
    own label is what the photo shows, and `parts` are what each kind of evidence adds to the log-odds of that. Only
    the products in contention have those two.

    `agreed` are its words that were read, `missing` those of its label that were not, and `stray` the photo's words
    that it lacks. `contradicted` gives the word that was read in the place of one of its own.
    """

    chance: float = 0.0
    agrees: float | None = None
    agreed: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    stray: tuple[str, ...] = ()
    contradicted: Mapping[str, str] = field(default_factory=dict, hash=False)
    parts: Mapping[str, float] = field(default_factory=dict, hash=False)

    def titled(self) -> dict[str, str]:
        """What there is to say, as text."""
        facts = {
            "Rank": f"{self.chance:.0%}",
            "Check": "" if self.agrees is None else f"{self.agrees:.0%}",
            "Agreed": ", ".join(self.agreed),
            "Missing": ", ".join(self.missing),
            "Stray": ", ".join(self.stray),
            "Contradicted": ", ".join(f"{own} reads {other}" for own, other in self.contradicted.items()),
            "Log-odds": ", ".join(f"{name} {part:+.1f}" for name, part in self.parts.items()),
        }
        return {title: text for title, text in facts.items() if text}


@dataclass(frozen=True)
class Unstocked:
    """The photo shows a sibling of the first result that the shop lacks.

    `stocked` are the words of that result's title which the photo contradicts. `seen` is the number, such as a year,
    that it has in their place, or empty.
    """

    seen: str
    stocked: str


@dataclass(frozen=True)
class Hit:
    """A product with its similarity, at most 1. `image` is the hash of its public photo nearest the query, or "".

    `price` is today's, and `regular_price` is set during a sale. `variants` are the product's other forms.
    `evidence` is None unless an explanation was asked for.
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
    evidence: Explanation | None = None


@dataclass(frozen=True)
class Choice:
    """A candidate of a `choose` verdict, with the words of its title that the others lack."""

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
    `facets` counts results by "category" and by "brand". `unstocked` is set where a `choose` offers only siblings.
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
    unstocked: Unstocked | None = None

    def to_json(self, photo: str | None) -> dict[str, Any]:
        """The object that the command line prints and the API returns. `photo` is only echoed."""
        return {"photo": photo} | as_json(self)
