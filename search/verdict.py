"""Weighs the evidence for each candidate, and says how sure the answer is.

The weights are logistic regressions that `benchmarks/calibrate.py` fits on validation photos. Whether the
product is in the catalog rests only on how the query compares with that one product, so it does not depend
on the catalog's size.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from packlens.search.results import Verdict

Evidence = Mapping[str, np.ndarray]
"""Named measurements, each (candidates,)."""

COSINE = 33.0
"""Log-odds between two candidates for each unit of descriptor cosine."""
WORDS = {"found": 1.8, "expected": 2.1}
OVERLAY = {"aligned": -3.2, "inliers": 1.3, "colour": 4.1}

AT_A_GLANCE = {"one": -12.5, "likeness": 16.3, "expected": 1.4, "foreign": -1.6}
WITH_OVERLAY = {
    "one": -10.5,
    "likeness": 11.9,
    "expected": 2.0,
    "foreign": -2.2,
    "aligned": -2.3,
    "inliers": 0.3,
    "pattern": 3.5,
    "colour": 4.2,
}

MATCH_FROM = 0.85
SURE_AT_A_GLANCE = 0.92
NONE_BELOW = 0.35
HOPELESS_BELOW = 0.02
_CHOICE_FROM = 0.02
_MAX_CHOICES = 4


@dataclass(frozen=True, eq=False)
class Weighing:
    """`scores` (candidates,) are on the cosine's scale. `chances` (candidates,) assume that the product is among
    them, and `present` is the chance that it is."""

    scores: np.ndarray
    chances: np.ndarray
    present: float

    @property
    def confidence(self) -> float:
        return self.present * float(self.chances.max())

    @property
    def verdict(self) -> Verdict:
        return "match" if self.confidence >= MATCH_FROM else "choose" if self.present >= NONE_BELOW else "none"

    def contenders(self) -> list[int]:
        """The places of the few candidates that it might be, best first."""
        order = np.argsort(-self.scores, kind="stable")[:_MAX_CHOICES]
        return [int(place) for rank, place in enumerate(order) if not rank or self.chances[place] >= _CHOICE_FROM]


def weigh(evidence: Evidence) -> Weighing:
    bonus = _total(WORDS, evidence) + evidence["typed"] * COSINE
    if "aligned" in evidence:
        bonus += _total(OVERLAY, evidence).clip(0)
    odds = COSINE * evidence["cosine"] + bonus
    chances = np.exp(odds - odds.max())
    own = _total(WITH_OVERLAY if "aligned" in evidence else AT_A_GLANCE, evidence)[odds.argmax()]
    return Weighing(evidence["cosine"] + bonus / COSINE, chances / chances.sum(), float(1 / (1 + np.exp(-own))))


def _total(weights: Mapping[str, float], evidence: Evidence) -> np.ndarray:
    return np.sum([weight * evidence[name] for name, weight in weights.items()], axis=0)
