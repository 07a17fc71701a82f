"""The few products that a look may show."""

from packlens.search.looks import Look
from packlens.search.snapshot import Candidate, Snapshot
from packlens.search.text.typed import TypedQuery

_NEAREST = 8
_RARE = 4  # A term that at most so many products have brings them all onto the shortlist.
_RARE_TERMS = 6
_BY_TYPED_WORDS = 24


def shortlist(snapshot: Snapshot, look: Look, typed: TypedQuery | None) -> list[Candidate]:
    """The nearest, those with the typed words, and those with a rare word of the photo."""
    asked = typed.products(snapshot, look.descriptor)[:_BY_TYPED_WORDS] if typed else []
    nearest = {candidate.product: candidate for candidate in [*asked, *snapshot.nearest(look.descriptor, _NEAREST)]}
    found = [*nearest.values(), *snapshot.among(look.descriptor, _by_rare_terms(snapshot, look) - set(nearest))]
    stored = snapshot.photos(candidate.photo for candidate in found)
    return [candidate for candidate in found if candidate.photo in stored]


def _by_rare_terms(snapshot: Snapshot, look: Look) -> set[int]:
    telling = sorted((term for term in look.terms if len(term) > 4), key=lambda term: -look.terms[term])
    owners = (snapshot.having(term, _RARE + 1) for term in telling[:_RARE_TERMS])
    return {product for found in owners if len(found) <= _RARE for product, weight in found.items() if weight >= 0.3}
