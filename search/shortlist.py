"""The few products that a look may show."""

from collections import Counter

from packlens.indexer.store.profiles import COMMON
from packlens.search.evidence.spelling import information
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Candidate, Snapshot

_NEAREST = 10
_BY_WORDS = 6
_TERMS = 32  # Of the photo, the surest.


def shortlist(snapshot: Snapshot, look: Look) -> list[Candidate]:
    """The nearest, and those with most of the photo's rare words."""
    nearest = snapshot.nearest(look.descriptor, _NEAREST)
    others = set(_by_words(snapshot, look)) - {each.product for each in nearest}
    found = nearest + snapshot.among(look.descriptor, others)
    stored = snapshot.photos(candidate.photo for candidate in found)
    return [candidate for candidate in found if candidate.photo in stored]


def _by_words(snapshot: Snapshot, look: Look) -> list[int]:
    worth = {term: information(term) * printed.weight for term, printed in look.print.items()}
    votes: Counter[int] = Counter()
    for term in sorted(filter(worth.__getitem__, worth), key=lambda term: -worth[term])[:_TERMS]:
        if len(owners := snapshot.having(term, COMMON)) < COMMON:
            votes.update({key: worth[term] * share / len(owners) ** 0.5 for key, share in owners.items()})
    return sorted(votes, key=lambda key: (-votes[key], key))[:_BY_WORDS]
