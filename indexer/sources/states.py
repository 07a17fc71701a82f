"""Cells that say whether a product is live, whether it is in stock, and when its sale runs."""

import contextlib
import re
import unicodedata
from datetime import date, datetime, time

from packlens.errors import InvalidError

# A spreadsheet saves TRUE and FALSE in its own language.
_TRUE = "true wahr vrai verdadero vero verdadeiro waar sant sann sand tosi prawda pravda igaz doğru истина yes y 1"
_FALSE = "false falsch faux falso onwaar falskt usann falsk epätosi fałsz nepravda hamis yanliş ложь no n 0"
_WITHDRAWN = "draft archived unlisted unpublished hidden private pending inactive disabled discontinued trash"
_LIVE = {
    **dict.fromkeys(f"{_TRUE} active publish published live visible enabled".split(), True),
    **dict.fromkeys(f"{_FALSE} {_WITHDRAWN} -1 −1 (1) 1- 2".split(), False),
}
_STOCKED = "instock available lowstock limitedavailability backorder onbackorder preorder ja oui si sí sim да"
_STOCK = {
    **dict.fromkeys(f"{_TRUE} {_STOCKED}".split(), True),
    **dict.fromkeys(
        f"{_FALSE} outofstock soldout unavailable notavailable discontinued nein non nee нет".split(), False
    ),
}
_COUNT = re.compile(r"(?:([-−(])|[>+])?([0-9][0-9.,'’]*)\+?([-)])?")
_DATE = re.compile(r"([0-9]{1,4})([-./])([0-9]{1,2})\2([0-9]{1,4})(?:[T ]+([0-9].*?) ?([AP]M)?)?", re.IGNORECASE)


def is_true(cell: str) -> bool:
    return _word(cell) in _TRUE.split()


def is_withdrawn(status: str) -> bool:
    """Whether a column that may hold any status, such as "new", takes a product out of the shop."""
    return _word(status) in _WITHDRAWN.split()


def is_live(cell: str, column: str) -> bool:
    """A blank leaves a product live, as it does in the shops' own importers."""
    if cell and _word(cell) not in _LIVE:
        raise InvalidError(
            f"{column} is {cell[:60]!r}, so the product is left out. Write TRUE for a live one, or FALSE"
        )
    return _LIVE.get(_word(cell), True)


def in_stock(cell: str) -> bool | None:
    """From a word or a quantity. What can be ordered ahead is not sold out."""
    text = re.sub(r"[\s_]|(?<=[a-z])-|^https?://schema\.org/", "", _word(cell))
    if count := _COUNT.fullmatch(text):
        return not (count[1] or count[3]) and bool(count[2].strip("0.,"))
    if text.strip("-–") and text not in _STOCK and text not in ("n/a", "#n/a"):
        raise InvalidError(f"the stock {cell[:60]!r} is not understood. Write a quantity, 'in stock' or 'out of stock'")
    return _STOCK.get(text)


def moment(cell: str, *, end: bool = False) -> datetime | None:
    """A date with or without a time. The `end` of a sale includes its last day.

    One without an offset gets this machine's, so that it is the same moment on every machine that reads it later.
    """
    if not cell:
        return None
    readings = set()
    if found := _DATE.fullmatch(" ".join(cell.split())):
        first, mark, second, third, clock, half = found.groups()
        orders = [(first, second, third)] if len(first) == 4 else [(third, second, first)]
        orders += [(third, first, second)] if len(first) < 4 and mark != "." else []
        for year, month, day in orders:
            with contextlib.suppress(ValueError, OverflowError, OSError):
                at = _time(clock, half) if clock else time(23, 59, 59) if end else time()
                when = datetime.combine(date(int(year.rjust(3, "0").rjust(4, "2")), int(month), int(day)), at)
                readings.add(when if when.tzinfo else when.astimezone())
    if len(readings) != 1:
        cause = "could be either day first or month first" if readings else "is not a date"
        raise InvalidError(f"the sale's date {cell[:60]!r} {cause}. Write it like 2027-01-31 or 2027-01-31 18:00")
    return readings.pop()


def _time(clock: str, half: str | None) -> time:
    at = time.fromisoformat(re.sub(r"^(?=[0-9]:)", "0", clock).replace(" ", ""))
    return at.replace(hour=at.hour % 12 + 12 * (half.upper() == "PM")) if half else at


def _word(cell: str) -> str:
    return re.sub(r"[.,]00?$", "", unicodedata.normalize("NFKC", cell).strip().removeprefix("'").lower())
