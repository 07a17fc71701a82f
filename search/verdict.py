"""Weighs the evidence for each candidate, and says how sure the answer is.

The weights are logistic regressions that `benchmarks/calibrate.py` fits on validation photos, over catalogs of
several kinds and sizes. They see how the query compares with the best product, and that product's lead over the
next. Neither grows with the catalog: more products can only shorten the lead, which makes the verdict warier.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np

from packlens.search.results import Verdict

Evidence = Mapping[str, np.ndarray]
"""Named measurements, each (candidates,)."""

WEIGHTS: dict[str, dict[str, float]] = json.loads(resources.files(__package__).joinpath("weights.json").read_bytes())

MATCH_FROM = 0.85
_SURE_AT_A_GLANCE = 0.95
NONE_BELOW = 0.35
_HOPELESS_BELOW = 0.02
_CHOICE_FROM = 0.02
_MAX_CHOICES = 4
_FULL_LEAD = 0.2  # In cosine. A longer lead only shows that the catalog has nothing else of the kind.


@dataclass(frozen=True, eq=False)
class Weighing:
    """`scores` (candidates,) are on the cosine's scale, and `chances` assume that the product is among them.

    `confidence` is the chance that the best candidate is the product, and `present` that any is.
    """

    scores: np.ndarray
    chances: np.ndarray
    confidence: float
    present: float

    @property
    def verdict(self) -> Verdict:
        return "match" if self.confidence >= MATCH_FROM else "choose" if self.present >= NONE_BELOW else "none"

    @property
    def in_doubt(self) -> bool:
        """Whether geometry could change the answer, and so is worth its time."""
        return self.confidence < _SURE_AT_A_GLANCE and self.present > _HOPELESS_BELOW

    def contenders(self) -> list[int]:
        """The places of the few candidates that it might be, best first."""
        order = np.argsort(-self.scores, kind="stable")[:_MAX_CHOICES]
        return [int(place) for rank, place in enumerate(order) if not rank or self.chances[place] >= _CHOICE_FROM]


def weigh(evidence: Evidence) -> Weighing:
    scores, best = ranking_scores(evidence), of_the_best(evidence)
    chances = np.exp(WEIGHTS["cosine"]["cosine"] * (scores - scores.max()))
    stage = "overlaid" if "aligned" in evidence else "glance"
    exact, present = (1 / (1 + np.exp(-_total(WEIGHTS[f"{name} {stage}"], best))) for name in ("exact", "present"))
    chances /= chances.sum()
    return Weighing(scores, chances, float(min(exact, chances.max())), float(max(exact, present)))


def ranking_scores(evidence: Evidence) -> np.ndarray:
    odds = _total(WEIGHTS["words"], evidence)
    if "aligned" in evidence:
        odds += _total(WEIGHTS["overlay"], evidence).clip(0)
    return evidence["cosine"] + evidence["typed"] + odds / WEIGHTS["cosine"]["cosine"]


def of_the_best(evidence: Evidence) -> dict[str, np.ndarray]:
    """The best candidate's evidence, and its lead."""
    scores = ranking_scores(evidence)
    ahead = np.append(np.sort(scores)[::-1], -np.inf)
    best = {name: values[scores.argmax()] for name, values in evidence.items()}
    lead = np.minimum(ahead[0] - ahead[1], _FULL_LEAD)
    return best | {"one": np.ones(()), "lead": lead, "short lead": np.minimum(lead, _FULL_LEAD / 3)}


def _total(weights: Mapping[str, float], evidence: Evidence) -> np.ndarray:
    return np.sum([weight * evidence[name] for name, weight in weights.items()], axis=0)
