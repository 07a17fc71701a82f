"""The rows of a CSV or TSV file."""

import codecs
import csv
import re
from collections.abc import Iterator
from pathlib import Path

from packlens.errors import SourceError
from packlens.indexer.sources import limits
from packlens.indexer.sources.table import Cells

SEPARATORS = ",\t;|"
# What spreadsheets save, each with a weight on the detector's confidence. That favours another Latin code page for
# short French or Swedish tables by up to 1.25 times, and for Czech, Polish or Turkish ones by 1.6 times or more.
_LATIN = {
    **dict.fromkeys(("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"), 1.0),
    **dict.fromkeys(("cp1250", "cp1254", "cp1257"), 0.7),
}
_OTHER_SCRIPTS = dict.fromkeys(
    ("cp1251", "cp1253", "cp1255", "cp1256", "cp866", "koi8-r", "cp874", "gb18030", "big5", "cp932", "cp949"), 1.0
)


def read_text(path: Path, encoding: str = "") -> tuple[str, str]:
    """A table's text and its encoding: the given one, or the likeliest."""
    data = path.read_bytes()
    encoding = encoding or _likeliest(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except (UnicodeError, LookupError):
        raise SourceError(
            f"{path}: is not a table in the encoding {encoding}. Save it as CSV UTF-8 or xlsx, or give --encoding."
        ) from None


def _likeliest(data: bytes) -> str:
    import chardet

    weights = _LATIN | (_OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{2}", data) else {})  # A lone byte is no word.
    guesses = chardet.detect_all(data, ignore_threshold=True, max_bytes=len(data) + 1)
    odds = {name: each["confidence"] for each in guesses if (name := each["encoding"])}
    odds = {name: odds[name] * weights[known] for name in odds if (known := codecs.lookup(name).name) in weights}
    return max(odds, key=odds.__getitem__, default="utf-8")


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
