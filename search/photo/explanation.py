"""The evidence in words and numbers, for people."""

from collections.abc import Mapping

import numpy as np

from packlens.encoder.calibration import Weights
from packlens.encoder.words.terms import terms
from packlens.search.answer import Explanation, Unstocked
from packlens.search.evidence.record import Evidence
from packlens.search.evidence.spelling import is_number, resemblance
from packlens.search.evidence.words import READ
from packlens.search.photo.sighting import Sighting
from packlens.search.verdict import CONTRADICTS, Decision, check

_NOTABLE = 0.2  # The strength from which a word is listed.
_UNLIKELY = 0.3  # The chance that it is the winner, below which that is said.


def explain(seen: Sighting, weights: Weights) -> dict[int, Explanation]:
    """By product key."""
    agrees, decision, found = check(seen.given, weights), seen.decision, {}
    checking = [pair for part in ("picture", "words") for pair in weights[part].items() if pair[0] != "start"]
    for place, each in enumerate(seen.evidence):
        words, is_checked = each.words, each.overlay is not None
        contradicted = {term: other for term, (other, sign) in words.replaced.items() if sign >= _NOTABLE}
        parts = {name: round(float(weight * seen.given[name][place]), 2) for name, weight in checking}
        found[each.stored.key] = Explanation(
            chance=round(float(decision.chances[place]), 4),
            agrees=round(float(agrees[place]), 4) if is_checked else None,
            agreed=_notable(words.agreed),
            missing=tuple(term for term in _notable(words.missing) if term not in contradicted),
            stray=_notable(words.stray),
            contradicted=contradicted,
            parts={name: part for name, part in parts.items() if part and is_checked},
        )
    return found


def unstocked(winner: Evidence, decision: Decision) -> Unstocked | None:
    """Where the photo has another word in the place of one of the winner's title, and no candidate fits better."""
    replaced = {term: other for term, (other, sign) in winner.words.replaced.items() if sign >= CONTRADICTS}
    differing = [
        word for word in winner.stored.product.name.split() if np.any(resemblance(terms(word), list(replaced)) > READ)
    ]
    if decision.exact >= _UNLIKELY or not differing:
        return None
    # Only a number that was read where the title has one is sure enough to be shown. A word may be misread.
    numbers = [other for term, other in replaced.items() if is_number(term) and other.isdecimal()]
    return Unstocked(seen=numbers[0] if len(numbers) == len(differing) == 1 else "", stocked=" ".join(differing))


def _notable(strengths: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(sorted((term for term in strengths if strengths[term] >= _NOTABLE), key=lambda t: -strengths[t]))
