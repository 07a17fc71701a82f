"""The plain values that cross module borders."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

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
