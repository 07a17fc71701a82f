"""Compares the words of a query with one candidate's title and label.

A sibling shows two signs: a word of the candidate's label is missing from the photo, and the photo has a stray word
that the candidate lacks. Each sign is as strong as its strongest word, so that a brand's many words cannot drown it.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.words.terms import centrality, terms
from packlens.indexer.store.profiles import Profile
from packlens.records import Box, Word
from packlens.search.evidence.spelling import FULL_TERM, Spellings, information, is_number, resemblance

READ = 0.6  # The resemblance from which a term counts as read.
_CLEAR = (0.7, 0.95)  # The reader's confidence up to which a word is likelier a misreading, and from which not.
_AIMED = (0.45, 0.8)  # The centrality up to which a word is likelier a neighbour's, and from which not.
_USUAL_SHARE = 0.3  # A term that this share of a product's photos show is taken to be on its label.
_FULLY = 0.7  # The strength of a term that is read to the letter, well off the middle.
_LITTLE = 0.3  # Of a term. It is added to a title's length, so that all of a very short one proves less.
_LARGE = 0.6  # Of the largest print.
_ENOUGH = 2  # Full terms, from which a photo counts as printed.
_FORGIVING = 3  # The power by which a partial resemblance weakens a sign. A third alike may be one word, misread.


@dataclass(frozen=True)
class Printed:
    """A term on a photo, within its `word`. `size` is 1 for the largest print, and `centrality` for the middle."""

    word: Word
    size: float
    centrality: float

    @property
    def weight(self) -> float:
        """How surely it was read, and is the product's own."""
        return self.word.confidence * self.centrality

    @property
    def sureness(self) -> float:
        """From 0 to 1: clearly read, and in the middle."""
        return clearness(self.word) * float(np.interp(self.centrality, _AIMED, (0, 1)))


Print = Mapping[str, Printed]
"""The terms of a photo."""


def print_of(words: Sequence[Word], frame: Box) -> dict[str, Printed]:
    heights = {word: min(word.box[2] - word.box[0], word.box[3] - word.box[1]) for word in words}
    largest = max([height for word, height in heights.items() if len(word.text) > 2], default=0) or 1
    found = (Printed(word, min(1, heights[word] / largest), centrality(word.box, frame)) for word in words)
    return {term: each for each in sorted(found, key=lambda e: e.size * e.weight) for term in terms(each.word.text)}


def amount(printed: Print) -> float:
    """From 0, for a photo without print, to 1."""
    return min(1, sum(information(term) * each.weight for term, each in printed.items()) / _ENOUGH)


def clearness(word: Word) -> float:
    return float(np.interp(word.confidence, _CLEAR, (0, 1)))


@dataclass(frozen=True)
class Wording:
    """A candidate's terms: those of its title, all that it has, and the print of its photo nearest the query."""

    title: Sequence[str]
    profile: Profile
    label: Print

    @functools.cached_property
    def terms(self) -> list[str]:
        usual = (term for term, share in self.profile.items() if share >= _USUAL_SHARE)
        return list(dict.fromkeys((*self.title, *usual, *self.label)))

    def has(self, text: str) -> bool:
        """Whether a word is one of its own, or a part of one."""
        return bool((Spellings(terms(text), self.terms).covered > READ).any())


@dataclass(frozen=True)
class Agreement:
    """`found` counts the photo's terms that the candidate has, in full terms that no other product has.

    The next three mappings give terms with a strength from 0 to 1. `agreed` are the candidate's terms that the photo
    has, and `missing` those on its label that the photo lacks. `stray` are the photo's terms that the candidate
    lacks. `replaced` has the word that was read in the place of one of the candidate's terms, and its strength.

    `naming` are the terms of the label that say which product it is. `known` are the terms of the photo that some
    product has.
    """

    wording: Wording
    found: float
    agreed: Mapping[str, float]
    missing: Mapping[str, float]
    stray: Mapping[str, float]
    replaced: Mapping[str, tuple[str, float]]
    naming: frozenset[str]
    known: frozenset[str]

    @property
    def title_read(self) -> float:
        """The share of the title that was read."""
        worth = {term: information(term) for term in self.wording.title}
        read = sum(value * min(1, self.agreed.get(term, 0) / _FULLY) for term, value in worth.items())
        return read / (sum(worth.values()) + _LITTLE)


def agreements(query: Print, wordings: Sequence[Wording], owners: Mapping[str, int]) -> list[Agreement]:
    """`owners` counts the products that have each term of the query."""
    spellings = Spellings(list(query), list(dict.fromkeys(term for wording in wordings for term in wording.terms)))
    explained = np.array([spellings.among(wording.terms)[0].max(1, initial=0) for wording in wordings])
    # No product has a misread term, so the candidates that nearly have it count as its owners.
    sharing = np.maximum([owners[term] for term in query], explained.sum(0)).clip(1)
    worth = np.array([information(term) * printed.weight for term, printed in query.items()]) / np.sqrt(sharing)
    known, pairs = frozenset(filter(owners.__getitem__, query)), zip(wordings, explained @ worth, strict=True)
    return [_agreement(query, wording, spellings, found, known) for wording, found in pairs]


def _agreement(query: Print, wording: Wording, spellings: Spellings, found: float, known: frozenset[str]) -> Agreement:
    own, label = wording.terms, wording.label
    covered, shown = spellings.among(own)
    weights = np.sqrt([printed.weight for printed in query.values()])
    agreed = {t: strength for t, strength in zip(own, (shown.T * weights).max(1, initial=0), strict=True) if strength}
    missing = _signs(label, dict(zip(own, shown.max(0, initial=0), strict=True)))
    stray = _signs(query, dict(zip(query, covered.max(1, initial=0), strict=True)))
    replaced = _renumbered([term for term in wording.title if term not in agreed], stray)
    # A naming word counts however small it is printed, as a year is. Other words count by their size.
    naming = _naming(wording)
    missing = {term: sign * (1 if term in naming else label[term].size) for term, sign in missing.items()}
    stray = {term: sign * query[term].size ** 0.5 for term, sign in stray.items()}
    return Agreement(wording, found, agreed, missing, stray, replaced, naming, known)


def _naming(wording: Wording) -> frozenset[str]:
    """The terms of a label that are in the title. Without a title, those in large print stand in."""
    if not wording.title:
        return frozenset(term for term, printed in wording.label.items() if printed.size >= _LARGE)
    in_title = resemblance(list(wording.label), wording.title).max(1) > READ
    return frozenset(itertools.compress(wording.label, in_title))


def _signs(printed: Print, matched: Mapping[str, float]) -> dict[str, float]:
    """How strongly each printed term speaks against a match, given how well the other side has `matched` it."""
    signs = {t: each.sureness * information(t) * (1 - matched[t]) ** _FORGIVING for t, each in printed.items()}
    return {term: sign for term, sign in signs.items() if sign > 0.01}


def _renumbered(unread: Sequence[str], stray: Mapping[str, float]) -> dict[str, tuple[str, float]]:
    """A title's number gives way to a stray one of as many digits, as one year does to another, wherever it stands.

    The longer the two, the less likely that is by chance.
    """
    numbers = sorted(filter(is_number, stray), key=stray.__getitem__)
    pairs = ((own, new) for own in filter(is_number, unread) for new in numbers if len(new) == len(own))
    return {own: (new, stray[new] * min(1, len(new) / FULL_TERM)) for own, new in pairs}
