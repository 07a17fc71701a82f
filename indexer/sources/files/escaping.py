"""Text to cell and back, so that a spreadsheet runs no formula and an import loses nothing."""

import re
import unicodedata

_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")


def protect(text: str) -> str:
    """The cell for a text: an apostrophe before a formula, or around what `restore` would tidy."""
    if _is_untidy(text):
        return f"'{text}'"
    return f"'{text}" if _FORMULA.match(text) else text


def restore(cell: str, *, compose: bool = True) -> str:
    """The text of a cell, trimmed and in NFC. File names pass `compose=False` to keep their spelling."""
    text = cell.strip()
    if text.startswith("'"):
        if text.endswith("'") and _is_untidy(text):
            return text[1:-1]
        if _FORMULA.match(text):
            text = text[1:]
    return unicodedata.normalize("NFC", text) if compose else text


def _is_untidy(text: str) -> bool:
    core = text.strip("'")
    return core != core.strip() or not unicodedata.is_normalized("NFC", core)
