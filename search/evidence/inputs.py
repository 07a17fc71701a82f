"""The evidence as the inputs of the verdict's regressions, on scales that hold for any catalog and backbone."""

from collections.abc import Mapping

import numpy as np

from packlens.encoder.calibration import Trust
from packlens.search.evidence.record import Evidence

Inputs = Mapping[str, np.ndarray]
"""By the names of their weights."""

_NEAR = 0.15  # Within this much of the best cosine, small differences say much; beyond it, little.
_FULL_LEAD = 6.0  # In log-odds. A longer lead only shows that the catalog has nothing else of the kind.
_USUAL_FIT = -0.03  # Of a title to a shopper's photo of its product, against the catalog's own.


def of_candidates(evidence: Evidence, trust: Trust) -> dict[str, np.ndarray]:
    """Each (candidates,)."""
    words, legible = evidence.words, min(1.0, evidence.words.legible / 2)
    cosine = _filled((evidence.cosine - trust.unrelated) / max(trust.same - trust.unrelated, 0.05), 0.75)
    # A product without a meaningful title loses nothing by that.
    title, fit = _filled(evidence.title, 1), np.nan_to_num(evidence.title - evidence.own_title, nan=_USUAL_FIT)
    # How far titles can be read on these very labels, which in a mixed catalog differs from shelf to shelf.
    printed = (trust.words + 2 * float(words.printed[np.argsort(-cosine)[:3]].mean())) / 3
    learnt = evidence.learnt * (trust.kind == "photographed")
    found = {
        "cosine": cosine,
        "nearness": (cosine - cosine.max() + _NEAR).clip(0),
        "learnt cosine": cosine * learnt,
        "title": 10 * title,
        "trusted title": 10 * title * trust.titles,
        "title fit": 10 * (fit - _USUAL_FIT).clip(max=0.05),
        "trusted title fit": 10 * (fit - _USUAL_FIT).clip(max=0.05) * trust.titles,
        "found": np.log1p(words.found),
        "trusted found": np.log1p(words.found) * printed,
        "trusted named": np.log1p(words.named) * printed,
        "full share": (words.named_share - 0.5).clip(0) * printed,
        "trusted share": words.named_share * printed,
        "expected": words.expected,
        "missing": np.log1p(words.missing) * legible,
        "foreign": np.log1p(words.foreign),
        "trusted stray": words.stray * printed,
        "misnamed": np.log1p(words.misnamed),
        "trusted misnamed": np.log1p(words.misnamed) * printed,
        "swapped": np.sqrt(np.minimum(1, words.missing) * np.maximum(words.stray, words.misnamed)),
        "renumbered": words.renumbered,
        "unseen label": np.full_like(cosine, evidence.unseen_label),
        "siblings": np.full_like(cosine, 1 - trust.geometry),
        "printed": np.full_like(cosine, printed),
        "legible": np.full_like(cosine, np.log1p(words.legible)),
        "packshot": evidence.packshot,
        "learnt": learnt,
    }
    if evidence.overlays is None or evidence.contradicted is None:
        return found
    # A candidate that was not tried is taken to fit as the worst of those that were: as a sibling, or not at all.
    worst = min(filter(None, evidence.overlays), key=lambda each: each.colour)
    laid = [each or worst for each in evidence.overlays]
    inliers, pattern, colour, clash = np.array([(o.inliers, o.pattern, o.colour, o.clash) for o in laid]).T
    return found | {
        "aligned": 1.0 * (inliers > 0),
        "inliers": np.log1p(inliers / 7),
        "trusted inliers": trust.geometry * np.log1p(inliers / 7),
        "pattern": pattern,
        "sibling pattern": (1 - trust.geometry) * pattern,
        "sibling colour": (1 - trust.geometry) * colour,
        "sibling aligned": (1 - trust.geometry) * (inliers > 0),
        "sharp": (pattern - 0.4).clip(0),
        "colour": colour,
        "clash": clash,
        "contradicted": evidence.contradicted,
    }


def of_the_best(inputs: Inputs, odds: np.ndarray, alike: np.ndarray) -> dict[str, np.ndarray]:
    """The best candidate's inputs, and its lead over the candidates that are not `alike` it."""
    best = {name: values[odds.argmax()] for name, values in inputs.items()}
    lead = np.minimum(odds.max() - odds[~alike].max(initial=-np.inf), _FULL_LEAD)
    unsupported = np.exp(-2 * best["found"]) * (1 - best.get("aligned", 0))
    return best | {
        "one": np.ones(()),
        "lead": lead,
        "short lead": np.minimum(lead, _FULL_LEAD / 3),
        "unsupported": unsupported,
        # Any two photos from one shop look alike, so with no word or alignment it takes much more.
        "bare cosine": unsupported * best["cosine"],
        "high cosine": (best["cosine"] - 0.6).clip(0),
    }


def _filled(values: np.ndarray, quantile: float) -> np.ndarray:
    """What cannot be measured of a candidate is taken from the others."""
    known = values[~np.isnan(values)]
    return np.nan_to_num(values, nan=float(np.quantile(known, quantile)) if len(known) else 0)
