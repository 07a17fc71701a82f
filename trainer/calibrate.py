"""Fits the verdict's weights to the evidence that searches gather for labelled photos."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from packlens.encoder.calibration import Trust, Weights
from packlens.search import verdict
from packlens.search.assessment import Assessment
from packlens.search.evidence import inputs
from packlens.search.evidence.record import Evidence
from packlens.search.photo import looks
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Snapshot

Signs = Mapping[str, tuple[int | None, int | None]]

# Each input with the sign that its weight may have, so that no fit can make a worse photo the better match.
FOR, AGAINST, EITHER = (0, None), (None, 0), (None, None)


def _signs(helping: str, harming: str = "", either: str = "") -> dict[str, tuple[int | None, int | None]]:
    groups = ((helping, FOR), (harming, AGAINST), (either, EITHER))
    return {name: sign for names, sign in groups for name in names.split(", ") if name}


_WORDS_FOR = "found, trusted found, trusted named, trusted share, full share, expected"
_WORDS_AGAINST = "missing, trusted stray, misnamed, trusted misnamed, renumbered"
_LAID_FOR = "inliers, trusted inliers, sibling pattern, sharp, colour, sibling colour"
_LAID_AGAINST = "clash, contradicted, sibling aligned"
RANKING = _signs(f"cosine, nearness, title, trusted title, title fit, {_WORDS_FOR}", _WORDS_AGAINST)
OVERLAY = _signs(f"pattern, {_LAID_FOR}", _LAID_AGAINST, "aligned")
PLAIN = _signs(
    f"cosine, high cosine, learnt cosine, bare cosine, title fit, trusted title fit, {_WORDS_FOR}, lead, short lead",
    f"{_WORDS_AGAINST}, foreign, swapped, unsupported",
    "one, packshot, learnt, siblings, unseen label, printed, legible",
)
OVERLAID = PLAIN | _signs(_LAID_FOR, _LAID_AGAINST, "aligned")
_SIBLINGS = 0.1  # To offer a missing product's sibling does less harm than to deny a product that is there.


@dataclass(frozen=True, eq=False)
class Sample:
    """One stage of one search. `right` (candidates,) marks the product, and `weight` is how much it counts.

    A `sibling` is a photo of an unstocked product whose kind is stocked.
    """

    evidence: Evidence
    trust: Trust
    right: np.ndarray
    sibling: bool = False
    weight: float = 1.0


def samples(
    snapshot: Snapshot, look: Look, right: Set[int], without: Set[int] = frozenset(), sibling: bool = False
) -> Iterator[Sample]:
    """Every stage that a search may reach, for the keys of the `right` products, in a catalog `without` some."""
    stages = [Assessment.of(snapshot, each, without) for each in (look, looks.at_label(snapshot.model, look)) if each]
    for seen in (*stages, stages[-1].with_geometry(snapshot)):
        marked = np.array([candidate.product in right for candidate in seen.candidates])
        yield Sample(seen.evidence, snapshot.model.calibration.trust, marked, sibling)


def fit(gathered: Sequence[Sample], prior: Weights | None = None, pull: float = 0.1) -> Weights:
    """Weights that stay near a `prior`, or near zero, by a `pull` in units of one sample."""
    given = [inputs.of_candidates(sample.evidence, sample.trust) for sample in gathered]
    weights = _fit_ranking(gathered, given, prior or {}, pull)
    for stage, signs in (("plain", PLAIN), ("overlaid", OVERLAID)):
        rows = [
            _outcome(s, each, weights) for s, each in zip(gathered, given, strict=True) if verdict.stage(each) == stage
        ]
        best, exact, present, counts, siblings = zip(*rows, strict=True)
        unled = {name: sign for name, sign in signs.items() if "lead" not in name}
        lighter = counts * np.where(siblings, _SIBLINGS, 1)
        for name, problem in (
            (f"exact {stage}", (signs, exact, counts)),
            (f"present {stage}", (unled, present, lighter)),
        ):
            weights[name] = _fit_chance(best, *problem, (prior or {}).get(name, {}), pull)
    return weights


def _outcome(sample: Sample, given: inputs.Inputs, weights: Weights) -> tuple[inputs.Inputs, bool, bool, float, bool]:
    odds, evidence = verdict.ranking_odds(given, weights), sample.evidence
    alike = (evidence.twins | evidence.variants)[odds.argmax()]
    best = inputs.of_the_best(given, odds, alike)
    return best, bool(sample.right[alike].any()), bool(sample.right.any()), sample.weight, sample.sibling


def _fit_ranking(
    gathered: Sequence[Sample], given: Sequence[inputs.Inputs], prior: Weights, pull: float
) -> dict[str, Mapping[str, float]]:
    signs, ranked = RANKING | OVERLAY, [pair for pair in zip(gathered, given, strict=True) if pair[0].right.any()]
    width = max((len(sample.right) for sample, _ in ranked), default=1)
    values, (truth, listed) = np.zeros((len(ranked), width, len(signs))), np.zeros((2, len(ranked), width))
    for row, (sample, each) in enumerate(ranked):
        count = len(sample.right)
        values[row, :count] = np.column_stack([each.get(name, np.zeros(count)) for name in signs])
        truth[row, :count], listed[row, :count] = sample.right, 1
    counts, overlay = np.array([sample.weight for sample, _ in ranked]), np.isin(list(signs), list(OVERLAY))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        laid = values @ (weights * overlay)
        chances = special.softmax(values @ (weights * ~overlay) + laid.clip(0) - 1e3 * (1 - listed), axis=1)
        right = (chances * truth).sum(1, keepdims=True)
        # A few photos show only a pack's back. No weights get those right, so they must not flatten the others.
        slope = counts[:, None] * chances * (right - truth) / (right + 0.002)
        slopes = np.einsum("qc,qcw->w", slope, values), np.einsum("qc,qcw->w", slope * (laid > 0), values)
        return -counts @ np.log(right[:, 0] + 0.002), np.where(overlay, slopes[1], slopes[0])

    fitted = _minimised(loss, signs, {**prior.get("ranking", {}), **prior.get("overlay", {})}, pull)
    return {
        group: {n: w for n, w in fitted.items() if n in names}
        for group, names in (("ranking", RANKING), ("overlay", OVERLAY))
    }


def _fit_chance(
    best: Sequence[inputs.Inputs],
    signs: Signs,
    truth: Sequence[bool],
    counts: Sequence[float] | np.ndarray,
    prior: Mapping[str, float],
    pull: float,
) -> dict[str, float]:
    agreeing = np.array([[each[name] for name in signs] for each in best]) * np.where(truth, 1, -1)[:, None]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = agreeing @ weights
        return float(counts @ np.logaddexp(0, -odds)), -(counts * special.expit(-odds)) @ agreeing

    return _minimised(loss, signs, prior, pull)


def _minimised(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], signs: Signs, prior: Mapping[str, float], pull: float
) -> dict[str, float]:
    centre = np.array([prior.get(name, 0.0) for name in signs])

    def pulled(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(weights)
        return value + pull * (weights - centre) @ (weights - centre), slope + 2 * pull * (weights - centre)

    start = centre if prior else np.array([sign != AGAINST for sign in signs.values()], float)
    fitted = optimize.minimize(pulled, start, jac=True, bounds=list(signs.values())).x
    return {name: round(float(weight), 2) for name, weight in zip(signs, fitted, strict=True) if abs(weight) >= 0.01}
