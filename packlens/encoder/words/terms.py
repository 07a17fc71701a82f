"""The one spelling under which words of labels, titles and queries are compared."""

import math
import re
import unicodedata
from collections.abc import Iterable

from packlens.records import Box, Word

_TERM = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+")
_MAX_LETTERS = 40


def terms(text: str) -> list[str]:
    """Runs of letters or digits, without case or accents. A number keeps its decimals, after a point."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    return [_number(term[:_MAX_LETTERS]) for term in _TERM.findall(plain)]


def _number(term: str) -> str:
    """1,50 is 1.5, and 1.0 is 1."""
    return term.replace(",", ".").rstrip("0").rstrip(".") if "," in term or "." in term else term


def centrality(box: Box, frame: Box) -> float:
    """From 0 to 1. The shopper aims at the product, so what lies near the edge is its neighbours'."""
    across, down = ((box[i] + box[i + 2] - frame[i] - frame[i + 2]) / 2 / (frame[i + 2] - frame[i]) for i in (0, 1))
    return math.exp(-((across / 0.33) ** 2) - (down / 0.6) ** 2)


def weighted_terms(words: Iterable[Word], frame: Box) -> dict[str, float]:
    """Each term with how surely it was read, and is the product's own."""
    weights: dict[str, float] = {}
    for word in words:
        for term in terms(word.text):
            weights[term] = max(word.confidence * centrality(word.box, frame), weights.get(term, 0))
    return weights
