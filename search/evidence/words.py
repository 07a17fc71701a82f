"""How well the words of a query agree with each candidate's labels, title and brand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process

from packlens.encoder.words.lexicon import Lexicon
from packlens.encoder.words.terms import terms, weighted_terms
from packlens.indexer.store.profiles import Profile
from packlens.records import Box, Word

_UNLIKE = 60  # Percent of letters in common at which two terms count as unrelated.
_FULL_TERM = 4  # Letters.
_READ = 0.6
_CLEAR = (0.5, 0.9)  # The sureness up to which a term is likelier a misreading or a neighbour's, and from which not.
_MISREADING = 3  # A term that is a third alike may be the same one, misread.
_USUAL_SHARE = 0.3  # A term that this share of a product's photos show is taken to be on its label.


@dataclass(frozen=True)
class Print:
    """The terms of a photo. `weights` say how surely each was read and is the product's own; `sizes` how large it
    is printed, where 1 is the largest."""

    weights: Mapping[str, float]
    sizes: Mapping[str, float]

    @classmethod
    def of(cls, words: Sequence[Word], frame: Box) -> "Print":
        heights = {word: min(word.box[2] - word.box[0], word.box[3] - word.box[1]) for word in words}
        largest = max([height for word, height in heights.items() if len(word.text) > 2], default=0) or 1
        ascending = sorted(words, key=heights.__getitem__)
        sizes = {term: min(1, heights[word] / largest) for word in ascending for term in terms(word.text)}
        return cls(weighted_terms(words, frame), sizes)

    def joined(self, other: "Print") -> "Print":
        weights = {
            term: max(self.weights.get(term, 0), other.weights.get(term, 0))
            for term in {**self.weights, **other.weights}
        }
        return Print(weights, {**self.sizes, **other.sizes})


@dataclass(frozen=True)
class Wording:
    """A candidate's terms: those of its title, all that it has, and the print of its photo nearest the query."""

    title: Sequence[str]
    profile: Profile
    label: Print


@dataclass(frozen=True)
class Agreement:
    """Arrays (candidates,). Sums are in full, rare terms; `legible` is that of all the query's.
    It is `recognised` if some candidate has one of its longer words, however common.

    Of the query's terms, `found` are those that the candidate has, and `foreign` those that only another candidate
    has. `stray` is the clearest word that it lacks, and `misnamed` such words that are in some product's title.
    Of its title, the share `printed` is on its own label. `named` was read, which is `named_share` of it, and
    `missing` is printed and was not.
    `expected` is the share of its label's print that was read. `renumbered` is 1 where another title's number stands
    for its own. `tells` (candidates, candidates) says that a term of the first title was read, and is not
    in the second.
    """

    legible: float
    recognised: bool
    printed: np.ndarray
    found: np.ndarray
    foreign: np.ndarray
    stray: np.ndarray
    misnamed: np.ndarray
    named: np.ndarray
    named_share: np.ndarray
    missing: np.ndarray
    expected: np.ndarray
    renumbered: np.ndarray
    tells: np.ndarray


def resemblance(asked: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """(asked, known) from 0 to 1. It forgives misreadings, and a term cut short or run into its neighbour."""
    return np.minimum(*_containment(asked, known))


def _containment(asked: Sequence[str], known: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Two (asked, known): how much of each asked term the known one has, and the reverse."""
    whole = process.cdist(asked, known, scorer=fuzz.ratio, dtype=np.float32)
    part = process.cdist(asked, known, scorer=fuzz.partial_ratio, dtype=np.float32, score_cutoff=80)
    asked_size, known_size = np.array([_size(t) for t in asked])[:, None], np.array([_size(t) for t in known])
    shorter = np.minimum(asked_size, known_size)
    # "12" is not nearly "18", and three letters in common mean nothing.
    exact = (shorter < 4) | _numeric(asked)[:, None] | _numeric(known)
    first, second = (
        np.where(
            exact, whole == 100, np.maximum(_above_chance(whole), _above_chance(part) * (0.4 + 0.5 * shorter / size))
        )
        for size in (asked_size, known_size)
    )
    return first, second


def information(names: Sequence[str]) -> np.ndarray:
    """From 0 to 1. A short term is likelier to be chance, but a number counts in full."""
    return np.where(_numeric(names), 1, [min(1, (_size(term) - 1) / (_FULL_TERM - 1)) for term in names])


def agreement(query: Print, wordings: Sequence[Wording], lexicon: Lexicon) -> Agreement:
    asked = list(query.weights)
    known = list(dict.fromkeys(t for each in wordings for t in (*each.title, *each.profile, *each.label.sizes)))
    places = {term: place for place, term in enumerate(known)}

    def table(rows: Iterable[Mapping[str, float]]) -> np.ndarray:
        filled = np.zeros((len(wordings), len(known)), np.float32)
        for row, values in zip(filled, rows, strict=True):
            row[[places[term] for term in values]] = list(values.values())
        return filled

    titled = table(dict.fromkeys(each.title, 1) for each in wordings)
    has = np.maximum(titled, (table(each.profile for each in wordings) / _USUAL_SHARE).clip(max=1))
    sizes = table(each.label.sizes for each in wordings) * has
    on_label = table(_on_label(each) for each in wordings)
    covered, shown = _containment(asked, known)
    sureness = np.array([query.weights[term] for term in asked])
    weights = sureness * information(asked) * lexicon.rarity(asked)
    worth = information(known) * lexicon.rarity(known)
    explained = (has[:, None] * covered).max(2, initial=0)  # (candidates, asked)
    seen = (shown * np.sqrt(sureness)[:, None]).max(0, initial=0)  # (known,)
    lacking, unseen = (1 - explained) ** 3 * weights, (1 - shown.max(0, initial=0)) ** 3
    in_titles, read = lexicon.names(asked) | np.isin(asked, np.array(known)[titled.any(0)]), titled * (seen > _READ)
    large = np.sqrt([query.sizes[term] for term in asked])
    clear, numeric = lacking * large * np.interp(sureness, _CLEAR, (0, 1)), _numeric(asked)
    return Agreement(
        legible=float(weights.sum()),
        recognised=any(_size(term) > _FULL_TERM and term in places for term in asked),
        printed=(on_label > 0) @ worth / (titled @ worth + 0.2),
        found=explained @ weights,
        foreign=(explained.max(0, initial=0) - explained) @ weights,
        stray=(clear * ~numeric).max(1, initial=0),
        misnamed=(clear * ~numeric) @ in_titles,
        named=titled @ (worth * seen),
        named_share=titled @ (worth * seen) / (titled @ worth + 0.2),
        missing=np.sqrt(on_label) @ (worth * unseen),
        expected=sizes @ (worth * seen) / (sizes @ worth + 0.5),
        renumbered=(clear * in_titles * numeric).max(1, initial=0)
        * (titled * unseen * _numeric(known)).max(1, initial=0),
        tells=read @ (1 - titled).T > 0,
    )


def _on_label(wording: Wording) -> dict[str, float]:
    """How large each term of a title is printed on the product's own label; 0 where it is not."""
    there = _containment(wording.title, list(wording.label.sizes))[0] > _READ
    return dict(zip(wording.title, (there * list(wording.label.sizes.values())).max(1, initial=0), strict=True))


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
    """For each candidate, a few words that not all the others have: of its name, or else of its label.

    Those that none of the others has come first.
    """
    if len(names) < 2:
        return [()] * len(names)
    usual = [[term for term, weight in profile.items() if weight >= _USUAL_SHARE] for profile in profiles]
    told = []
    for place, (name, profile) in enumerate(zip(names, profiles, strict=True)):
        label = sorted((term for term in usual[place] if _size(term) > 2), key=lambda term: (-profile[term], term))
        named = _telling(name.split(), [terms(other) for at, other in enumerate(names) if at != place])
        told.append(tuple(named or _telling(label, usual[:place] + usual[place + 1 :]))[:4])
    return told


def _telling(words: Sequence[str], others: Sequence[Sequence[str]]) -> list[str]:
    lacked = {
        word: sum((resemblance(terms(word), each).max(1, initial=0) < 0.8).any() for each in others) for word in words
    }
    return [word for word, count in lacked.items() if count == max(lacked.values()) > 0]


def _numeric(names: Sequence[str]) -> np.ndarray:
    return np.array([term[0].isdigit() for term in names], bool)


def _size(term: str) -> int:
    """Letters, where an ideograph or syllable sign says as much as two."""
    return len(term) * (2 if term[0] >= "⺀" else 1)


def _above_chance(percent: np.ndarray) -> np.ndarray:
    return ((percent - _UNLIKE) / (100 - _UNLIKE)).clip(0)
