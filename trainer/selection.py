"""Picks a run's settings on validation folds, and finds out whether training helps at all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.network import FusionNetwork
from packlens.encoder.word_vectors import WordVectors
from packlens.search.metrics import average_precision
from packlens.trainer.examples import LEVELS, Example, Inputs
from packlens.trainer.fitting import Fitted, Start, fit_network
from packlens.trainer.recipe import Recipe
from packlens.trainer.split import Fold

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
        network.shares = {part: self.shares[part] for part in ("backbone", *network.levels)}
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
        self.labels = {level: np.array([getattr(e, level) for e in self.catalog]) for level in LEVELS}
        self.judged: dict[str, list[int]] = {}
        for level in self.start.discriminants:
            # A view says nothing of how a category's next product will fare.
            known, pool = set(self.labels[level]) - {""}, self.queries if level == "product" else photos
            self.judged[level] = [row for row, query in enumerate(pool) if getattr(query, level) in known]

    def precisions(self, level: str, catalog: np.ndarray, queries: np.ndarray) -> list[float]:
        rows = self.judged.get(level, [])
        return [
            average_precision(scores, self.labels[level] == getattr(self.queries[row], level))
            for row, scores in zip(rows, queries[rows] @ catalog.T, strict=True)
        ]

    def linear(self, level: str, describe: Callable[[np.ndarray], np.ndarray]) -> list[float]:
        def mean_looks(examples: Sequence[Example]) -> np.ndarray:
            return unit(describe(np.stack([unit(example.features.looks).mean(0) for example in examples])))

        return self.precisions(level, mean_looks(self.catalog), mean_looks(self.queries))

    def shrunk(self, level: str, shrinkage: float) -> list[float]:
        if level not in self.judged:
            return []
        discriminant = self.start.discriminants[level]
        projection = discriminant.projection(shrinkage, min(discriminant.means.shape))
        return self.linear(level, lambda features: (features - self.start.mean) @ projection)

    def train(self, fitted: Fitted) -> None:
        self.fitted = fitted
        self.inputs = [Inputs(side, fitted.vectors, fitted.rule) for side in (self.catalog, self.queries)]

    def trained(self, level: str, settings: Settings) -> list[float]:
        if level not in self.judged:
            return []
        settings.apply(self.fitted.network)
        return self.precisions(level, *map(self.fitted.descriptors, self.inputs))


def choose_settings(
    folds: Sequence[Fold], vectors: WordVectors, recipe: Recipe, on_step: Callable[[], None]
) -> tuple[Settings, Validation]:
    trials = [_Trial(fold) for fold in folds]

    def pooled(measure: Callable[..., list[float]], *arguments: object) -> np.ndarray:
        return np.array([value for trial in trials for value in measure(trial, *arguments)])

    shrinkage = {level: _best({s: pooled(_Trial.shrunk, level, s) for s in _SHRINKAGES}) for level in LEVELS}
    for trial in trials:
        trial.train(fit_network(trial.start, vectors, shrinkage, recipe, on_step))
    shares = _shares(trials, pooled(_Trial.shrunk, "category", shrinkage["category"]))
    gates = dict.fromkeys(LEVELS, 0.0)
    for level in LEVELS:
        worded = sum(bool(t.queries[row].features.words) for t in trials for row in t.judged.get(level, []))
        if worded >= _MIN_WORDED_QUERIES:
            options = {
                g: pooled(_Trial.trained, level, Settings(shrinkage, gates | {level: g}, shares)) for g in _GATES
            }
            best = _best(options)
            gates[level] = best if options[best].mean() >= options[0.0].mean() else 0.0
    settings = Settings(shrinkage, gates, shares)
    levels = [level for level in LEVELS if any(trial.judged.get(level) for trial in trials)]
    return settings, Validation(
        trained={level: _percent(pooled(_Trial.trained, level, settings)) for level in levels},
        untrained={level: _percent(pooled(_Trial.linear, level, unit)) for level in levels},
    )


def _shares(trials: Sequence[_Trial], category_precisions: np.ndarray) -> dict[str, float]:
    """A category that photos do not show, such as "Sale", must not drag a product away from its own photo."""
    trust = float(np.interp(category_precisions.mean(), (0.6, 0.88), (0.1, 1))) if len(category_precisions) else 0.1
    if any("product" in trial.judged for trial in trials):
        return {"backbone": _BACKBONE_SHARE, "product": _PRODUCT_SHARE, "category": _CATEGORY_SHARE * trust}
    return {"backbone": 1 - 0.75 * trust, "product": _PRODUCT_SHARE, "category": 0.75 * trust}


def _best(options: Mapping[float, np.ndarray]) -> float:
    default = next(iter(options))
    if len(options[default]) < 2:
        return default
    best = max(options, key=lambda option: options[option].mean())
    gains = options[best] - options[default]
    return best if gains.mean() > gains.std() / np.sqrt(len(gains)) else default


def _percent(precisions: np.ndarray) -> float:
    return round(100 * float(precisions.mean()), 2)
