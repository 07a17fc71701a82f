"""The verdict: rank the candidates, and then check the winner against its own label.

`trainer/calibrate.py` fits the weights, and docs/verdict.md explains each weight.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from packlens.encoder.calibration import Weights
from packlens.indexer.store.products import StoredProduct
from packlens.search.answer import MAX_CHOICES, Verdict
from packlens.search.evidence import inputs
from packlens.search.evidence.record import Evidence
from packlens.search.snapshot import Candidate

MATCH_FROM = 0.8  # Unless the shop or the search says otherwise.
_NONE_BELOW = 0.4  # Under one half, since to deny a stocked product does more harm than to offer a wrong one.
CONTRADICTS = 0.35  # The strength from which a word in the place of a title's own marks another product.
CHOICE_FROM = 0.02  # The chance from which a third or fourth product is worth a shopper's look.


@dataclass(frozen=True, eq=False)
class Decision:
    """`chances` (candidates,) say which candidate the photo shows, if any. The best of its variants stands for each.

    `exact` is the chance that it is the best one or one of its `twins`, which are places. `related` is the chance
    that it is that, another candidate, or a sibling of theirs.
    """

    candidates: Sequence[Candidate]
    stored: Sequence[StoredProduct]
    chances: np.ndarray
    exact: float
    related: float
    twins: tuple[int, ...] = ()

    @property
    def best(self) -> int:
        return int(self.chances.argmax())

    @property
    def confidence(self) -> float:
        """The chance that the best candidate is the product."""
        return self.exact / (1 + len(self.twins))

    def verdict(self, match_from: float = MATCH_FROM) -> Verdict:
        return "match" if self.confidence >= match_from else "choose" if self.related >= _NONE_BELOW else "none"

    def offered(self, match_from: float = MATCH_FROM) -> list[int]:
        """The places of the candidates that the verdict puts before the shopper, best first."""
        return {"match": [self.best], "choose": self._contenders(), "none": []}[self.verdict(match_from)]

    def narrowed(self, has_words: np.ndarray) -> "Decision":
        """Typed words choose among the contenders. Words that none of those has may be true all the same."""
        contending = np.isin(np.arange(len(has_words)), [*self._contenders(), *self.twins])
        if not (has_words & contending).any():
            return self
        chances = self.chances * np.where(contending, np.where(has_words, 1, 0.01), 0.001 * has_words + 1e-6)
        alike, best = {place for place in (self.best, *self.twins) if has_words[place]}, int(chances.argmax())
        exact, twins = (
            (self.exact, alike - {best}) if best in alike else (float(self.chances[best]) * self.exact, set())
        )
        return dataclasses.replace(self, chances=chances / chances.sum(), exact=exact, twins=tuple(twins))

    def _contenders(self) -> list[int]:
        """The few that it might be. A choice has two, if there are two."""
        order = [place for place in np.argsort(-self.chances, kind="stable").tolist() if self.chances[place]]
        if self.twins and self.exact >= MATCH_FROM:
            return [place for place in order if place == self.best or place in self.twins][:MAX_CHOICES]
        return order[:2] + [place for place in order[2:MAX_CHOICES] if self.chances[place] >= CHOICE_FROM]


def decide(evidence: Sequence[Evidence], given: inputs.Inputs, weights: Weights) -> Decision:
    """`given` are the inputs for the `evidence`."""
    chances = special.softmax(total(weights["rank"], given))
    leaders = _leaders([each.stored for each in evidence], chances)
    chances = np.bincount(leaders, chances, len(evidence))
    best = int(chances.argmax())
    uncontradicted = given["replaced"] < given["replaced"][best] + CONTRADICTS
    twins = np.unique([leaders[place] for place in evidence[best].twins if uncontradicted[place]]).tolist()
    agrees, related = float(check(given, weights)[best]), float(special.expit(total(weights["related"], given)[best]))
    exact = agrees * float(chances[[best, *twins]].sum())
    candidates, stored = [each.candidate for each in evidence], [each.stored for each in evidence]
    return Decision(candidates, stored, chances, exact, max(agrees, related), tuple(twins))


def check(given: inputs.Inputs, weights: Weights) -> np.ndarray:
    """(candidates,): the chance that each one's own label is what the photo shows.

    It must look the same, and no word may speak against it: the best picture cannot make up for another year. The
    lead over rivals has no say, since a missing product lengthens its sibling's lead.
    """
    return special.expit(total(weights["picture"], given)) * special.expit(total(weights["words"], given))


def by_barcode(candidates: Sequence[Candidate], stored: Sequence[StoredProduct]) -> Decision:
    """It is one of the products that have the code. If they are several, they are twins."""
    leaders = np.unique(_leaders(stored, np.array([candidate.cosine for candidate in candidates])))
    chances = np.bincount(leaders, minlength=len(stored)) / len(leaders)
    return Decision(candidates, stored, chances, exact=1, related=1, twins=tuple(leaders[1:].tolist()))


def total(weights: Mapping[str, float], given: inputs.Inputs) -> np.ndarray:
    """(candidates,) in log-odds."""
    return np.sum([weight * given[name] for name, weight in weights.items()], axis=0)


def _leaders(stored: Sequence[StoredProduct], scores: np.ndarray) -> np.ndarray:
    """(candidates,): the place of the best of each one's variants."""
    families = np.array([entry.family for entry in stored])
    return np.where(families[:, None] == families, scores, -np.inf).argmax(1)
