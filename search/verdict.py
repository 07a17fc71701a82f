"""Weighs the evidence for each candidate, and says how sure the answer is.

The weights are logistic regressions that `trainer/calibrate.py` fits. They see how the query compares with the best
product, and that product's lead over the next. Neither grows with the catalog: more products can only shorten the
lead, which makes the verdict warier.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from packlens.encoder.calibration import Calibration, Weights
from packlens.search.answer import MAX_CHOICES, Verdict
from packlens.search.evidence import inputs
from packlens.search.evidence.record import Evidence

# Chosen on development photos.
MATCH_FROM = 0.8
NONE_BELOW = 0.3
_SURE = 0.86
_HOPELESS_BELOW = 0.03
_CHOICE_FROM = 0.02
_OVERLAID = 3


@dataclass(frozen=True, eq=False)
class Weighing:
    """`chances` (candidates,) assume that the product is among them, and `present` is the chance of that.

    `exact` is the chance that it is the best candidate, a variant of that, or one of its `twins`, which are places.
    """

    chances: np.ndarray
    exact: float
    present: float
    twins: tuple[int, ...] = ()

    @property
    def best(self) -> int:
        return int(self.chances.argmax())

    @property
    def confidence(self) -> float:
        """The chance that the best candidate is the product."""
        return self.exact / (1 + len(self.twins))

    @property
    def in_doubt(self) -> bool:
        """Whether more evidence could change the answer, and so is worth its time."""
        return self.exact < _SURE and self.present > _HOPELESS_BELOW

    @property
    def verdict(self) -> Verdict:
        return "match" if self.confidence >= MATCH_FROM else "choose" if self.present >= NONE_BELOW else "none"

    def contenders(self) -> list[int]:
        """The places of the few candidates that it might be, best first. A choice has two, if there are two."""
        order = [place for place in np.argsort(-self.chances, kind="stable").tolist() if self.chances[place]]
        if self.exact >= MATCH_FROM:
            return [place for place in order if place == self.best or place in self.twins][:MAX_CHOICES]
        return [
            place for rank, place in enumerate(order[:MAX_CHOICES]) if rank < 2 or self.chances[place] >= _CHOICE_FROM
        ]


def weigh(evidence: Evidence, calibration: Calibration) -> Weighing:
    given, weights = inputs.of_candidates(evidence, calibration.trust), calibration.weights
    odds = ranking_odds(given, weights)
    chances, twins = special.softmax(odds), evidence.twins[odds.argmax()]
    alike = twins | evidence.variants[odds.argmax()]
    leaders = np.where(evidence.variants, odds, -np.inf).argmax(1)  # The best of its variants stands for each.
    pooled = np.bincount(leaders, chances, len(odds))
    best = inputs.of_the_best(given, odds, alike)
    exact, present = (
        float(special.expit(total(weights[f"{name} {stage(given)}"], best))) for name in ("exact", "present")
    )
    exact = min(exact, float(chances[alike].sum()))
    return Weighing(pooled, exact, max(exact, present), tuple(np.unique(leaders[twins]).tolist()))


def worth_overlaying(evidence: Evidence, weighing: Weighing) -> list[int]:
    """The places of the candidates in contention, and of any that the words prefer."""
    order = np.argsort(-weighing.chances, kind="stable").tolist()
    found = evidence.words.found
    dissent = [int(found.argmax())] if found.max() > found[order[0]] + 0.5 else []
    return list(dict.fromkeys(order[:1] + dissent + [p for p in order if weighing.chances[p] > _CHOICE_FROM / 4]))[
        :_OVERLAID
    ]


def stage(given: inputs.Inputs) -> str:
    return "overlaid" if "aligned" in given else "plain"


def ranking_odds(given: inputs.Inputs, weights: Weights) -> np.ndarray:
    """(candidates,) in logarithms. A poor overlay is no worse than one that fails."""
    return total(weights["ranking"], given) + (total(weights["overlay"], given).clip(0) if "aligned" in given else 0)


def total(weights: Mapping[str, float], given: inputs.Inputs) -> np.ndarray:
    return np.sum([weight * given[name] for name, weight in weights.items()], axis=0)
