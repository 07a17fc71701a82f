"""A whole training run: validate, fit on everything, export."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from packlens.records import Progress
from packlens.trainer.examples import Example
from packlens.trainer.export import export
from packlens.trainer.fitting import Fitted, Start, fit_network
from packlens.trainer.recipe import Recipe
from packlens.trainer.selection import Settings, Validation, choose_settings
from packlens.trainer.split import validation_folds
from packlens.trainer.vectors import make_word_vectors

_ONE_FOLD_FROM = 6000  # Looks. From here a single fold has queries enough.


@dataclass(frozen=True, eq=False)
class Run:
    fitted: Fitted
    settings: Settings
    validation: Validation

    def files(self) -> dict[str, bytes]:
        """None at all, which is the untrained model, where training made validation worse."""
        return {} if self.validation.worse else export(self.fitted)

    def record(self) -> dict[str, Any]:
        return {
            "settings": dataclasses.asdict(self.settings),
            "validation": dataclasses.asdict(self.validation),
            "losses": [round(loss, 4) for loss in self.fitted.losses],
        }


def train(examples: Sequence[Example], recipe: Recipe, progress: Progress) -> Run:
    folds = validation_folds(examples)
    if sum(len(example.features.looks) for example in examples) >= _ONE_FOLD_FROM:
        folds = folds[:1]
    steps, total = itertools.count(1), recipe.steps * (len(folds) + 1)

    def on_step() -> None:
        progress("Training", next(steps), total)

    vectors = make_word_vectors(examples, recipe)
    settings, validation = choose_settings(folds, vectors, recipe, on_step)
    fitted = fit_network(Start(examples), vectors, settings.shrinkage, recipe, on_step)
    settings.apply(fitted.network)
    return Run(fitted, settings, validation)
