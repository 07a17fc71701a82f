"""The one spelling under which words of labels, titles and queries are compared."""

import re
import unicodedata

_TERM = re.compile(r"\d+(?:[.,]\d+)?%?|[^\W\d_]+")
_MAX_LETTERS = 40


def terms(text: str) -> list[str]:
    """Runs of letters or digits, without case, accents or decimal marks, which readers often miss."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace(" %", "%"))
    plain = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    return [re.sub("[.,]", "", term)[:_MAX_LETTERS] for term in _TERM.findall(plain)]
