"""The plain values that cross module borders."""

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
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


def timestamp(days: int = 0, hours: int = 0) -> str:
    """Now, or so much later, as text that sorts by time."""
    return (datetime.now(UTC) + timedelta(days, hours=hours)).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Product:
    """What a shop says of one product. Text that it leaves out is empty, and unknown stock is None.

    `price` is the usual one; `prices` gives today's. Products of one source with the same `group` are variants of
    each other.
    """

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
    sale_price: Decimal | None = None
    sale_start: datetime | None = None
    sale_end: datetime | None = None
    in_stock: bool | None = None
    group: str = ""

    @property
    def name(self) -> str:
        """The title, after the brand where it lacks that."""
        return self.title if self.brand.casefold() in self.title.casefold() else f"{self.brand} {self.title}".strip()

    @property
    def sale_is_over(self) -> bool:
        return self.sale_end is not None and self.sale_end.timestamp() < time.time()

    def prices(self) -> tuple[Decimal | None, Decimal | None]:
        """What a shopper pays now and, during a sale, the regular price."""
        running = (self.sale_start is None or self.sale_start.timestamp() <= time.time()) and not self.sale_is_over
        if self.sale_price is None or not running or (self.price is not None and self.price <= self.sale_price):
            return self.price, None
        return self.sale_price, self.price


AMOUNTS = ("price", "sale_price")
MOMENTS = ("sale_start", "sale_end")
PRICING = (*AMOUNTS, *MOMENTS)
"""The fields of a product that together say what it costs."""


@dataclass(frozen=True)
class Word:
    """A word read on a photo. The box is in pixels of the upright photo; the weight is its attention."""

    text: str
    box: Box
    confidence: float
    weight: float = 0.0

    def moved(self, across: float, down: float) -> "Word":
        left, top, right, bottom = self.box
        return dataclasses.replace(self, box=(left + across, top + down, right + across, bottom + down))


@dataclass(frozen=True)
class PhotoLink:
    """Where a source says a photo is: an absolute path or a URL, and the row that says so."""

    location: str
    row: int | None = None
    crop: Box | None = None
    """The part that shows the product, in fractions of the photo's width and height or, past 1, in pixels."""


@dataclass(frozen=True)
class Entry:
    """One product of a source, with its photos in the source's order. A `handle` names its page in the shop."""

    product: Product
    photos: tuple[PhotoLink, ...]
    row: int | None = None
    handle: str = ""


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
class Coverage:
    """What a source has columns for: in these fields and attributes a blank means "none". None is all attributes.

    With `guessed`, the text is made up from file names, and only good for a product that is new.
    """

    fields: frozenset[str] = frozenset()
    attributes: frozenset[str] | None = frozenset()
    guessed: bool = False

    @property
    def lists(self) -> bool:
        """Whether the source says which products the shop has, and not only, say, what they cost."""
        return self.guessed or not self.fields.isdisjoint(("image", "title"))


@dataclass(frozen=True)
class Ending:
    """Whether a text table ended in a `line_break`, and had `full_rows`: none with fewer cells than the header."""

    line_break: bool = False
    full_rows: bool = False


@dataclass(frozen=True)
class Listing:
    """All that a source holds. `kind` names the format or folder layout that was recognised.

    `withdrawn` are its drafts and hidden products. `columns` gives the header that each field came from, and `notes`
    are sentences for the manager. Its relative paths start from `folder`.
    """

    kind: str
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...] = ()
    withdrawn: tuple[Entry, ...] = ()
    coverage: Coverage = Coverage()
    columns: Mapping[str, str] = field(default_factory=dict)
    attributes: tuple[str, ...] = ()
    encoding: str = ""
    notes: tuple[str, ...] = ()
    folder: str = ""
    ending: Ending = Ending()


@dataclass(frozen=True)
class Filters:
    """Limits a search to the products that pass all of these. Text compares without regard to case or spacing.

    A text filter takes one value or several, of which a product needs any; once made, it holds a tuple. A category
    includes its subcategories. The bounds are on today's price in `currency`, or else in the catalog's commonest.
    `in_stock` True leaves out what is sold out, and False leaves only that.
    """

    category: str | Sequence[str] = ()
    brand: str | Sequence[str] = ()
    min_price: Decimal | float | None = None
    max_price: Decimal | float | None = None
    attributes: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    currency: str = ""
    in_stock: bool | None = None

    def __post_init__(self) -> None:
        def several(given: str | Sequence[str]) -> tuple[str, ...]:
            return tuple(filter(str.strip, [given] if isinstance(given, str) else given))

        attributes = {name: several(values) for name, values in self.attributes.items()}
        vars(self).update(category=several(self.category), brand=several(self.brand), attributes=attributes)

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
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal) else value
