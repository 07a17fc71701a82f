"""Picks a run's settings on validation folds, and finds out whether training helps at all."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from packlens.encoder.arrays import unit
from packlens.encoder.blend import Blend
from packlens.encoder.network import FusionNetwork
from packlens.encoder.words.word_vectors import WordVectors
from packlens.records import LEVELS
from packlens.search.evaluation.ranking import SearchSet
from packlens.trainer.folds import Fold
from packlens.trainer.fusion.closed_form import Start, begin, per_photo
from packlens.trainer.fusion.loop import fit
from packlens.trainer.recipe import Recipe

# In each list of options the first is the default: another must beat it by a standard error.
_SHRINKAGES = (0.4, 0.12, 1.2, 4.0)
_GATES = (0.15, 0.0, 0.3, 0.6, 1.0, 1.6)
_MIN_QUERIES = 30  # With fewer, no option can be judged. The default stays, and the gate stays shut.
_WORDS = (0.0, 0.1, 0.3, 0.6, 1.2)  # Tried beside the print's share that the titles suggest.
# The category's share of a cosine is the first of these that costs the products at most so much of their mAP.
_CATEGORY_SHARES, _CATEGORY_COST = (0.45, 0.15, 0.05, 0.02), 0.01
_NOISE = 0.5  # Points of mAP.
_MAX_QUERIES = 1000  # Of each kind, per fold.
_VIEW_EASE = 0.8  # A shopper's photo reaches this share of the cosine that a synthetic view has to its packshot.


@dataclass(frozen=True)
class Settings:
    shrinkage: Mapping[str, float]
    gates: Mapping[str, float]
    category: float
    words: float

    def apply(self, network: FusionNetwork) -> None:
        network.shares = {"product": 1 - self.category, "category": self.category}
        for level in network.levels:
            network.level(level).gate.fill_(self.gates[level])


@dataclass(frozen=True)
class Validation:
    """Retrieval mAP in percent, at each level that had validation queries."""

    trained: Mapping[str, float]
    untrained: Mapping[str, float]

    @property
    def worse(self) -> bool:
        """A gain by category does not make up for a loss by product."""
        level = next((level for level in LEVELS if level in self.trained), None)
        return level is not None and self.trained[level] < self.untrained[level] - _NOISE


class _Trial:
    """One fold: its queries, and the average precision that some descriptors give each."""

    def __init__(self, fold: Fold, blend: Blend) -> None:
        photos, views = (part[:: 1 + len(part) // _MAX_QUERIES] for part in (fold.queries, fold.views))
        self.catalog, self.queries = fold.catalog, [*photos, *views]
        self.photos = len(photos)
        self.start = Start(self.catalog)
        self.labels = {level: [getattr(e, level) for e in self.catalog] for level in LEVELS}
        sides = self.catalog, self.queries
        self.visual = [unit(np.stack([Blend().visual(e.features) for e in side])) for side in sides]
        self.blend = blend
        self.judged: dict[str, list[int]] = {}
        for level in self.start.classes:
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
        projection = self.start.projection(level, shrinkage, min(self.start.discriminants[level].means.shape))
        precisions = self.precisions(level, *((side - self.start.mean) @ projection for side in self.visual))
        # Views vary in fewer ways than photos do, and would always ask for too little shrinkage.
        return [value for row, value in zip(self.judged[level], precisions, strict=True) if row < self.photos]

    def begin(self, vectors: WordVectors, recipe: Recipe, shrinkage: Mapping[str, float]) -> None:
        self.fitted, self.rows = begin(self.start, vectors, recipe, shrinkage, self.blend)
        self.inputs = [self.fitted.inputs(self.catalog, queries=False), self.fitted.inputs(self.queries, queries=True)]

    def fused(self, level: str) -> list[np.ndarray]:
        """One level's f_c, of the catalog and of the queries."""
        network = self.fitted.network

        def of_batch(*batch: Tensor) -> Tensor:
            return functional.normalize(network.level(level)(*network.branch_inputs(*batch)[:2]))

        return [per_photo(side, of_batch) for side in self.inputs]

    def gated(self, level: str, gate: float) -> list[float]:
        self.fitted.network.level(level).gate.fill_(gate)
        return self.precisions(level, *self.fused(level))

    def described(self, words: float) -> tuple[np.ndarray, np.ndarray]:
        fitted = dataclasses.replace(self.fitted, blend=dataclasses.replace(self.blend, words=words))
        return fitted.descriptors(self.catalog, queries=False), fitted.descriptors(self.queries, queries=True)

    def trained(self, level: str, words: float) -> list[float]:
        return self.precisions(level, *self.described(words))

    def cosines(self) -> np.ndarray:
        """(queries, 2): the product level's mean cosine to other products, and its best to its own."""
        rows, (catalog, queries) = self.judged["product"], self.fused("product")
        own = np.array([self.queries[row].product for row in rows])[:, None] == np.array(self.labels["product"])
        cosines = queries[rows] @ catalog.T
        to_others = (cosines * ~own).sum(1) / (~own).sum(1).clip(1)
        ease = np.where(np.array(rows) < self.photos, 1, _VIEW_EASE)
        return np.column_stack([to_others, np.where(own, cosines, -1).max(1) * ease])


class Selection:
    """The settings that suit the closed-form start on some folds."""

    def __init__(self, folds: Sequence[Fold], vectors: WordVectors, recipe: Recipe, blend: Blend) -> None:
        self._trials, self._recipe = [_Trial(fold, blend) for fold in folds], recipe
        shrinkage = {
            level: _best({option: self._pooled(_Trial.shrunk, level, option) for option in _SHRINKAGES})
            for level in LEVELS
        }
        for trial in self._trials:
            trial.begin(vectors, recipe, shrinkage)
        gates = {level: self._gate(level) for level in LEVELS}
        self.settings = self._with_category(Settings(shrinkage, gates, 0, blend.words))
        if self._worded("product"):
            options = {w: self._by_product(dataclasses.replace(self.settings, words=w)) for w in (blend.words, *_WORDS)}
            self.settings = dataclasses.replace(self.settings, words=_best(options))

    def scale(self) -> tuple[float, ...] | None:
        """`unrelated` and `same` as in `Trust`; None where no photo or view could be held out."""
        rows = [trial.cosines() for trial in self._trials if "product" in trial.judged]
        return tuple(np.median(np.vstack(rows), 0).round(3).tolist()) if rows else None

    def validate(self, on_step: Callable[[int], None]) -> Validation:
        """Train on each fold as the run will on everything. `on_step` is told the steps done in all folds."""
        for number, trial in enumerate(self._trials):
            self.settings.apply(trial.fitted.network)
            before = number * self._recipe.steps
            fit(trial.fitted.network, trial.rows, trial.start.classes, self._recipe, _after(before, on_step))
        levels = [level for level in LEVELS if any(level in trial.judged for trial in self._trials)]
        return Validation(
            trained={level: _percent(self._pooled(_Trial.trained, level, self.settings.words)) for level in levels},
            untrained={level: _percent(self._pooled(_Trial.untrained, level)) for level in levels},
        )

    def _pooled(self, measure: Callable[..., list[float]], level: str, *arguments: object) -> np.ndarray:
        judges = [trial for trial in self._trials if level in trial.judged]
        return np.array([value for trial in judges for value in measure(trial, level, *arguments)])

    def _by_product(self, settings: Settings) -> np.ndarray:
        for trial in self._trials:
            settings.apply(trial.fitted.network)
        return self._pooled(_Trial.trained, "product", settings.words)

    def _with_category(self, settings: Settings) -> Settings:
        """A category that photos do not show, such as "Sale", must not drag a product away from its own photo."""
        precisions = self._pooled(_Trial.shrunk, "category", settings.shrinkage["category"])
        shown = float(np.interp(precisions.mean(), (0.6, 0.88), (0.1, 1))) if len(precisions) else 0.1
        options = [dataclasses.replace(settings, category=round(shown * share, 3)) for share in _CATEGORY_SHARES]
        if not any("product" in trial.judged and "category" in trial.start.classes for trial in self._trials):
            return options[0]
        least = self._by_product(options[-1]).mean() - _CATEGORY_COST
        return next(option for option in options if option is options[-1] or self._by_product(option).mean() >= least)

    def _worded(self, level: str) -> bool:
        queries = (trial.queries[row] for trial in self._trials for row in trial.judged.get(level, []))
        return sum(bool(query.features.words) for query in queries) >= _MIN_QUERIES

    def _gate(self, level: str) -> float:
        if not self._worded(level) or any(level not in trial.start.classes for trial in self._trials):
            return 0.0
        options = {gate: self._pooled(_Trial.gated, level, gate) for gate in _GATES}
        best = _best(options)
        return best if options[best].mean() >= options[0.0].mean() else 0.0


def _after(before: int, on_step: Callable[[int], None]) -> Callable[[int], None]:
    return lambda done: on_step(before + done)


def _best(options: Mapping[float, np.ndarray]) -> float:
    default = next(iter(options))
    if len(options[default]) < _MIN_QUERIES:
        return default
    best = max(options, key=lambda option: options[option].mean())
    gains = options[best] - options[default]
    return best if gains.mean() > gains.std() / np.sqrt(len(gains)) else default


def _percent(precisions: np.ndarray) -> float:
    return round(100 * float(precisions.mean()), 2)
