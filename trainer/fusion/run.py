"""A whole training run: pick settings, validate, and fit on everything."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from packlens.encoder.word_vectors import WordVectors
from packlens.errors import InvalidError
from packlens.records import Progress
from packlens.trainer.examples import Example
from packlens.trainer.folds import validation_folds
from packlens.trainer.fusion.closed_form import Fitted, Start, begin
from packlens.trainer.fusion.loop import fit
from packlens.trainer.fusion.selection import Selection, Settings, Validation
from packlens.trainer.recipe import Recipe

if TYPE_CHECKING:
    from packlens.trainer.experiment.checkpoint import Checkpoint
    from packlens.trainer.experiment.finetune import Tuning


@dataclass(frozen=True, eq=False)
class Run:
    recipe: Recipe
    fitted: Fitted
    losses: list[float]
    settings: Settings | None
    validation: Validation

    def record(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.to_json(),
            "settings": dataclasses.asdict(self.settings) if self.settings else {},
            "validation": dataclasses.asdict(self.validation),
            "losses": [round(loss, 4) for loss in self.losses],
        }


def train(
    examples: Sequence[Example],
    vectors: WordVectors,
    recipe: Recipe,
    progress: Progress,
    tuning: "Tuning | None" = None,
    checkpoint: "Checkpoint | None" = None,
) -> Run:
    """A run that fine-tunes picks its settings on the frozen features, and has no validation figures."""
    settings, validation = None, Validation({}, {})
    if recipe.closed_form:
        folds = validation_folds(examples)
        selection = Selection(folds, vectors, recipe)
        settings = selection.settings
        if not tuning:
            validation = selection.validate(lambda done: progress("Validating", done, len(folds) * recipe.steps))
    fitted, losses = fit_all(Start(examples), vectors, recipe, settings, progress, tuning, checkpoint)
    return Run(recipe, fitted, losses, settings, validation)


def fit_all(
    start: Start,
    vectors: WordVectors,
    recipe: Recipe,
    settings: Settings | None,
    progress: Progress,
    tuning: "Tuning | None" = None,
    checkpoint: "Checkpoint | None" = None,
) -> tuple[Fitted, list[float]]:
    """The trained network, and the loss at every step."""
    if not start.classes and (tuning or not recipe.closed_form):
        raise InvalidError("This recipe needs labels to learn: two products or categories, one with several photos.")
    fitted, inputs = begin(
        start, vectors, recipe, settings.shrinkage if settings else {}, tuning.width if tuning else 0
    )
    if settings:
        settings.apply(fitted.network)

    def on_step(done: int) -> None:
        progress("Training", done, recipe.steps)

    return fitted, fit(fitted.network, inputs, start.classes, recipe, on_step, tuning, checkpoint)
