"""Query photos and their right answers, from a folder or a table."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packlens.errors import PhotoError, SourceError
from packlens.indexer.sources.folders import Folders, labels, no_photos, walk
from packlens.indexer.sources.locations import locate, without_login
from packlens.indexer.sources.offers import spoiled
from packlens.indexer.sources.own import image_columns, images_of
from packlens.indexer.sources.table import Row, Table
from packlens.records import Box, PhotoLink, Problem

_UNSTOCKED = ("absent", "sibling")
_EDGES = ("left", "top", "right", "bottom")
_BOX_HEADERS = (("x0", "y0", "x1", "y1"), ("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"), _EDGES)
_PIXELS = re.compile(r"-?\d+(\.\d*|,\d\d?)?([eE]\+?0?\d)?")
_CORNER = 10  # A box that ends within so many pixels of the top or left is in fractions, or has thousands points.


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo with its equally right `products`, its category, or both. A missing label is empty.

    Figures are also given for each `kind`, which is any word. `box` is the part that shows the product, in pixels
    of the upright photo. `name` is what its table or folder calls it.
    """

    link: PhotoLink
    products: tuple[str, ...] = ()
    category: str = ""
    kind: str = ""
    box: Box | None = None
    name: str = field(default="", compare=False)

    def __str__(self) -> str:
        name = self.name or without_login(self.link.location)
        return name if self.link.row is None else f"{name} (row {self.link.row})"

    @property
    def product(self) -> str:
        """The right ids as a table has them."""
        return "|".join(self.products)

    @property
    def absent(self) -> bool:
        """Whether it is marked as showing a product that the shop lacks, so that `none` is right."""
        return self.kind in _UNSTOCKED


def folder_queries(root: Path, folders: Folders | None, confine: Path | None) -> list[LabelledPhoto]:
    """The photos of a folder, labelled by their subfolders."""
    problems: list[Problem] = []
    queries: list[LabelledPhoto] = []
    for parts, photos in walk(root, confine, problems):
        if not parts:
            raise SourceError(f"{photos[0][1]}: has no label. Move it into a category or product folder.")
        product, category = labels(parts, folders)
        ids = (product,) if product else ()
        queries.extend(
            LabelledPhoto(PhotoLink(at), ids, category, name="/".join((*parts, file))) for file, at in photos
        )
    if problems or not queries:
        raise no_photos(root, problems)
    return queries


def table_queries(table: Table, confine: Path | None) -> Iterator[LabelledPhoto]:
    """A labelled photo per image. The first bad row raises."""
    _find_columns(table)
    image_places = image_columns(table)
    folder = str(table.path.absolute().parent.resolve())
    for row in table:
        try:
            images = images_of(row, image_places)
            if cause := _fault(row, images):
                raise PhotoError(cause)
            for image in images:
                link = PhotoLink(locate(image, folder, confine), row.number)
                yield LabelledPhoto(link, _ids(row), row["category"], _kind(row), _box(row), without_login(image))
        except PhotoError as error:
            raise SourceError(f"{table.path}, row {row.number}: {error}.") from None


def _find_columns(table: Table) -> None:
    """Add the columns that only queries have to the table's fields."""
    free = {table.keys[place]: place for place in reversed(table.others())}
    if "ids" in free and "id" not in table.chosen:
        table.places["id"] = free["ids"]
    if "kind" in free:
        table.places["kind"] = free["kind"]
    if not table.places.keys() & {"id", "category", "kind"}:
        raise SourceError(f"{table.path}: has no id or category column. Use --column id=HEADER or category=HEADER.")
    headers = max(_BOX_HEADERS, key=lambda names: len(free.keys() & names))
    missing = [name for name in headers if name not in free]
    if not missing:
        table.places |= {edge: free[name] for edge, name in zip(_EDGES, headers, strict=True)}
    elif len(missing) < 3:
        raise SourceError(f"{table.path}: a box needs the columns {', '.join(headers)}, and {missing[0]} is missing.")


def _fault(row: Row, images: list[str]) -> str:
    if not row.fault and not images:
        return "has no image"
    # Nobody may have been able to name a pack on a shelf.
    if not (_ids(row) or row["category"] or row["left"] or _kind(row) in _UNSTOCKED):
        return "has no id and no category. If the shop lacks its product, write 'absent' in a column named kind"
    return row.fault or spoiled("id", row["id"]) or spoiled("category", row["category"])


def _ids(row: Row) -> tuple[str, ...]:
    return tuple(name.strip() for name in row["id"].split("|") if name.strip())


def _kind(row: Row) -> str:
    return unicodedata.normalize("NFKC", row["kind"]).casefold().rstrip(".")


def _box(row: Row) -> Box | None:
    cells = [row[edge] for edge in _EDGES]
    if not any(cells):
        return None
    if all(map(_PIXELS.fullmatch, cells)):
        left, top, right, bottom = (float(cell.replace(",", ".")) for cell in cells)
        if max(left, _CORNER) < right and max(top, _CORNER) < bottom:
            return left, top, right, bottom
    raise PhotoError(
        f"the box '{' '.join(cells)[:60]}' is not left, top, right and bottom in pixels, as in 40 0 360 1200"
    )
