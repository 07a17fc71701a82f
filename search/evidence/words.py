"""How well the words of a query agree with each candidate's labels, title and brand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process

from packlens.encoder.terms import terms
from packlens.indexer.store.profiles import Profile
from packlens.records import Box, Word

_UNLIKE = 60  # Percent of letters in common at which two terms count as unrelated.
_FULL_TERM = 6  # Letters. A shorter term is likelier to be chance, and counts for less.
_MISREADING = 3  # A term that is a third alike may be the same one, misread.
_USUAL_SHARE = 0.3  # A term that this share of a product's photos show is taken to be on its label.


@dataclass(frozen=True)
class Agreement:
    """Arrays (candidates,), each in units of full terms.

    `found` is the query's terms that the candidate has, and `foreign` those that it lacks and another candidate
    has. `expected` is the share of its own that the query shows.
    `swapped` is 1 where a clear term of the query is not its own and one of its own is missing.
    """

    found: np.ndarray
    foreign: np.ndarray
    expected: np.ndarray
    swapped: np.ndarray


def centrality(box: Box, frame: Box) -> float:
    """From 0 to 1. The shopper aims at the product, so what lies near the edge is its neighbours'."""
    across, down = ((box[i] + box[i + 2] - frame[i] - frame[i + 2]) / 2 / (frame[i + 2] - frame[i]) for i in (0, 1))
    return math.exp(-((across / 0.33) ** 2) - (down / 0.6) ** 2)


def weighted_terms(words: Sequence[Word], frame: Box) -> dict[str, float]:
    weights: dict[str, float] = {}
    for word in words:
        for term in terms(word.text):
            weights[term] = max(word.confidence * centrality(word.box, frame), weights.get(term, 0))
    return weights


def resemblance(asked: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """(asked, known) from 0 to 1. It forgives misreadings, and a term cut short or run into its neighbour."""
    whole = process.cdist(asked, known, scorer=fuzz.ratio, dtype=np.float32)
    part = process.cdist(asked, known, scorer=fuzz.partial_ratio, dtype=np.float32, score_cutoff=80)
    asked_size, known_size = np.array([_size(t) for t in asked])[:, None], np.array([_size(t) for t in known])
    shorter, longer = np.minimum(asked_size, known_size), np.maximum(asked_size, known_size)
    numeric = np.array([t[0].isdigit() for t in asked], bool)[:, None] | np.array([t[0].isdigit() for t in known], bool)
    alike = np.maximum(_above_chance(whole), _above_chance(part) * (0.4 + 0.5 * shorter / longer))
    # "12" is not nearly "18", and three letters in common mean nothing.
    return np.where((shorter < 4) | numeric, whole == 100, alike)


def information(names: Sequence[str]) -> np.ndarray:
    return np.array([min(1, (_size(term) - 1 + 2 * term.endswith("%")) / (_FULL_TERM - 1)) for term in names])


def agreement(asked: Mapping[str, float], profiles: Sequence[Profile]) -> Agreement:
    vocabulary = {term: place for place, term in enumerate(dict.fromkeys(t for p in profiles for t in p))}
    has = np.zeros((len(profiles), len(vocabulary)), np.float32)
    for row, profile in zip(has, profiles, strict=True):
        row[[vocabulary[term] for term in profile]] = np.minimum(1, np.array(list(profile.values())) / _USUAL_SHARE)
    alike = resemblance(list(asked), list(vocabulary))
    weights = information(list(asked)) * np.array(list(asked.values()))
    matches = (has[:, None] * alike).max(2, initial=0)  # (candidates, asked)
    own = has**2 * information(list(vocabulary))
    unseen = 1 - alike.max(0, initial=0)
    return Agreement(
        found=matches @ weights,
        foreign=(matches.max(0, initial=0) - matches) @ weights,
        expected=own @ (1 - unseen) / np.maximum(own.sum(1), 2),
        swapped=np.sqrt(((1 - matches) ** 3 * weights).max(1, initial=0) * (own * unseen**3).max(1, initial=0)),
    )


def contradiction(facing: Sequence[tuple[Word, Word]], asked: Mapping[str, float], profile: Profile) -> float:
    """From 0 to 1: how surely the query has another word just where the catalog's label has one of its own.

    A word that is missing may be hidden, and one that is extra may be a sticker; one in another's place is a sibling.
    """

    def surely_new(word: Word, others: Sequence[str]) -> float:
        own = terms(word.text)
        unlike = 1 - np.minimum(1, _MISREADING * resemblance(own, others).max(1, initial=0))
        plain = np.minimum(1, 2.5 * information(own))
        return float((unlike * plain).max(initial=0) * np.interp(word.confidence, (0.8, 0.97), (0, 1)))

    known = [term for term, weight in profile.items() if weight >= _USUAL_SHARE]
    return max((surely_new(ours, known) * surely_new(theirs, list(asked)) for ours, theirs in facing), default=0.0)


def telling_words(names: Sequence[str], profiles: Sequence[Profile]) -> list[tuple[str, ...]]:
    """For each candidate, a few words of its name, or else of its label, that none of the others has."""
    if len(names) < 2:
        return [()] * len(names)
    told = []
    for place, (name, profile) in enumerate(zip(names, profiles, strict=True)):
        others = [t for at, p in enumerate(profiles) if at != place for t, w in p.items() if w >= _USUAL_SHARE]
        label = [term for term, weight in profile.items() if weight >= _USUAL_SHARE and _size(term) > 2]
        named, read = (
            [word for word in words if (resemblance(terms(word), others).max(1, initial=0) < 0.5).any()]
            for words in (dict.fromkeys(name.split()), sorted(label, key=lambda term: (-profile[term], term)))
        )
        told.append(tuple(named or read)[:4])
    return told


def _size(term: str) -> int:
    """Letters, where an ideograph or syllable sign says as much as two."""
    return len(term) * (2 if term[0] >= "⺀" else 1)


def _above_chance(percent: np.ndarray) -> np.ndarray:
    return ((percent - _UNLIKE) / (100 - _UNLIKE)).clip(0)
