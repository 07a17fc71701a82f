"""How well a look fits the meaning of each candidate's title, and which titles a photo cannot tell apart."""

from collections.abc import Collection, Sequence

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.features import Features, Title

_UNRELATED = 0.07  # SigLIP's cosine between a photo and a text that has nothing to do with it.
_UNITS = frozenset(
    [
        "oz",
        "ml",
        "cl",
        "dl",
        "kg",
        "mg",
        "lb",
        "lbs",
        "gr",
        "ct",
        "pk",
        "pcs",
        "liter",
        "liters",
        "litre",
        "litres",
        "pack",
        "count",
        "batch",
        "of",
        "x",
        "l",
        "g",
        "л",
        "мл",
        "г",
        "кг",
        "шт",
        "克",
        "升",
        "毫升",
    ]
)


def meanings(query: Features, titles: Sequence[Title], known: Sequence[Features | None]) -> np.ndarray:
    """(candidates,): each title's cosine to the query.

    It is NaN for a title that has no meaning, or none that fits the product's own photo, such as a file's name.
    """

    def cosine(photo: Features, meaning: np.ndarray) -> float:
        return float(unit(unit(photo.real).mean(0)) @ unit(meaning))

    found = np.full(len(titles), np.nan)
    for place, (title, own) in enumerate(zip(titles, known, strict=True)):
        if title.meaning is not None and (own is None or cosine(own, title.meaning) > _UNRELATED):
            found[place] = cosine(query, title.meaning)
    return found


def namesakes(titles: Sequence[Collection[str]]) -> np.ndarray:
    """(candidates, candidates): whether two titles' terms differ only in numbers and units, as sizes and batches do."""
    names = [{term for term in title if not term[0].isdigit()} - _UNITS for title in titles]
    return np.array([[bool(first) and first == second for second in names] for first in names])
