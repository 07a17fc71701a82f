"""Fits a calibration to the evidence that searches gathered for labelled photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from packlens.encoder.calibration import Calibration
from packlens.search import verdict

Signs = Mapping[str, tuple[int | None, int | None]]

# These catalogs are small. In a large one, many a product far from the photo has one of its words by chance.
_LEAST = {"cosine": 8, "aligned": None}
RANKING = {
    "descriptor": ["cosine", "nearness"],
    "words": ["found", "expected"],
    "overlay": ["aligned", "inliers", "pattern", "colour"],
}
# Evidence by the sign that its weight may have, so that no fit can make a worse photo the better match.
FOR, AGAINST, EITHER = (0, None), (None, 0), (None, None)
GLANCE = (
    dict.fromkeys(["one", "packshot", "learnt"], EITHER)
    | dict.fromkeys(["packshot likeness", "scene likeness", "bare likeness", "learnt cosine"], FOR)
    | dict.fromkeys(["found", "expected", "lead", "short lead"], FOR)
    | dict.fromkeys(["foreign", "swapped"], AGAINST)
)
OVERLAID = (
    GLANCE
    | {"aligned": EITHER}
    | dict.fromkeys(["inliers", "packshot pattern", "sharp"], FOR)
    | dict.fromkeys(["clash", "contradicted"], AGAINST)
)


@dataclass(frozen=True)
class Sample:
    """`right` are the places of the right candidates. `sibling` marks an unstocked product of a stocked kind."""

    inputs: verdict.Terms
    right: Sequence[int]
    sibling: bool


def fit(backbone: str, ranked: Sequence[Sample], judged: Sequence[Sample]) -> Calibration:
    """The ranking on some samples, and the chances on others, which may be the same."""
    weights = _fit_ranking([sample for sample in ranked if sample.right])
    right = [int(verdict.ranking_odds(sample.inputs, weights).argmax()) in sample.right for sample in judged]
    for stage, signs, unseen in (("glance", GLANCE, "aligned"), ("overlaid", OVERLAID, "")):
        best = [verdict.of_the_best({k: v for k, v in s.inputs.items() if k != unseen}, weights) for s in judged]
        weights[f"exact {stage}"] = _fit_chance(best, signs, right, np.ones(len(judged)))
        unled = {name: sign for name, sign in signs.items() if "lead" not in name}
        # To offer a missing product's sibling does less harm than to deny a product that is there.
        counts = np.array([0.25 if sample.sibling else 1 for sample in judged])
        weights[f"present {stage}"] = _fit_chance(best, unled, [bool(sample.right) for sample in judged], counts)
    return Calibration(backbone, weights)


def _fit_ranking(ranked: Sequence[Sample]) -> dict[str, dict[str, float]]:
    names = [name for group in RANKING.values() for name in group]
    width = max(len(sample.inputs["cosine"]) for sample in ranked)
    values, truth = np.zeros((len(ranked), width, len(names))), np.zeros((len(ranked), width))
    values[..., 0] = -99
    for row, right, sample in zip(values, truth, ranked, strict=True):
        row[: len(sample.inputs["cosine"])] = np.column_stack([sample.inputs[name] for name in names])
        right[sample.right] = 1
    overlay = np.isin(names, RANKING["overlay"])

    def loss(weights: np.ndarray) -> float:
        odds = values @ (weights * ~overlay) + (values @ (weights * overlay)).clip(0)
        # A few photos show only a pack's back. No weights get those right, so they must not flatten the others.
        return -np.log((special.softmax(odds, axis=1) * truth).sum(1) + 0.002).sum() + 0.003 * weights @ weights

    bounds = [(_LEAST.get(name, 0), None) for name in names]
    fitted = dict(
        zip(names, optimize.minimize(loss, [10, *[1] * len(names[1:])], bounds=bounds).x.round(2), strict=True)
    )
    return {group: {name: float(fitted[name]) for name in members} for group, members in RANKING.items()}


def _fit_chance(
    best: Sequence[verdict.Terms], signs: Signs, truth: Sequence[bool], counts: np.ndarray
) -> dict[str, float]:
    values = np.array([[found[name] for name in signs] for found in best])
    spread = np.where(values.std(0) > 0, values.std(0), 1)
    agreeing = values / spread * np.where(truth, 1, -1)[:, None]
    penalised = values.std(0) > 0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, shrunk = agreeing @ weights, weights * penalised
        return counts @ np.logaddexp(0, -odds) + shrunk @ shrunk, 2 * shrunk - counts * special.expit(-odds) @ agreeing

    fitted = optimize.minimize(loss, np.zeros(len(signs)), jac=True, bounds=list(signs.values()), tol=1e-12).x / spread
    return {name: round(float(weight), 2) for name, weight in zip(signs, fitted, strict=True) if abs(weight) >= 0.01}
