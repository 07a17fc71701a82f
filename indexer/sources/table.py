"""A table's header and rows, and which column holds which field."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packlens.errors import SourceError
from packlens.indexer.sources.endings import Tail
from packlens.indexer.sources.files.escaping import restore

Cells = Sequence[str]
Rows = Iterable[tuple[int, Cells]]
"""Each row's cells under the number that a spreadsheet shows for it."""

Names = Mapping[str, str]
"""For each field, the keys of the headers that may hold it: best first, with spaces between."""

EXPORTED = (
    *("id", "title", "brand", "category", "price", "currency", "barcode", "url", "description", "image"),
    *("sale_price", "sale_start", "sale_end", "in_stock", "group"),
)
FIELDS = (*EXPORTED, "regular_price", "published")

_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum):?")


class Number(str):
    """A workbook cell that is stored as a number, so that its point is surely a decimal point."""


def key(header: str) -> str:
    """A header without its case, spacing, punctuation, or a closing remark in brackets that names no metafield."""
    text = unicodedata.normalize("NFKC", header[:200]).casefold()
    return re.sub(r"(?<=.)[(\[](?![a-z]+\.metafields\.)[^()\[\]]*[)\]]\W*$|[\W_]", "", text)


@dataclass(frozen=True)
class Row:
    """One row. Indexing by field gives its text, which is empty where the table lacks that column."""

    number: int
    cells: Cells
    places: Mapping[str, int]
    fault: str

    def __getitem__(self, field: str) -> str:
        place = self.places.get(field)
        return "" if place is None else restore(self.cells[place], compose="image" not in field)

    def raw(self, field: str) -> str:
        place = self.places.get(field)
        return "" if place is None else self.cells[place]

    def trusted(self, field: str) -> str:
        """The field's text, unless a stray separator may have shifted another cell into its place."""
        return "" if self.fault and self.places.get(field) else self[field]

    def attributes(self, names: Mapping[int, str]) -> dict[str, str]:
        """The filled cells among these columns, by name."""
        return {name: text for place, name in names.items() if (text := restore(self.cells[place]))}


class Table:
    """Rows under a header. `columns` holds the user's own choice of header for a field.

    `keys` stand in for those of a translated header. A reader adds `notes` for the manager.
    """

    def __init__(
        self,
        path: Path,
        header: Cells,
        rows: Rows,
        names: Names,
        columns: Mapping[str, str],
        keys: Sequence[str] | None = None,
    ) -> None:
        self.encoding, self.tail = "", Tail()
        self.notes: list[str] = []
        self.path = path
        self.header = [restore(name) for name in header]
        self.keys = list(keys or map(key, self.header))
        self.chosen = frozenset(columns)
        self.places = {field: self._chosen_place(field, name) for field, name in columns.items()}
        for field, usual in names.items():
            if field not in self.places and (place := self._usual_place(field, usual.split())) is not None:
                self.places[field] = place
        self._rows = rows

    def __iter__(self) -> Iterator[Row]:
        width = len(self.header)
        for number, cells in self._rows:
            if self._is_decoration(cells):
                continue
            self.tail.follow(number, cells, width)
            fault = ""
            if any(cell.strip() for cell in cells[width:]):
                fault = "has more cells than the header. Put quotes around text that holds the separator"
            yield Row(number, [*cells, *[""] * (width - len(cells))], self.places, fault)

    def others(self) -> dict[int, str]:
        """A distinct name for each column that holds no field, by position."""
        names: dict[int, str] = {}
        for place, name in enumerate(self.header):
            if place not in self.places.values():
                taken = not name or name in self.header[:place]
                names[place] = f"{name} (column {place + 1})".strip() if taken else name
        return names

    def _chosen_place(self, field: str, name: str) -> int:
        if name in self.header:
            return self.header.index(name)
        keys = list(map(key, self.header))
        if keys.count(key(name)) == 1:
            return keys.index(key(name))
        raise SourceError(f"{self.path}: has no column '{name}' for {field}. {describe(self.header)}")

    def _usual_place(self, field: str, keys: list[str]) -> int | None:
        for wanted in keys:
            found = [at for at, key in enumerate(self.keys) if key == wanted and at not in self.places.values()]
            if len(found) > 1 and field in FIELDS and field != "image":
                first, second = (self.header[at] for at in found[:2])
                raise SourceError(
                    f"{self.path}: both '{first}' and '{second}' could be the {field}. "
                    f"Rename one, or choose with --column {field}=HEADER."
                )
            if found:
                return found[0]
        return None

    def _is_decoration(self, cells: Cells) -> bool:
        """Whether a row is blank, a rule, a comment, a total or the header again."""
        if not any(cell.strip().strip("-=_") for cell in cells):
            return True
        image = self.places.get("image", len(cells))
        if image < len(cells) and cells[image].strip() and not cells[image].startswith("# "):
            return [cell.strip() for cell in cells] == self.header
        filled = [cell.strip() for cell in cells if cell.strip()]
        if filled[0].startswith("# "):
            return len(filled) == 1
        return bool(_TOTAL.fullmatch(filled[0])) and not any(c.isalpha() for c in "".join(filled[1:]))


def describe(header: Cells) -> str:
    """A sentence that lists a header's names, for messages."""
    return "Its columns are: " + ", ".join(repr(name[:40])[1:-1] for name in header[:40] if name) + "."
