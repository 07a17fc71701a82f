"""Picks a run's settings on validation folds, and finds out whether training helps at all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from packlens.encoder.arrays import unit
from packlens.encoder.network import FusionNetwork
from packlens.encoder.word_vectors import WordVectors
from packlens.records import LEVELS
from packlens.search.evaluation.ranking import SearchSet
from packlens.trainer.examples import Example
from packlens.trainer.folds import Fold
from packlens.trainer.fusion.closed_form import Start, begin, per_photo
from packlens.trainer.fusion.loop import fit
from packlens.trainer.recipe import Recipe

# In each list of options the first is the default: another must beat it by a standard error.
_SHRINKAGES = (0.3, 0.1, 1.0, 3.0, 10.0)
_GATES = (0.15, 0.0, 0.3, 0.6, 1.0, 1.6)
_MIN_WORDED_QUERIES = 30  # With fewer the gate cannot be judged, and stays shut.
_MAX_QUERIES = 1000  # Of each kind, per fold.
# The parts' shares of a cosine. The category's is its most, for categories that photos really show.
_BACKBONE_SHARE, _PRODUCT_SHARE, _CATEGORY_SHARE = 0.2, 0.4, 0.4


@dataclass(frozen=True)
class Settings:
    shrinkage: Mapping[str, float]
    gates: Mapping[str, float]
    shares: Mapping[str, float]

    def apply(self, network: FusionNetwork) -> None:
        seen = () if network.architecture.branches == "textual" else ("backbone",)
        network.shares = {part: self.shares[part] for part in (*seen, *network.levels)}
        for level in network.levels:
            network.level(level).gate.fill_(self.gates[level])


@dataclass(frozen=True)
class Validation:
    """Retrieval mAP in percent, at each level that had validation queries."""

    trained: Mapping[str, float]
    untrained: Mapping[str, float]

    @property
    def worse(self) -> bool:
        return sum(self.trained.values()) < sum(self.untrained.values())


class _Trial:
    """One fold: its queries, and the average precision that some descriptors give each."""

    def __init__(self, fold: Fold) -> None:
        photos, views = (part[:: 1 + len(part) // _MAX_QUERIES] for part in (fold.queries, fold.views))
        self.catalog, self.queries = fold.catalog, [*photos, *views]
        self.start = Start(self.catalog)
        self.labels = {level: [getattr(e, level) for e in self.catalog] for level in LEVELS}
        self.visual = [_mean_visuals(side) for side in (self.catalog, self.queries)]
        self.judged: dict[str, list[int]] = {}
        for level in self.start.discriminants:
            # A view says nothing of how a category's next product will fare.
            known, pool = set(self.labels[level]) - {""}, self.queries if level == "product" else photos
            if rows := [row for row, query in enumerate(pool) if getattr(query, level) in known]:
                self.judged[level] = rows

    def precisions(self, level: str, catalog: np.ndarray, queries: np.ndarray) -> list[float]:
        rows = self.judged[level]
        truths = [{level: [getattr(self.queries[row], level)]} for row in rows]
        return [ranked[level].precision for ranked in SearchSet([catalog], self.labels).rank(queries[rows], truths)]

    def untrained(self, level: str) -> list[float]:
        return self.precisions(level, *self.visual)

    def shrunk(self, level: str, shrinkage: float) -> list[float]:
        discriminant = self.start.discriminants[level]
        projection = discriminant.projection(shrinkage, min(discriminant.means.shape))
        return self.precisions(level, *((side - self.start.mean) @ projection for side in self.visual))

    def begin(self, vectors: WordVectors, recipe: Recipe, shrinkage: Mapping[str, float]) -> None:
        self.fitted, inputs = begin(self.start, vectors, recipe, shrinkage)
        self.inputs = [inputs, self.fitted.inputs(self.queries)]

    def gated(self, level: str, gate: float) -> list[float]:
        network = self.fitted.network
        network.level(level).gate.fill_(gate)

        def fused(*batch: Tensor) -> Tensor:
            return functional.normalize(network.level(level)(*network.branch_inputs(*batch)[:2]))

        return self.precisions(level, *(per_photo(side, fused) for side in self.inputs))

    def trained(self, level: str) -> list[float]:
        return self.precisions(level, *map(self.fitted.descriptors, self.inputs))


class Selection:
    """The settings that suit the closed-form start on some folds."""

    def __init__(self, folds: Sequence[Fold], vectors: WordVectors, recipe: Recipe) -> None:
        self._trials, self._recipe = [_Trial(fold) for fold in folds], recipe
        shrinkage = {
            level: _best({option: self._pooled(_Trial.shrunk, level, option) for option in _SHRINKAGES})
            for level in LEVELS
        }
        for trial in self._trials:
            trial.begin(vectors, recipe, shrinkage)
        gates = {level: self._gate(level) for level in LEVELS}
        self.settings = Settings(shrinkage, gates, self._shares(shrinkage["category"]))

    def validate(self, on_step: Callable[[int], None]) -> Validation:
        """Train on each fold as the run will on everything. `on_step` is told the steps done in all folds."""
        for number, trial in enumerate(self._trials):
            self.settings.apply(trial.fitted.network)
            before = number * self._recipe.steps
            fit(trial.fitted.network, trial.inputs[0], trial.start.classes, self._recipe, _after(before, on_step))
        levels = [level for level in LEVELS if any(level in trial.judged for trial in self._trials)]
        return Validation(
            trained={level: _percent(self._pooled(_Trial.trained, level)) for level in levels},
            untrained={level: _percent(self._pooled(_Trial.untrained, level)) for level in levels},
        )

    def _pooled(self, measure: Callable[..., list[float]], level: str, *arguments: object) -> np.ndarray:
        judges = [trial for trial in self._trials if level in trial.judged]
        return np.array([value for trial in judges for value in measure(trial, level, *arguments)])

    def _gate(self, level: str) -> float:
        worded = sum(bool(t.queries[row].features.words) for t in self._trials for row in t.judged.get(level, []))
        if worded < _MIN_WORDED_QUERIES:
            return 0.0
        options = {gate: self._pooled(_Trial.gated, level, gate) for gate in _GATES}
        best = _best(options)
        return best if options[best].mean() >= options[0.0].mean() else 0.0

    def _shares(self, shrinkage: float) -> dict[str, float]:
        """A category that photos do not show, such as "Sale", must not drag a product away from its own photo."""
        precisions = self._pooled(_Trial.shrunk, "category", shrinkage)
        trust = round(float(np.interp(precisions.mean(), (0.6, 0.88), (0.1, 1))), 2) if len(precisions) else 0.1
        if any("product" in trial.judged for trial in self._trials):
            return {"backbone": _BACKBONE_SHARE, "product": _PRODUCT_SHARE, "category": _CATEGORY_SHARE * trust}
        return {"backbone": 1 - 0.75 * trust, "product": _PRODUCT_SHARE, "category": 0.75 * trust}


def _after(before: int, on_step: Callable[[int], None]) -> Callable[[int], None]:
    return lambda done: on_step(before + done)


def _mean_visuals(examples: Sequence[Example]) -> np.ndarray:
    return np.stack([unit(example.features.visuals).mean(0) for example in examples])


def _best(options: Mapping[float, np.ndarray]) -> float:
    default = next(iter(options))
    if len(options[default]) < 2:
        return default
    best = max(options, key=lambda option: options[option].mean())
    gains = options[best] - options[default]
    return best if gains.mean() > gains.std() / np.sqrt(len(gains)) else default


def _percent(precisions: np.ndarray) -> float:
    return round(100 * float(precisions.mean()), 2)
