"""The evidence as the inputs of the verdict's weights, on scales that hold for any catalog and backbone.

Evidence that does not apply, such as print on an apple, counts for nothing either way. The constants
were chosen on development photos, by the error on each set of weights that were fitted without it.
"""

import math
from collections.abc import Sequence, Set

import numpy as np

from packlens.encoder.calibration import Trust
from packlens.search.evidence.geometry import MIN_INLIERS, Overlay
from packlens.search.evidence.record import Evidence
from packlens.search.evidence.spelling import information, is_number
from packlens.search.evidence.words import amount
from packlens.search.photo.looks import Look

Inputs = dict[str, np.ndarray]
"""Arrays (candidates,), by the names of their weights."""

_USUAL_COSINE = 0.6  # Of a shopper's photo to its product.
_NEAR = 0.15  # Within this much of the best cosine, small differences say much; beyond it, little.
_LEGIBLE = 8  # Clear terms on a photo. With fewer, it is partly chance which of a label's words were read.
_USUAL_MEANING = 0.1  # SigLIP's cosine between a photo and a title that neither fits it nor clashes with it.
_BY_CHANCE = 0.2  # Of the pattern. With less, points that align may do so by chance.
_POINTS_SHARE = 0.13  # Of the points in the overlay, beside the pattern's 1.
_USUAL_OVERLAY = (0.4, 1.1), (0.1, 0.85)  # Two likenesses, and the mean overlay of printed goods at each.
_BRAND = 0.5  # The share of a title that a sibling has too, so that only the rest counts.
_UNKNOWN = 0.5  # A stray word that no product has may be a misreading, and counts for so much.
_FINE = 300**2  # Pixels. A smaller photo resembles even its own product less.


def of_candidates(look: Look, evidence: Sequence[Evidence], trust: Trust) -> Inputs:
    # One that was not compared is taken to fit as the worst that was: as a sibling, or not at all.
    compared = [each.overlay for each in evidence if each.overlay]
    worst = min(compared, key=lambda overlay: overlay.pattern + overlay.colour, default=Overlay())
    cosines, meanings = np.array([(each.cosine, each.meaning) for each in evidence]).T
    pictured = cosines[~np.isnan(cosines)]
    # A product without a photo is taken to look like the nearer of the others.
    cosines = np.nan_to_num(cosines, nan=np.quantile(pictured, 0.75) if len(pictured) else trust.unrelated)
    likeness = trust.likeness(cosines)
    # Between candidates, the cosine of a product part says more as it is than on the scale that views gave it.
    cosine = cosines / _USUAL_COSINE if trust.width else likeness
    titles, pairs = (
        {term for each in evidence for term in each.words.wording.title},
        zip(evidence, likeness, strict=True),
    )
    rows = [_of_words(each, look, titles) | _of_overlay(each, each.overlay or worst, like) for each, like in pairs]
    given = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    # Two scenes agree in colour if they share a light, whatever they show.
    given["colour"] *= 2 * sum(each.packshot for each in evidence) > len(evidence)
    return given | {
        "start": np.ones(len(rows)),
        "likeness": likeness,
        "cosine": cosine,
        "nearness": (cosine - cosine.max() + _NEAR).clip(0),
        "meaning": np.nan_to_num(10 * (meanings - _USUAL_MEANING)),
        "coarse": np.full(len(rows), np.clip(math.log(_FINE / math.prod(look.features.size)), 0, 2)),
    }


def _of_words(evidence: Evidence, look: Look, titles: Set[str]) -> dict[str, float]:
    """A number that is not in the title says little: a proof, a batch or a price differs between two bottles."""
    words, title = evidence.words, evidence.words.wording.title
    stray = {term: sign for term, sign in words.stray.items() if not is_number(term)}
    missing = max((sign for term, sign in words.missing.items() if term in words.naming), default=0)
    replaced = (sign for term, (_, sign) in words.replaced.items() if term in words.naming or term in title)
    # A word of another candidate's title counts however small it is printed.
    rivals = (sign / look.print[term].size ** 0.5 for term, sign in words.stray.items() if sign and term in titles)
    legible = min(1, sum(information(term) * each.sureness for term, each in look.print.items()) / _LEGIBLE)
    return {
        "found": math.log1p(words.found) * legible,
        "rival": max(rivals, default=0),
        "named": max(0, words.title_read - _BRAND),
        "missing": missing * amount(look.print),
        "stray": max((sign * (1 if term in words.known else _UNKNOWN) for term, sign in stray.items()), default=0),
        "swapped": missing * max(stray.values(), default=0),
        "replaced": max(replaced, default=0),
    }


def _of_overlay(evidence: Evidence, overlay: Overlay, likeness: float) -> dict[str, float]:
    """Goods without print cannot be laid over each other. They get the overlay that is usual for their likeness."""
    sure = min(1, overlay.pattern / _BY_CHANCE)
    points = math.log1p(overlay.inliers / MIN_INLIERS) * sure
    applies = 1 if overlay.inliers else amount(evidence.words.wording.label)
    measured, usual = overlay.pattern + _POINTS_SHARE * points, float(np.interp(likeness, *_USUAL_OVERLAY))
    return {
        "overlay": applies * measured + (1 - applies) * usual,
        "points": points,
        "colour": overlay.colour * sure,
    }
