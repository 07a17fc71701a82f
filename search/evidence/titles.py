"""How well a look fits the meaning of each candidate's title, and which titles a photo cannot tell apart."""

from collections.abc import Sequence

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.features import Features, Title

# SigLIP's cosine between a photo and a text that has nothing to do with it, and one that names it.
_UNRELATED, _NAMING = 0.07, 0.15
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


def meanings(
    query: Features, titles: Sequence[Title], known: Sequence[Features | None]
) -> tuple[np.ndarray, np.ndarray]:
    """Two (candidates,): each title's cosine to the query, and to the product's own photo.

    Both are NaN for a title that has no meaning, or none that fits its own photo, such as a file's name.
    """
    found = np.full((2, len(titles)), np.nan)
    for place, (title, own) in enumerate(zip(titles, known, strict=True)):
        if title.meaning is not None:
            ours, theirs = (
                unit(unit(side.real).mean(0)) @ unit(title.meaning) if side else _NAMING for side in (query, own)
            )
            found[:, place] = (ours, theirs) if theirs > _UNRELATED else np.nan
    return found[0], found[1]


def namesakes(titles: Sequence[Sequence[str]]) -> np.ndarray:
    """(candidates, candidates): whether two titles' terms differ only in numbers and units, as sizes and batches do."""
    names = [{term for term in title if not term[0].isdigit()} - _UNITS for title in titles]
    return np.array([[bool(first) and first == second for second in names] for first in names])
