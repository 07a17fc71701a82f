"""Weighs the evidence for each candidate, and says how sure the answer is.

The weights are logistic regressions that `trainer/calibrate.py` fits on validation photos, over catalogs of
several kinds and sizes. They see how the query compares with the best product, and that product's lead over the
next. Neither grows with the catalog: more products can only shorten the lead, which makes the verdict warier.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from packlens.encoder.calibration import Calibration
from packlens.search.answer import MAX_CHOICES, Verdict
from packlens.search.evidence.record import Evidence

Terms = Mapping[str, np.ndarray]
"""The inputs of a regression, by the names of their weights."""

MATCH_FROM = 0.83  # On validation photos, 62% of packshot queries then match, and 2 to 11% of absent products.
_SURE_AT_A_GLANCE, _SURE_IF_LEARNT, _SUSPECT_SWAP = 0.97, 0.88, 0.85
NONE_BELOW = 0.5
_HOPELESS_BELOW = 0.05
_CHOICE_FROM = 0.02
_OVERLAID = 3
_NEAR = 0.1  # Within this much of the best cosine, small differences say much; beyond it, little.
_USUAL_LIKENESS = 0.8
_TYPED = 30.0  # Log-odds for having all the words that the shopper typed: they outweigh what the photo suggests.
_FULL_LEAD = 6.0  # In log-odds. A longer lead only shows that the catalog has nothing else of the kind.


@dataclass(frozen=True, eq=False)
class Weighing:
    """`odds` (candidates,) are logarithms, and `chances` assume that the product is among them.

    `confidence` is the chance that the best candidate is the product, and `present` that any is. It is `in_doubt`
    where geometry could change the answer, and so is worth its time.
    """

    odds: np.ndarray
    chances: np.ndarray
    confidence: float
    present: float
    in_doubt: bool

    @property
    def verdict(self) -> Verdict:
        return "match" if self.confidence >= MATCH_FROM else "choose" if self.present >= NONE_BELOW else "none"

    def contenders(self) -> list[int]:
        """The places of the few candidates that it might be, best first."""
        order = np.argsort(-self.odds, kind="stable")[:MAX_CHOICES]
        return [int(place) for rank, place in enumerate(order) if not rank or self.chances[place] >= _CHOICE_FROM]


def worth_overlaying(evidence: Evidence, weighing: Weighing) -> list[int]:
    """The places of the candidates in contention, and of any that the words prefer."""
    found, contenders = evidence.words.found, weighing.contenders()
    dissent = [int(found.argmax())] if found.max() > found[contenders[0]] else []
    return list(dict.fromkeys(contenders[:1] + dissent + contenders))[:_OVERLAID]


def inputs(evidence: Evidence) -> Terms:
    plain = {name: getattr(evidence, name) for name in ("cosine", "likeness", "packshot", "learnt", "typed")}
    plain |= vars(evidence.words) | {"nearness": (evidence.cosine - evidence.cosine.max() + _NEAR).clip(0)}
    if evidence.overlays is None or evidence.contradicted is None:
        return plain
    inliers = np.array([overlay.inliers for overlay in evidence.overlays])
    plain |= {
        name: np.array([getattr(each, name) for each in evidence.overlays]) for name in ("pattern", "colour", "clash")
    }
    return plain | {
        "aligned": 1.0 * (inliers > 0),
        "inliers": np.log1p(inliers / 7),
        "contradicted": evidence.contradicted,
    }


def weigh(gathered: Evidence, calibration: Calibration) -> Weighing:
    evidence, weights = inputs(gathered), calibration.weights
    odds, best = ranking_odds(evidence, weights), of_the_best(evidence, weights)
    chances = np.exp(odds - odds.max())
    stage = "overlaid" if "aligned" in evidence else "glance"
    exact, present = (1 / (1 + np.exp(-_total(weights[f"{name} {stage}"], best))) for name in ("exact", "present"))
    chances /= chances.sum()
    confidence, present = float(min(exact, chances.max())), float(max(exact, present))
    sure = _SURE_IF_LEARNT if best["learnt"] and best["swapped"] < _SUSPECT_SWAP else _SURE_AT_A_GLANCE
    return Weighing(odds, chances, confidence, present, confidence < sure and present > _HOPELESS_BELOW)


def ranking_odds(evidence: Terms, weights: Mapping[str, Mapping[str, float]]) -> np.ndarray:
    odds = _total({**weights["descriptor"], **weights["words"], "typed": _TYPED}, evidence)
    if "aligned" in evidence:
        odds += _total(weights["overlay"], evidence).clip(0)
    return odds


def of_the_best(evidence: Terms, weights: Mapping[str, Mapping[str, float]]) -> dict[str, np.ndarray]:
    """The best candidate's evidence, and its lead."""
    odds = ranking_odds(evidence, weights)
    ahead = np.append(np.sort(odds)[::-1], -np.inf)
    best = {name: values[odds.argmax()] for name, values in evidence.items()}
    lead, likeness = np.minimum(ahead[0] - ahead[1], _FULL_LEAD), best["likeness"] - _USUAL_LIKENESS
    unsupported = (1 - np.minimum(1, best["found"])) * (1 - best.get("aligned", 0))
    derived = {
        "one": np.ones(()),
        "lead": lead,
        "short lead": np.minimum(lead, _FULL_LEAD / 3),
        # Where training saw many photos of a product, the descriptor itself says whether this is one more.
        "learnt cosine": best["learnt"] * (best["cosine"] - _USUAL_LIKENESS),
        "packshot likeness": best["packshot"] * likeness,
        "scene likeness": (1 - best["packshot"]) * likeness,
        # Any two photos from one shop look alike, so with no word or alignment it takes much more.
        "bare likeness": unsupported * np.minimum(0, likeness - 0.1 * (1 - best["packshot"])),
    }
    if "aligned" in best:
        derived |= {"packshot pattern": best["packshot"] * best["pattern"], "sharp": (best["pattern"] - 0.4).clip(0)}
    return best | derived


def _total(weights: Mapping[str, float], evidence: Terms) -> np.ndarray:
    return np.sum([weight * evidence[name] for name, weight in weights.items()], axis=0)
