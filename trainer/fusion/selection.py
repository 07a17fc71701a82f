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
_SHRINKAGES = (0.3, 0.1, 1.0, 3.0, 10.0)
_GATES = (0.15, 0.0, 0.3, 0.6, 1.0, 1.6)
_MIN_WORDED_QUERIES = 30  # With fewer the gate cannot be judged, and stays shut.
_WORDS = (0.0, 0.1, 0.3, 0.6, 1.2)  # Tried beside the print's share that the titles suggest.
_CATEGORY_CUTS, _CATEGORY_COST = (1, 0.4, 0.15, 0.05), 0.02  # The most that it may take of the mAP by product.
_NOISE = 0.5  # Points of mAP.
_MAX_QUERIES = 1000  # Of each kind, per fold.
# The parts' shares of a cosine. The category's is its most, for categories that photos really show.
_BACKBONE_SHARE, _PRODUCT_SHARE, _CATEGORY_SHARE = 0.2, 0.4, 0.4


@dataclass(frozen=True)
class Settings:
    shrinkage: Mapping[str, float]
    gates: Mapping[str, float]
    shares: Mapping[str, float]
    words: float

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
        """A gain by category does not make up for a loss by product."""
        level = next((level for level in LEVELS if level in self.trained), None)
        return level is not None and self.trained[level] < self.untrained[level] - _NOISE


class _Trial:
    """One fold: its queries, and the average precision that some descriptors give each."""

    def __init__(self, fold: Fold, blend: Blend) -> None:
        photos, views = (part[:: 1 + len(part) // _MAX_QUERIES] for part in (fold.queries, fold.views))
        self.catalog, self.queries = fold.catalog, [*photos, *views]
        self.start = Start(self.catalog)
        self.labels = {level: [getattr(e, level) for e in self.catalog] for level in LEVELS}
        self.visual = [
            unit(np.stack([Blend().visual(e.features) for e in side])) for side in (self.catalog, self.queries)
        ]
        self.blend = blend
        self.judged: dict[str, list[int]] = {}
        for level in ("product", *self.start.discriminants):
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
        if discriminant := self.start.discriminants.get(level):
            projection = discriminant.projection(shrinkage, min(discriminant.means.shape))
        elif self.start.variation:
            projection = self.start.variation.whitening(shrinkage)
        else:
            return self.untrained(level)
        return self.precisions(level, *((side - self.start.mean) @ projection for side in self.visual))

    def begin(self, vectors: WordVectors, recipe: Recipe, shrinkage: Mapping[str, float]) -> None:
        self.fitted, self.rows = begin(self.start, vectors, recipe, shrinkage, self.blend)
        self.inputs = [self.fitted.inputs(self.catalog, queries=False), self.fitted.inputs(self.queries, queries=True)]

    def gated(self, level: str, gate: float) -> list[float]:
        network = self.fitted.network
        network.level(level).gate.fill_(gate)

        def fused(*batch: Tensor) -> Tensor:
            return functional.normalize(network.level(level)(*network.branch_inputs(*batch)[:2]))

        return self.precisions(level, *(per_photo(side, fused) for side in self.inputs))

    def described(self, words: float) -> tuple[np.ndarray, np.ndarray]:
        fitted = dataclasses.replace(self.fitted, blend=dataclasses.replace(self.blend, words=words))
        return fitted.descriptors(self.catalog, queries=False), fitted.descriptors(self.queries, queries=True)

    def trained(self, level: str, words: float) -> list[float]:
        return self.precisions(level, *self.described(words))

    def cosines(self, words: float) -> np.ndarray:
        """(queries, 2): the descriptor's mean cosine to other products, and its best to its own."""
        rows, (catalog, queries) = self.judged["product"], self.described(words)
        own = np.array([self.queries[row].product for row in rows])[:, None] == np.array(self.labels["product"])
        cosines = queries[rows] @ catalog.T
        return np.column_stack([(cosines * ~own).sum(1) / (~own).sum(1).clip(1), np.where(own, cosines, -1).max(1)])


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
        self.settings = self._harmless(Settings(shrinkage, gates, self._shares(shrinkage["category"]), blend.words))
        if self._worded("product"):
            options = {w: self._by_product(dataclasses.replace(self.settings, words=w)) for w in (blend.words, *_WORDS)}
            self.settings = dataclasses.replace(self.settings, words=_best(options))

    def scale(self) -> tuple[float, ...] | None:
        """`unrelated` and `same` as in `Trust`; None where no photo or view could be held out."""
        rows = [trial.cosines(self.settings.words) for trial in self._trials if "product" in trial.judged]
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

    def _harmless(self, settings: Settings) -> Settings:
        """With the category's share cut until it no longer draws photos away from their products."""
        options = [
            dataclasses.replace(settings, shares={**settings.shares, "category": cut * settings.shares["category"]})
            for cut in _CATEGORY_CUTS
        ]
        if not any("product" in trial.judged and "category" in trial.start.classes for trial in self._trials):
            return settings
        least = self._by_product(options[-1]).mean() - _CATEGORY_COST
        return next(option for option in options if option is options[-1] or self._by_product(option).mean() >= least)

    def _worded(self, level: str) -> bool:
        queries = (trial.queries[row] for trial in self._trials for row in trial.judged.get(level, []))
        return sum(bool(query.features.words) for query in queries) >= _MIN_WORDED_QUERIES

    def _gate(self, level: str) -> float:
        if not self._worded(level) or any(level not in trial.start.classes for trial in self._trials):
            return 0.0
        options = {gate: self._pooled(_Trial.gated, level, gate) for gate in _GATES}
        best = _best(options)
        return best if options[best].mean() >= options[0.0].mean() else 0.0

    def _shares(self, shrinkage: float) -> dict[str, float]:
        """A category that photos do not show, such as "Sale", must not drag a product away from its own photo."""
        precisions = self._pooled(_Trial.shrunk, "category", shrinkage)
        trust = round(float(np.interp(precisions.mean(), (0.6, 0.88), (0.1, 1))), 2) if len(precisions) else 0.1
        if any("product" in trial.start.classes for trial in self._trials):
            return {"backbone": _BACKBONE_SHARE, "product": _PRODUCT_SHARE, "category": _CATEGORY_SHARE * trust}
        return {"backbone": 1 - 0.75 * trust, "product": _PRODUCT_SHARE, "category": 0.75 * trust}


def _after(before: int, on_step: Callable[[int], None]) -> Callable[[int], None]:
    return lambda done: on_step(before + done)


def _best(options: Mapping[float, np.ndarray]) -> float:
    default = next(iter(options))
    if len(options[default]) < 2:
        return default
    best = max(options, key=lambda option: options[option].mean())
    gains = options[best] - options[default]
    return best if gains.mean() > gains.std() / np.sqrt(len(gains)) else default


def _percent(precisions: np.ndarray) -> float:
    return round(100 * float(precisions.mean()), 2)
