"""The one training loop."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from packlens.encoder.network import FusionNetwork, Logits
from packlens.trainer.examples import Inputs
from packlens.trainer.recipe import Recipe

# Of the cosine heads, chosen on validation photos.
_SCALE, _TEXT_SCALE, _MARGIN = 16, 8, 0.2
_FEATURE_NOISE = 0.3  # Length of the noise on a visual feature, as a share of the feature's.
_STARTED_RATE = 0.1  # Share of the rate for the parts that have a closed-form start.


def fit(
    network: FusionNetwork,
    inputs: Inputs,
    classes: Mapping[str, Tensor],
    recipe: Recipe,
    on_step: Callable[[], None],
) -> list[float]:
    """Train on `classes`, which gives each level's class (photos,) or -1. Returns the loss at every step."""
    started = [p for name, p in network.named_parameters() if ".visual" in name or name.endswith("centres")]
    others = [p for p in network.parameters() if all(p is not other for other in started)]
    groups: list[dict[str, Any]] = [{"params": started, "lr": recipe.rate * _STARTED_RATE}, {"params": others}]
    optimiser = torch.optim.AdamW(groups, recipe.rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.steps)
    generator = torch.Generator().manual_seed(recipe.seed)
    losses = []
    network.train()
    for _ in range(recipe.steps):
        rows = torch.randperm(len(inputs), generator=generator)[: recipe.batch]
        visual, words, confidence = inputs.batch(rows)
        noise = functional.normalize(torch.randn(visual.shape, generator=generator))
        visual = visual + _FEATURE_NOISE * visual.norm(dim=1, keepdim=True) * noise
        confidence = confidence * (torch.rand(confidence.shape, generator=generator) >= recipe.word_dropout)
        loss = torch.stack(
            [
                _loss(logits, classes[level][inputs.photo[rows]], confidence.sum(1) > 0, recipe)
                for level, logits in network.logits(visual, words, confidence).items()
            ]
        ).sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        on_step()
    network.eval()
    return losses


def _loss(logits: Logits, classes: Tensor, has_words: Tensor, recipe: Recipe) -> Tensor:
    """The paper's L = L_fused + 0.5·L_visual + 0.5·L_text, where a photo without words is of the class "no text"."""
    fused, visual, text = logits.fused, logits.visual, logits.text
    count = fused.shape[1]
    if recipe.architecture.heads == "cosine":
        margin = _MARGIN * functional.one_hot(classes.clamp_min(0), count)
        fused, visual, text = _SCALE * (fused - margin), _SCALE * (visual - margin), _TEXT_SCALE * text

    def entropy(scores: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(scores, targets, ignore_index=-1, reduction="sum") / len(targets)

    branches = entropy(visual, classes) + entropy(text, torch.where(has_words, classes, count))
    return entropy(fused, classes) + recipe.branch_weight * branches
