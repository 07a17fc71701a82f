"""How alike two terms are to a reader that makes mistakes, and how much a term says."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from packlens.encoder.words.terms import terms

FULL_TERM = 4  # Letters. A shorter term must be read exactly: three letters in common mean nothing.
_UNLIKE = 60  # Percent of letters in common at which two terms count as unrelated.
_PART_FROM = 80  # Percent from which one term is taken for a part of the other.
_TELLING = 4  # Words that are shown of one candidate.


def is_number(term: str) -> bool:
    return term[0].isdigit()


def letters(term: str) -> int:
    """An ideograph or syllable sign says as much as two."""
    return len(term) * (2 if term[0] >= "⺀" else 1)


def information(term: str) -> float:
    """From 0 to 1. A short term is likelier to be chance, but a number counts in full."""
    return 1 if is_number(term) else min(1, (letters(term) - 1) / (FULL_TERM - 1))


class Spellings:
    """Two arrays (asked, known) from 0 to 1, which forgive misreadings and a term cut short or run into another.

    `covered` is how much of each asked term the known one has, and `shown` is the reverse.
    """

    def __init__(self, asked: Sequence[str], known: Sequence[str]) -> None:
        self._places = {term: place for place, term in enumerate(known)}
        whole = process.cdist(asked, known, scorer=fuzz.ratio, dtype=np.float32)
        part = process.cdist(asked, known, scorer=fuzz.partial_ratio, dtype=np.float32, score_cutoff=_PART_FROM)
        asked_size, known_size = np.array(list(map(letters, asked)))[:, None], np.array(list(map(letters, known)))
        shorter = np.minimum(asked_size, known_size)
        numeric = np.logical_or.outer(list(map(is_number, asked)), list(map(is_number, known)))
        exact = (shorter < FULL_TERM) | numeric  # "12" is not nearly "18".

        def alike(size: np.ndarray) -> np.ndarray:
            as_part = _above_chance(part) * (0.4 + 0.5 * shorter / size)
            return np.where(exact, whole == 100, np.maximum(_above_chance(whole), as_part))

        self.covered, self.shown = alike(asked_size), alike(known_size)

    def among(self, known: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """`covered` and `shown` for some of the known terms."""
        places = [self._places[term] for term in known]
        return self.covered[:, places], self.shown[:, places]


def resemblance(asked: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """(asked, known) from 0 to 1: how much of the longer of two terms the shorter has."""
    both = Spellings(asked, known)
    return np.minimum(both.covered, both.shown)


def telling_words(names: Sequence[str]) -> list[tuple[str, ...]]:
    """For each name, a few of its words: those that most of the other names lack."""
    told = []
    for place, name in enumerate(names):
        others = [terms(other) for at, other in enumerate(names) if at != place]
        lacked = {word: sum(_lacks(other, word) for other in others) for word in name.split()}
        told.append(tuple(word for word, count in lacked.items() if count == max(lacked.values()) > 0)[:_TELLING])
    return told


def _lacks(name: Sequence[str], word: str) -> bool:
    return bool((resemblance(terms(word), name).max(1, initial=0) < _PART_FROM / 100).any())


def _above_chance(percent: np.ndarray) -> np.ndarray:
    return ((percent - _UNLIKE) / (100 - _UNLIKE)).clip(0)
