"""The few products that a look may show."""

from collections import Counter

from packlens.search.evidence.spelling import information
from packlens.search.photo.looks import Look
from packlens.search.snapshot import COMMON, Candidate, Owners, Snapshot

_NEAREST = 10
_BY_WORDS = 6


def shortlist(snapshot: Snapshot, look: Look, owners: Owners) -> list[Candidate]:
    """The nearest, and those with most of the photo's rare words."""
    nearest = snapshot.nearest(look.descriptor, _NEAREST)
    others = set(_by_words(look, owners)) - {each.product for each in nearest}
    found = nearest + snapshot.among(look.descriptor, others)
    stored = snapshot.photos(candidate.photo for candidate in found)
    return [candidate for candidate in found if candidate.photo in stored]


def _by_words(look: Look, owners: Owners) -> list[int]:
    votes: Counter[int] = Counter()
    for term, printed in look.print.items():
        if 0 < len(having := owners[term]) < COMMON and information(term):
            worth = information(term) * printed.weight / len(having) ** 0.5
            votes.update({key: worth * share for key, share in having.items()})
    return sorted(votes, key=lambda key: (-votes[key], key))[:_BY_WORDS]
