"""Builds a network for some examples, and starts it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from packlens.encoder.arrays import unit
from packlens.encoder.blend import Blend
from packlens.encoder.features import Title
from packlens.encoder.network import FusionNetwork
from packlens.encoder.words.word_vectors import WordRule, WordVectors
from packlens.records import LEVELS
from packlens.trainer.examples import Example, Inputs, class_numbers
from packlens.trainer.fusion.discriminant import Discriminant, ridge
from packlens.trainer.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Fitted:
    network: FusionNetwork
    vectors: WordVectors
    rule: WordRule
    blend: Blend

    def inputs(self, examples: Sequence[Example], *, queries: bool) -> Inputs:
        """A row for each example, as the describer makes it."""
        blended = (
            example.with_features(
                visual=self.blend.visual(example.features, _title(example, queries)), views=(), label=None
            )
            for example in examples
        )
        return Inputs(list(blended), self.vectors, self.rule)

    def descriptors(self, examples: Sequence[Example], *, queries: bool) -> np.ndarray:
        """(photos, width)."""
        fused = per_photo(self.inputs(examples, queries=queries), lambda *batch: self.network(*batch)[0])
        pairs = zip(fused, examples, strict=True)
        return np.stack([self.blend.descriptor(row, e.features, _title(e, queries)) for row, e in pairs])

    def probabilities(self, examples: Sequence[Example], level: str) -> np.ndarray:
        """(photos, classes) from the fused head."""
        inputs = self.inputs(examples, queries=True)
        return per_photo(inputs, lambda *batch: self.network.logits(*batch)[level].fused.softmax(1))


def _title(example: Example, query: bool) -> Title | None:
    return None if query else example.title


@torch.no_grad()
def per_photo(inputs: Inputs, function: Callable[..., Tensor]) -> np.ndarray:
    """(photos, n): the mean of a function of the network's inputs over each photo's visuals."""
    visuals = torch.cat([function(*inputs.batch(rows)) for rows in torch.arange(len(inputs)).split(256)])
    counts = inputs.photo.bincount()
    return (torch.zeros(len(counts), visuals.shape[1]).index_add(0, inputs.photo, visuals) / counts[:, None]).numpy()


class Start:
    """What the examples give in closed form: the features' mean, and a discriminant for each level.

    Every product is a class, whatever its photos, and so is every category if there are two. `learnable` are the
    levels that have something to teach a network which starts at random: two classes, one with several pictures.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        visuals = [unit(example.features.visuals) for example in examples]
        # Drawn towards zero, so that the only photo of a catalog is not centred to nothing.
        self.mean = np.mean([rows.mean(0) for rows in visuals], 0) * np.float32(len(visuals) / (len(visuals) + 0.25))
        self.centred = np.concatenate(visuals) - self.mean
        self.classes: dict[str, np.ndarray] = {}
        self.learnable: dict[str, np.ndarray] = {}
        self.discriminants: dict[str, Discriminant] = {}
        for level in LEVELS:
            classes = class_numbers(examples, level)
            of_visuals = np.repeat(classes, [len(rows) for rows in visuals])
            if 1 < classes.max() + 1 < (of_visuals >= 0).sum():
                self.learnable[level] = classes
            if level == "product" or level in self.learnable:
                self.classes[level], self.discriminants[level] = classes, Discriminant(self.centred, of_visuals)

    def classes_for(self, recipe: Recipe) -> dict[str, np.ndarray]:
        return self.classes if recipe.closed_form else self.learnable

    def projection(self, level: str, shrinkage: float, width: int) -> np.ndarray:
        """(D, D) for products, of which there will be more, and (D, width) for categories."""
        discriminant = self.discriminants[level]
        return discriminant.weighting(shrinkage) if level == "product" else discriminant.projection(shrinkage, width)


def begin(
    start: Start,
    vectors: WordVectors,
    recipe: Recipe,
    shrinkage: Mapping[str, float],
    blend: Blend,
    visual_width: int = 0,
) -> tuple[Fitted, Inputs]:
    """A network before its first step, and its inputs. `visual_width` is needed where a backbone will make them."""
    inputs = Inputs(start.examples, vectors, recipe.words)
    counts = {level: int(classes.max()) + 1 for level, classes in start.classes_for(recipe).items()}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = FusionNetwork(recipe.architecture, visual_width or len(start.mean), vectors.width, counts).eval()
    if recipe.closed_form:
        _start_in_closed_form(network, start, inputs, shrinkage)
    rule = dataclasses.replace(recipe.words, limit=recipe.words.limit or inputs.most_words)
    return Fitted(network, vectors, rule, blend), inputs


@torch.no_grad()
def _start_in_closed_form(network: FusionNetwork, start: Start, inputs: Inputs, shrinkage: Mapping[str, float]) -> None:
    """The visual branch is the discriminant; the text branch maps a photo's words to its class's centre."""
    network.mean.copy_(torch.from_numpy(start.mean))
    attended = per_photo(inputs, lambda *batch: network.branch_inputs(*batch)[1])
    for name, discriminant in start.discriminants.items():
        level, classes = network.level(name), start.classes[name]
        projection = start.projection(name, shrinkage[name], level.visual.out_features)
        projected = start.centred @ projection
        scale = max(float(np.sqrt(np.mean(projected**2))), 1e-9)
        centres = unit(discriminant.means @ projection)
        level.visual.weight.copy_(torch.from_numpy(projection.T / scale))
        level.centres.copy_(torch.from_numpy(centres))
        text = ridge(attended[classes >= 0], centres[classes[classes >= 0]])
        level.text.get_parameter("weight").copy_(torch.from_numpy(text.T))
        _start_as_identity(level.visual_norm, projected / scale)
        _start_as_identity(level.text_norm, attended)


def _start_as_identity(norm: nn.BatchNorm1d, inputs: np.ndarray) -> None:
    mean, variance = torch.from_numpy(inputs.mean(0)), torch.from_numpy(inputs.var(0))
    state = {"running_mean": mean, "running_var": variance, "weight": (variance + norm.eps).sqrt(), "bias": mean}
    norm.load_state_dict(state, strict=False)
