"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from packlens.errors import SourceError
from packlens.indexer.sources import limits
from packlens.indexer.sources.table import Cells

SEPARATORS = ",\t;|"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "cp932")


def read_text(path: Path) -> str:
    """A table's text, in any of the encodings that spreadsheets save."""
    import chardet

    data = path.read_bytes()
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        raise SourceError(f"{path}: is not a table that can be read. Save it as CSV UTF-8 or xlsx.") from None


def check_length(path: Path, text: str, separator: str) -> None:
    """Refuse a table with too many rows before any memory is spent on them."""
    if max(text.count("\n"), text.count("\r")) >= limits.MAX_ROWS:
        for number, _ in split_rows(path, text, separator):
            limits.enforce(path, number, limits.MAX_ROWS, "rows")


def split_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, Cells]]:
    """Numbered rows. A quote that is never closed is refused, since it would swallow the rows below."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text):
            taken.append(line[0])
            limits.enforce(path, len(taken[-1]), limits.MAX_CELL_CHARACTERS, "characters on a line")
            yield taken[-1]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    while True:
        number += 1
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if len(taken) > 1 or taken[0].count('"') % 2:
                raise SourceError(
                    f"{path}, row {number}: a quote is not closed, or the file is cut short. "
                    'Write a quote inside a cell as "".'
                ) from None
            # Text follows a closing quote, as in: "Best" juice. Tab-separated feeds mean that literally.
            line = taken[0].rstrip("\r\n")
            cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
        yield number, cells
