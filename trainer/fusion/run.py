"""A whole training run: pick settings, validate, and fit on everything."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from packlens.encoder.blend import Blend
from packlens.encoder.calibration import Trust
from packlens.encoder.words.word_vectors import WordVectors
from packlens.errors import InvalidError
from packlens.records import Progress
from packlens.trainer.examples import Example
from packlens.trainer.folds import validation_folds
from packlens.trainer.fusion.closed_form import Fitted, Start, begin
from packlens.trainer.fusion.loop import fit
from packlens.trainer.fusion.selection import Selection, Settings, Validation
from packlens.trainer.fusion.trust import Rivalry
from packlens.trainer.recipe import Recipe

if TYPE_CHECKING:
    from packlens.trainer.experiment.checkpoint import Checkpoint
    from packlens.trainer.experiment.finetune import Tuning


_TYPICAL_SAME = 0.55  # `Trust.same`, where nothing can be held out to measure it.


@dataclass(frozen=True, eq=False)
class Run:
    recipe: Recipe
    fitted: Fitted
    losses: list[float]
    settings: Settings | None
    validation: Validation
    trust: Trust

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
    rivalry = Rivalry(examples)
    settings, validation = None, Validation({}, {})
    start = Start(examples)
    trust = Trust(0.0, _TYPICAL_SAME)
    # A backbone that learns has other features afterwards, and leaves its text tower behind.
    blend = Blend(lexicon=rivalry.lexicon) if tuning else rivalry.blend()
    if recipe.closed_form:
        folds = validation_folds(examples)
        selection = Selection(folds, vectors, recipe, blend)
        settings = selection.settings
        if not tuning:
            validation = selection.validate(lambda done: progress("Validating", done, len(folds) * recipe.steps))
            if scale := selection.scale():
                trust = dataclasses.replace(trust, unrelated=scale[0], same=scale[1])
    fitted, losses = fit_all(start, vectors, recipe, settings, blend, progress, tuning, checkpoint)
    if recipe.closed_form:
        trust = dataclasses.replace(trust, width=fitted.network.level("product").visual.out_features)
    return Run(recipe, fitted, losses, settings, validation, trust)


def fit_all(
    start: Start,
    vectors: WordVectors,
    recipe: Recipe,
    settings: Settings | None,
    blend: Blend,
    progress: Progress,
    tuning: "Tuning | None" = None,
    checkpoint: "Checkpoint | None" = None,
) -> tuple[Fitted, list[float]]:
    """The trained network, and the loss at every step."""
    if not start.learnable and (tuning or not recipe.closed_form):
        raise InvalidError("This recipe needs labels to learn: two products or categories, one with several photos.")
    if not settings:  # The paper's network sees the whole photo alone.
        blend = Blend(label=0, views=0, lexicon=blend.lexicon)
    elif recipe.architecture.branches == "both":
        blend = dataclasses.replace(blend, words=settings.words)
    else:
        blend = dataclasses.replace(blend, words=0, title=0)
    shrinkage = settings.shrinkage if settings else {}
    fitted, inputs = begin(start, vectors, recipe, shrinkage, blend, tuning.width if tuning else 0)
    if settings:
        settings.apply(fitted.network)

    def on_step(done: int) -> None:
        progress("Training", done, recipe.steps)

    return fitted, fit(fitted.network, inputs, start.classes_for(recipe), recipe, on_step, tuning, checkpoint)
