"""The plain values that cross module borders."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

LEVELS = ("product", "category")
"""The two kinds of label by which a network is trained and a search is judged."""

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and their total. It may raise to cancel the work."""


def quiet(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Product:
    """What a shop says of one product. Text that it leaves out is empty."""

    id: str
    title: str = ""
    brand: str = ""
    category: str = ""
    price: Decimal | None = None
    currency: str = ""
    barcode: str = ""
    url: str = ""
    description: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Word:
    """A word read on a photo. The box is in pixels of the upright photo; the weight is its attention."""

    text: str
    box: Box
    confidence: float
    weight: float = 0.0


@dataclass(frozen=True)
class PhotoLink:
    """Where a source says a photo is: an absolute path or a URL, and the row that says so."""

    location: str
    row: int | None = None
    crop: Box | None = None
    """The part that shows the product, in fractions of the photo's width and height."""


@dataclass(frozen=True)
class Entry:
    """One product of a source, with its photos in the source's order."""

    product: Product
    photos: tuple[PhotoLink, ...]
    row: int | None = None


@dataclass(frozen=True)
class Problem:
    """Why a row or a file could not be used. `product` is its id, or empty where that is unknown."""

    file: str
    row: int | None
    product: str
    cause: str

    def __str__(self) -> str:
        place = self.file if self.row is None else f"{self.file}, row {self.row}"
        return f"{place}: {self.cause}"


@dataclass(frozen=True)
class Listing:
    """All that a source holds. `kind` names the format or folder layout that was recognised."""

    kind: str
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo with its true product, category or both. A missing label is empty."""

    link: PhotoLink
    product: str = ""
    category: str = ""


@dataclass(frozen=True)
class Filters:
    """Limits a search to the products that pass all of these. Text compares without regard to case."""

    category: str = ""
    brand: str = ""
    min_price: Decimal | float | None = None
    max_price: Decimal | float | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self != Filters()


def as_json(value: Any) -> Any:
    """Any result as JSON values. A price becomes a string, so that it stays exact."""
    if isinstance(value, tuple | list):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return as_json(vars(value))
    return str(value) if isinstance(value, Decimal) else value
