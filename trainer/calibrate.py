"""Fits the verdict's weights to the evidence that searches gather for labelled photos."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from packlens.encoder.calibration import Weights
from packlens.search import verdict
from packlens.search.evidence import inputs
from packlens.search.photo import looks
from packlens.search.photo.looks import Look
from packlens.search.photo.sighting import sight
from packlens.search.snapshot import Snapshot

# Each input with the bounds of its weight, so that no fit can make a worse photo the better match.
Bounds = Mapping[str, tuple[int | None, int | None]]
_START: Bounds = {"start": (None, None)}


def _helping(*names: str) -> Bounds:
    return dict.fromkeys(names, (0, None))


def _harming(*names: str) -> Bounds:
    return dict.fromkeys(names, (None, 0))


INPUTS: Mapping[str, Bounds] = {
    "rank": {
        **_helping("cosine", "nearness", "overlay", "colour", "found", "named"),
        **_harming("rival", "missing", "stray", "replaced"),
    },
    "picture": {**_START, **_helping("likeness", "overlay", "named")},
    "words": {**_START, **_harming("missing", "stray", "swapped", "replaced")},
    "related": {**_START, **_helping("likeness", "points", "meaning", "named", "coarse"), **_harming("swapped")},
}
_NO_OBJECTION: Weights = {"words": {"start": 3}}  # Where a first fit is drawn to: without a sign, the words agree.
_HOPELESS = (
    0.002  # A few photos show only a pack's back. No weights get those right, so they must not flatten the rest.
)
# To the question whether a photo is related, unrelated goods count for more, and a sibling or a miss for less.
_UNRELATED, _UNCLEAR = 3, 0.3

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From weights to a value and its slope."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One look at one labelled photo, and the `weight` with which it counts.

    `right` (candidates,) marks the product. `alike` (candidates, candidates) marks each candidate with its variants
    and twins. `related` says that the catalog has the product or a sibling of it, and is None where that is unknown.
    A photo that does not show the `front` label teaches the check nothing.
    """

    given: inputs.Inputs
    right: np.ndarray
    alike: np.ndarray
    related: bool | None
    weight: float = 1.0
    front: bool = True


def samples(
    snapshot: Snapshot, glance: Look, right: Set[int], related: bool | None, without: Set[int] = frozenset()
) -> list[Sample]:
    """Of the glance and the look at the label, which together count once. `right` and `without` are product keys."""
    seen = [sight(snapshot, look, without=without) for look in (glance, looks.at_label(snapshot.model, glance)) if look]
    found = []
    for each in seen:
        families = np.array([evidence.stored.family for evidence in each.evidence])
        alike = [np.isin(families, families[[place, *evidence.twins]]) for place, evidence in enumerate(each.evidence)]
        marked = [evidence.stored.key in right for evidence in each.evidence]
        found.append(Sample(each.given, np.array(marked), np.array(alike), related, 1 / len(seen)))
    return found


def fit(gathered: Sequence[Sample], prior: Weights = _NO_OBJECTION, pull: float = 0.1) -> Weights:
    """Weights that stay near a `prior`, or near zero, by a `pull` in units of one sample."""
    weights = _minimised(_ranking_loss([each for each in gathered if each.right.any()]), ["rank"], prior, pull)
    winners, shares, exact = [], np.zeros(len(gathered)), np.zeros(len(gathered), bool)
    for row, sample in enumerate(gathered):
        chances = special.softmax(verdict.total(weights["rank"], sample.given))
        best = chances.argmax()
        winners.append({name: values[best] for name, values in sample.given.items()})
        shares[row], exact[row] = chances[sample.alike[best]].sum(), sample.right[sample.alike[best]].any()

    def fitted(parts: list[str], truth: np.ndarray, most: np.ndarray, counts: np.ndarray) -> Weights:
        values = [np.array([[winner[name] for name in INPUTS[part]] for winner in winners]) for part in parts]
        return _minimised(_chance_loss(values, truth, most, counts), parts, prior, pull)

    counts = np.array([sample.weight for sample in gathered])
    related, known = np.array([(bool(sample.related), sample.related is not None) for sample in gathered]).T
    clearness = known * np.select([exact, related], [1, _UNCLEAR], _UNRELATED)
    checking = fitted(["picture", "words"], exact, shares, counts * [sample.front for sample in gathered])
    return {**weights, **checking, **fitted(["related"], related, np.ones(len(counts)), counts * clearness)}


def _ranking_loss(ranked: Sequence[Sample]) -> Loss:
    width, counts = max((len(each.right) for each in ranked), default=1), np.array([each.weight for each in ranked])
    values, (truth, listed) = np.zeros((len(ranked), width, len(INPUTS["rank"]))), np.zeros((2, len(ranked), width))
    for row, sample in enumerate(ranked):
        count = len(sample.right)
        values[row, :count] = np.column_stack([sample.given[name] for name in INPUTS["rank"]])
        truth[row, :count], listed[row, :count] = sample.right, 1

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = special.softmax(np.where(listed, values @ weights, -np.inf), axis=1)
        right = (chances * truth).sum(1, keepdims=True)
        slope = counts[:, None] * chances * (right - truth) / (right + _HOPELESS)
        return -counts @ np.log(right[:, 0] + _HOPELESS), np.einsum("qc,qcw->w", slope, values)

    return loss


def _chance_loss(values: Sequence[np.ndarray], truth: np.ndarray, most: np.ndarray, counts: np.ndarray) -> Loss:
    """Of a chance that is `most` times some logistic regressions, each on its own values (samples, inputs)."""
    ends = np.cumsum([part.shape[1] for part in values])[:-1]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        factors = [special.expit(part @ own) for part, own in zip(values, np.split(weights, ends), strict=True)]
        chance = most * np.prod(factors, axis=0)
        of_truth = np.where(truth, chance, 1 - chance) + 1e-9
        slope = counts * np.where(truth, -1, 1) * chance / of_truth
        slopes = [slope * (1 - factor) @ part for factor, part in zip(factors, values, strict=True)]
        return float(-counts @ np.log(of_truth)), np.concatenate(slopes)

    return loss


def _minimised(loss: Loss, parts: Sequence[str], prior: Weights, pull: float) -> Weights:
    """The `loss` takes the weights of all the parts in one array."""
    names = [(part, name) for part in parts for name in INPUTS[part]]
    centre = np.array([prior.get(part, {}).get(name, 0.0) for part, name in names])

    def pulled(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(weights)
        return value + pull * (weights - centre) @ (weights - centre), slope + 2 * pull * (weights - centre)

    best = optimize.minimize(pulled, centre, jac=True, bounds=[INPUTS[part][name] for part, name in names]).x
    fitted = dict(zip(names, (best.round(2) + 0).tolist(), strict=True))
    return {part: {name: fitted[part, name] for name in INPUTS[part]} for part in parts}
