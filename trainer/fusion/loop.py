"""The one training loop: on stored features, or through a backbone that is being fine-tuned."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from packlens.encoder.network import FusionNetwork, Logits
from packlens.encoder.towers.backbone import has_cuda
from packlens.errors import InvalidError
from packlens.trainer.examples import Inputs
from packlens.trainer.recipe import Recipe

if TYPE_CHECKING:
    from packlens.trainer.experiment.checkpoint import Checkpoint
    from packlens.trainer.experiment.finetune import Tuning

# Of the closed-form start, chosen on validation photos.
_MARGIN = 0.2
_FEATURE_NOISE = 0.3  # Length of the noise on a stored visual feature, as a share of the feature's.
_STARTED_RATE = 0.3  # Share of the rate for the parts that have a closed-form start.
_BACKBONE_RATE = 0.01  # Share of the rate for a backbone under AdamW: the usual 3e-5.
# The paper's.
_MOMENTUM, _WEIGHT_DECAY = 0.9, 1e-4
_DROPS = (7 / 30, 17 / 30, 27 / 30)  # The rate falls to a tenth after 7,000, 17,000 and 27,000 of 30,000 steps.


def fit(
    network: FusionNetwork,
    inputs: Inputs,
    classes: Mapping[str, np.ndarray],
    recipe: Recipe,
    on_step: Callable[[int], None],
    tuning: "Tuning | None" = None,
    checkpoint: "Checkpoint | None" = None,
) -> list[float]:
    """Train on `classes`, which gives each level's class (photos,) or -1. Returns the loss at every step."""
    if not classes:
        return []
    device = torch.device("cuda" if has_cuda() else "cpu")
    learner = nn.ModuleDict({"network": network} | ({"tower": tuning.tower} if tuning else {})).to(device)
    optimiser = _optimiser(network, tuning, recipe)
    rates = [group["lr"] for group in optimiser.param_groups]
    mixed = bool(tuning) and device.type == "cuda"
    half = torch.float16 if mixed and not torch.cuda.is_bf16_supported(including_emulation=False) else torch.bfloat16
    scaler = torch.amp.GradScaler(enabled=half == torch.float16)
    losses = checkpoint.restore(learner, optimiser) if checkpoint else []
    # A closed-form start rests on the statistics that batch normalisation has, so those stay as they are.
    learner.train(not recipe.closed_form)
    if tuning:
        tuning.freeze()
    for step in range(len(losses), recipe.steps):
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            # Each step has its own seed, so a resumed run draws what an unbroken one would.
            torch.manual_seed(int(np.random.SeedSequence([recipe.seed, step]).generate_state(1)[0]))
            rows = torch.randperm(len(inputs))[: recipe.batch]
            visual, words, confidence = (part.to(device) for part in inputs.batch(rows))
            if tuning:
                with torch.autocast(device.type, half, enabled=mixed):
                    visual = tuning.tower(tuning.pixels(inputs.photo[rows]).to(device)).float()
            elif recipe.closed_form:
                noise = functional.normalize(torch.randn_like(visual))
                visual = visual + _FEATURE_NOISE * visual.norm(dim=1, keepdim=True) * noise
            confidence = confidence * (torch.rand_like(confidence) >= recipe.word_dropout)
        targets = {level: torch.from_numpy(of)[inputs.photo[rows]].to(device) for level, of in classes.items()}
        logits = network.logits(visual, words, confidence)
        loss = torch.stack([loss_of(logits[n], targets[n], confidence.sum(1) > 0, recipe) for n in logits]).sum()
        if not loss.isfinite():
            raise InvalidError(f"Training diverged at step {step + 1:,}. Give a rate below {recipe.rate:g}.")
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * rate_share(step, recipe)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        losses.append(loss.item())
        if checkpoint:
            checkpoint.save_if_due(learner, optimiser, losses, last=len(losses) == recipe.steps)
        on_step(len(losses))
    learner.cpu().eval()
    return losses


def rate_share(step: int, recipe: Recipe) -> float:
    """The schedule: the share of the rate at a step, counted from 0."""
    if recipe.optimiser == "sgd":
        return 0.1 ** sum(step / recipe.steps >= drop for drop in _DROPS)
    return (1 + math.cos(math.pi * step / recipe.steps)) / 2


def loss_of(logits: Logits, classes: Tensor, has_words: Tensor, recipe: Recipe) -> Tensor:
    """The paper's L = L_fused + 0.5·L_visual + 0.5·L_text, where a photo without words is of the class "no text"."""
    count = logits.fused.shape[1]
    margin = _MARGIN * logits.scale * functional.one_hot(classes.clamp_min(0), count) if recipe.closed_form else 0

    def entropy(scores: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(scores, targets, ignore_index=-1, reduction="sum") / len(targets)

    fused = entropy(logits.fused - margin, classes)
    if recipe.architecture.branches != "both":
        return fused
    branches = entropy(logits.visual - margin, classes) + entropy(logits.text, torch.where(has_words, classes, count))
    return fused + recipe.branch_weight * branches


def _optimiser(network: FusionNetwork, tuning: "Tuning | None", recipe: Recipe) -> torch.optim.Optimizer:
    backbone = tuning.parameters if tuning else []
    if recipe.optimiser == "sgd":
        return torch.optim.SGD([*network.parameters(), *backbone], recipe.rate, _MOMENTUM, weight_decay=_WEIGHT_DECAY)
    groups: list[dict[str, Any]] = [
        {"params": network.attention.parameters()},
        {"params": network.levels.parameters(), "lr": recipe.rate * (_STARTED_RATE if recipe.closed_form else 1)},
        {"params": backbone, "lr": recipe.rate * _BACKBONE_RATE},
    ]
    return torch.optim.AdamW(groups, recipe.rate, fused=True)
