"""Prices as people write them. The whole column decides what 1,234 means."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from packlens.errors import InvalidError
from packlens.indexer.sources.table import Number

_PRICE = re.compile(r"([^0-9]*?)\s*([.,]?[0-9](?:[0-9.,'’ ]*[0-9])?)(?:[.,:]-+|\.(?!\S))?\s*([^0-9]*)")
_AMOUNTS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{2,3}})*[{group} '’][0-9]{{3}})(?:[{mark}][0-9]+)?"
    )
    for mark, group in (".,", ",.")
}
_BLANKS = frozenset({"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "none", "null"})
# "$", "¥" and "kr" each stand for several currencies, so they stay as written.
_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "円": "JPY", "元": "CNY", "US$": "USD"}
_WITHOUT_THOUSANDTHS = frozenset({"JPY", "¥", "KRW", "VND", "CLP", "ISK", "IDR"})
_WITH_THOUSANDTHS = frozenset({"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"})


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark of a column's unmistakable prices, or "" where they show none or both."""
    marks: set[str] = set()
    for cell in set(cells):
        if not isinstance(cell, Number) and (match := _match(cell)):
            readings = _readings(match[2])
            if len(readings) == 1:
                marks.update(readings)
    return marks.pop() if len(marks) == 1 else ""


def parse_price(cell: str, mark: str = "", currency: str = "", usual: str = "") -> tuple[Decimal | None, str]:
    """A cell's amount and currency, given its column's decimal mark and the currency stated elsewhere.

    `usual` is the source's currency, for a price that names none, or only a sign that several share.
    """
    text = cell.strip()
    if text.casefold() in _BLANKS:
        return None, currency
    if re.fullmatch(r"[0-9](?:[.,][0-9]+)?[Ee][+-]0?[0-9]", text):
        return Decimal(format(Decimal(text.replace(",", ".")), "f")), currency
    match = _match(text)
    readings = _readings(match[2]) if match else {}
    units = [currency_of(unit) for unit in (match[1], match[3]) if unit] if match else []
    if not readings or not all(units):
        raise InvalidError(f"the price '{text[:60]}' is not an amount. Write it like 12.50 or 12,50 EUR")
    codes = {unit for unit in (*units, currency) if re.fullmatch("[A-Z]{3}", unit)}
    if len(codes) > 1:
        raise InvalidError(f"the price '{text}' is in both {' and '.join(sorted(codes))}")
    currency = next(iter(codes), usual) or currency or next(iter(units), "")
    amounts = sorted(set(readings.values()))
    if len(amounts) == 1:
        return amounts[0], currency
    if isinstance(cell, Number) or mark:
        return readings["." if isinstance(cell, Number) else mark], currency
    if currency in _WITHOUT_THOUSANDTHS:
        return amounts[1], currency
    low, high = amounts
    if currency in _WITH_THOUSANDTHS and "." in text:
        return low, currency
    raise InvalidError(f"the price '{text}' could be {high} or {low}. Write it as {high}.00 or {low}0")


@lru_cache(maxsize=256)
def currency_of(unit: str) -> str:
    """The currency that a symbol or code names, as an ISO code where that is certain, or else ""."""
    from price_parser.parser import CURRENCY_CODES, CURRENCY_NATIONAL_SYMBOLS, CURRENCY_SYMBOLS

    unit = unit.strip().removesuffix(".")
    if unit in _CODES:
        return _CODES[unit]
    if unit.upper() in CURRENCY_CODES:
        return unit.upper()
    known = {symbol.rstrip(".").casefold() for symbol in (*CURRENCY_SYMBOLS, *CURRENCY_NATIONAL_SYMBOLS)}
    # These lists also hold a dash, and letters that more often mean thousand or litre.
    return unit if unit.casefold() in known and not re.fullmatch("[-a-zKLM]?", unit) else ""


def _match(cell: str) -> re.Match[str] | None:
    return _PRICE.fullmatch(unicodedata.normalize("NFKC", cell).strip()) if len(cell) <= 80 else None


def _readings(digits: str) -> dict[str, Decimal]:
    """The amount under each decimal mark that makes sense of the digits."""
    return {
        mark: Decimal(re.sub(rf"[^0-9{mark}]", "", digits).replace(",", "."))
        for mark, pattern in _AMOUNTS.items()
        if pattern.fullmatch(digits)
    }
