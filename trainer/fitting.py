"""Builds a network for some examples, starts it and trains it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from packlens.encoder.arrays import unit
from packlens.encoder.network import FusionNetwork
from packlens.encoder.word_vectors import WordRule, WordVectors
from packlens.trainer.discriminant import Discriminant
from packlens.trainer.examples import LEVELS, Example, Inputs, class_numbers
from packlens.trainer.loop import fit
from packlens.trainer.recipe import Recipe

_TRAINING_GATE = 0.5


@dataclass(frozen=True, eq=False)
class Fitted:
    network: FusionNetwork
    vectors: WordVectors
    rule: WordRule
    losses: list[float]

    @torch.no_grad()
    def descriptors(self, inputs: Inputs) -> np.ndarray:
        """(photos, width), each the mean over the photo's looks."""
        rows = torch.arange(len(inputs))
        looks = torch.cat([self.network(*inputs.batch(chunk))[0] for chunk in rows.split(1024)])
        sums = torch.zeros(int(inputs.photo[-1]) + 1, looks.shape[1])
        return unit(sums.index_add(0, inputs.photo, looks).numpy())


class Start:
    """What the examples give in closed form: the features' mean, and a discriminant for each level to learn.

    A level can be learnt where it has two classes, and some class has two looks.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        looks = [unit(example.features.looks) for example in examples]
        # Drawn towards zero, so that the only photo of a catalog is not centred to nothing.
        self.mean = np.concatenate(looks).mean(0) * np.float32(len(looks) / (len(looks) + 0.25))
        self.centred = np.concatenate(looks) - self.mean
        self.classes: dict[str, np.ndarray] = {}
        self.discriminants: dict[str, Discriminant] = {}
        for level in LEVELS:
            classes = class_numbers(examples, level)
            of_looks = np.repeat(classes, [len(rows) for rows in looks])
            if 1 < classes.max() + 1 < (of_looks >= 0).sum():
                self.classes[level] = classes
                self.discriminants[level] = Discriminant(self.centred, of_looks)


def fit_network(
    start: Start,
    vectors: WordVectors,
    shrinkage: Mapping[str, float],
    recipe: Recipe,
    on_step: Callable[[], None],
) -> Fitted:
    counts = {level: int(classes.max()) + 1 for level, classes in start.classes.items()}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = FusionNetwork(recipe.architecture, len(start.mean), vectors.width, counts)
    _start_visual_branch(network, start, shrinkage)
    classes = {level: torch.from_numpy(numbers) for level, numbers in start.classes.items()}
    losses = fit(network, Inputs(start.examples, vectors, recipe.words), classes, recipe, on_step) if counts else []
    return Fitted(network.eval(), vectors, recipe.words, losses)


@torch.no_grad()
def _start_visual_branch(network: FusionNetwork, start: Start, shrinkage: Mapping[str, float]) -> None:
    network.mean.copy_(torch.from_numpy(start.mean))
    for name, discriminant in start.discriminants.items():
        if name == "product":
            network.whitening.copy_(torch.from_numpy(discriminant.whitening(shrinkage[name])))
        level = network.level(name)
        projection = discriminant.projection(shrinkage[name], level.visual.out_features)
        projected = start.centred @ projection
        scale = max(float(np.sqrt(np.mean(projected**2))), 1e-9)
        level.visual.weight.copy_(torch.from_numpy(projection.T / scale))
        # With these scales the batch normalisation begins as the identity.
        level.visual_norm.weight.copy_(torch.from_numpy(projected.std(0) / scale))
        level.centres.copy_(torch.from_numpy(unit(discriminant.means @ projection)))
        level.text.get_parameter("weight").mul_(0.1)
        level.gate.fill_(_TRAINING_GATE)
