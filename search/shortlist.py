"""The few products that a look may show."""

from collections import Counter
from collections.abc import Set

from packlens.search.evidence.words import information
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Candidate, Snapshot

_NEAREST = 10
_BY_WORDS = 6
_RARE = 40  # A term that more products have brings none of them onto the shortlist.
_TERMS = 16


def shortlist(snapshot: Snapshot, look: Look, without: Set[int] = frozenset()) -> list[Candidate]:
    """The nearest, and those with most of the photo's rare words. A calibration asks for them `without` some."""
    nearest = [
        each for each in snapshot.nearest(look.descriptor, _NEAREST + len(without)) if each.product not in without
    ]
    nearest = nearest[:_NEAREST]
    others = set(_by_words(snapshot, look, without)) - {each.product for each in nearest}
    found = nearest + snapshot.among(look.descriptor, others)
    stored = snapshot.photos(candidate.photo for candidate in found)
    return [candidate for candidate in found if candidate.photo in stored]


def _by_words(snapshot: Snapshot, look: Look, without: Set[int]) -> list[int]:
    terms = list(look.print.weights)
    worth = information(terms) * snapshot.model.network.blend.lexicon.rarity(terms) * list(look.print.weights.values())
    votes: Counter[int] = Counter()
    for weight, term in sorted(zip(worth.tolist(), terms, strict=True), reverse=True)[:_TERMS]:
        if weight and len(owners := snapshot.having(term, _RARE + 1)) <= _RARE:
            votes.update(
                {key: weight * share / len(owners) ** 0.5 for key, share in owners.items() if key not in without}
            )
    return sorted(votes, key=lambda key: (-votes[key], key))[:_BY_WORDS]
