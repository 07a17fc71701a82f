"""The print that was read on a pack, asked in a way that forgives the reader's mistakes."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from packlens.encoder.words.terms import terms
from packlens.records import Word

_SURE = 0.9  # The reader's confidence.
_LARGE = 0.4  # Of the height of the tallest word.
_ALIKE = 80  # One wrong letter in five.


@dataclass(frozen=True, slots=True)
class Label:
    """All `terms` that were read, and the `headline`: those in large print that the reader was sure of."""

    terms: tuple[str, ...] = ()
    headline: tuple[str, ...] = ()

    @classmethod
    def read(cls, words: Sequence[Word]) -> "Label":
        heights = [min(word.box[2] - word.box[0], word.box[3] - word.box[1]) for word in words]
        least = _LARGE * max(heights, default=0)
        large = (word for word, height in zip(words, heights, strict=True) if height >= least)
        return cls(_terms(words), _terms(word for word in large if word.confidence >= _SURE))

    @classmethod
    def pooled(cls, labels: Sequence["Label"]) -> "Label":
        """Of several photos, whose scenes may show other products: a headline is what most of them have."""
        photos_with = Counter(term for label in labels for term in label.terms)
        large = dict.fromkeys(term for label in labels for term in label.headline)
        return cls(tuple(photos_with), tuple(term for term in large if 2 * photos_with[term] >= len(labels)))

    def shows(self, term: str) -> bool:
        """Words run together and letters are misread. Short words and numbers must stand alone."""
        if term in self.terms:
            return True
        if not term.isalpha() or len(term.encode()) < 4:
            return False
        return fuzz.partial_ratio(term, "".join(self.terms).ljust(len(term)), score_cutoff=_ALIKE) > 0


def tokens(text: str) -> tuple[str, ...]:
    """Its distinct terms. Chinese and Japanese have no spaces, so each two characters count as one."""
    found: list[str] = []
    for term in terms(text):
        is_run = len(term) > 2 and unicodedata.east_asian_width(term[-1]) == "W"
        found += map("".join, itertools.pairwise(term)) if is_run else [term]
    return tuple(dict.fromkeys(found))


def is_word(term: str) -> bool:
    """As against a number, a unit or an initial. One Chinese character is a word."""
    return term.isalpha() and len(term.encode()) > 2


def _terms(words: Iterable[Word]) -> tuple[str, ...]:
    return tokens(" ".join(word.text for word in words))
