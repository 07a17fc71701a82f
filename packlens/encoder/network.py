"""The fusion network of Bai et al. (2018), written once: the product and every experiment configure it."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

_PAPER_WIDTH = 512
_CATEGORY_WIDTH = 128  # Under cosine heads, the categories' level has one dimension per class up to this.
_SCALE, _TEXT_SCALE = 16, 8  # From cosines to logits, chosen on validation photos.
# A category's f_c is drawn towards the centres of its likely classes, which adds half a point of validation mAP.
# A product's is not: that would merge a product added after training with its nearest sibling.
_CATEGORY_PULL, _PULL_SCALE = 2.0, 8


@dataclass(frozen=True)
class Architecture:
    """`heads="softmax"` is the paper's; `"cosine"` scores all three branches against one vector per class."""

    branches: Literal["both", "visual", "textual"] = "both"
    pooling: Literal["attention", "average", "confidence"] = "attention"
    fusion: Literal["concat", "sum", "gated"] = "concat"
    heads: Literal["cosine", "softmax"] = "cosine"


@dataclass(frozen=True)
class Logits:
    """(batch, K) for the fused and the visual head; (batch, K + 1) for the text head, whose last is "no text".

    `scale` is what the fused and the visual head's cosines were multiplied by.
    """

    fused: Tensor
    visual: Tensor
    text: Tensor
    scale: float = 1


class WordAttention(nn.Module):
    def __init__(self, visual_width: int, word_width: int, pooling: str) -> None:
        super().__init__()
        self.pooling = pooling
        self.bilinear = nn.Parameter(torch.zeros(visual_width, word_width))
        # Which words matter whatever the picture shows: the visual feature's constant term.
        self.bias = nn.Parameter(torch.zeros(word_width))

    def forward(self, visual: Tensor, words: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """The attended text f_a (batch, E) and the weights (batch, N). Padding has confidence 0."""
        present = confidence > 0
        scores = torch.zeros_like(confidence)
        if self.pooling != "average":
            scores = ((visual @ self.bilinear + self.bias)[:, None] @ words.transpose(1, 2))[:, 0]  # f_vᵀ · U · f_Ti
        if self.pooling == "confidence":
            scores = scores + confidence.clamp_min(1e-6).log()
        weights = scores.masked_fill(~present, -1e4).softmax(-1) * present
        return (weights[:, None] @ words)[:, 0], weights


class Level(nn.Module):
    """Fusion and the three heads for one kind of label, products or categories. `width` is that under cosine heads."""

    gate: Tensor

    def __init__(
        self, architecture: Architecture, visual_width: int, word_width: int, classes: int, width: int
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.cosine = architecture.heads == "cosine"
        width = width if self.cosine else _PAPER_WIDTH
        self._halves = architecture.fusion == "concat" and architecture.branches == "both"
        as_paper = not self.cosine and architecture.fusion == "concat"
        self.visual = nn.Linear(visual_width, width, bias=False)
        self.visual_norm = nn.BatchNorm1d(width)
        self.text_norm = nn.BatchNorm1d(word_width)
        self.text = nn.Identity() if as_paper else nn.Linear(word_width, width, bias=False)
        self.register_buffer("gate", torch.ones(()))
        if architecture.fusion == "gated":
            self.mixer = nn.Linear(2 * width, width)
        if self.cosine:
            self.centres = nn.Parameter(torch.randn(classes, width))
            self.no_text = nn.Linear(word_width, 1)
        else:
            text_width = word_width if as_paper else width
            both = width + text_width if architecture.fusion == "concat" else width
            fused_width = {"both": both, "visual": width, "textual": text_width}[architecture.branches]
            self.fused_head = nn.Linear(fused_width, classes)
            self.visual_head = nn.Linear(visual_width, classes)
            self.text_head = nn.Linear(word_width, classes + 1)

    def forward(self, visual: Tensor, attended: Tensor) -> Tensor:
        """f_c, the classifier's input."""
        return self._fuse(*self._branches(visual, attended))

    def pulled(self, fused: Tensor) -> Tensor:
        """f_c plus the class centres, each weighted by its chance. Only under cosine heads."""
        fused = functional.normalize(fused)
        centres = functional.normalize(self.centres.repeat(1, 2 if self._halves else 1))
        return fused + _CATEGORY_PULL * (_PULL_SCALE * fused @ centres.T).softmax(1) @ centres

    def logits(self, visual: Tensor, attended: Tensor) -> Logits:
        seen, read = self._branches(visual, attended)
        fused = self._fuse(seen, read)
        if not self.cosine:
            return Logits(self.fused_head(fused), self.visual_head(visual), self.text_head(attended))
        centres = functional.normalize(self.centres).T
        # Under concatenation each half of f_c meets the same class vector.
        fused = fused.unflatten(1, (-1, len(centres))).sum(1)
        text = _TEXT_SCALE * torch.cat([read @ centres, self.no_text(attended)], 1)
        return Logits(_SCALE * functional.normalize(fused) @ centres, _SCALE * seen @ centres, text, _SCALE)

    def _branches(self, visual: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
        seen, read = self.visual_norm(self.visual(visual)), self.text(self.text_norm(attended))
        if not self.cosine:
            return seen, read
        # Words that say little stay short, so they move f_c little; no words do not move it at all.
        has_words = attended.abs().sum(1, keepdim=True) > 0
        return functional.normalize(seen), has_words * read / read.norm(dim=1, keepdim=True).clamp_min(1)

    def _fuse(self, seen: Tensor, read: Tensor) -> Tensor:
        if self.architecture.branches != "both":
            return seen if self.architecture.branches == "visual" else read
        read = self.gate * read
        if self.architecture.fusion == "sum":
            return seen + read
        joined = torch.cat([seen, read], 1)
        if self.architecture.fusion == "concat":
            return joined
        share = self.mixer(joined).sigmoid()  # The gated multimodal unit of Arevalo et al. (2017).
        return share * seen.tanh() + (1 - share) * read.tanh()


class FusionNetwork(nn.Module):
    """Maps a visual feature (batch, D), word vectors (batch, N, E) and confidences (batch, N) to a descriptor.

    The descriptor joins each level's f_c, scaled so that it gives its share of a cosine. The products' level is as
    wide as the visual feature, so that it has room for products that training never saw.
    """

    mean: Tensor

    def __init__(self, architecture: Architecture, visual_width: int, word_width: int, classes: dict[str, int]) -> None:
        super().__init__()
        self.architecture = architecture
        self.shares = dict.fromkeys(classes, 1.0)
        self.attention = WordAttention(visual_width, word_width, architecture.pooling)
        self.levels = nn.ModuleDict()
        for name, count in classes.items():
            width = visual_width if name == "product" else min(count, _CATEGORY_WIDTH)
            self.levels[name] = Level(architecture, visual_width, word_width, count, width)
        self.register_buffer("mean", torch.zeros(visual_width))

    def forward(self, visual: Tensor, words: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """The descriptor and each word's attention weight."""
        visual, attended, weights = self.branch_inputs(visual, words, confidence)
        parts = {name: level(visual, attended) for name, level in self.levels.items()}
        if "category" in parts and self.architecture.heads == "cosine":
            parts["category"] = self.level("category").pulled(parts["category"])
        scaled = [self.shares[name] ** 0.5 * functional.normalize(part) for name, part in parts.items()]
        return functional.normalize(torch.cat(scaled, 1)), weights

    def logits(self, visual: Tensor, words: Tensor, confidence: Tensor) -> dict[str, Logits]:
        visual, attended, _ = self.branch_inputs(visual, words, confidence)
        return {name: self.level(name).logits(visual, attended) for name in self.levels}

    def level(self, name: str) -> Level:
        level = self.levels[name]
        assert isinstance(level, Level)
        return level

    def branch_inputs(self, visual: Tensor, words: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """f_v, f_a and the attention weights. Cosine heads take f_v centred, and f_a at unit length."""
        cosine = self.architecture.heads == "cosine"
        visual = functional.normalize(visual) - self.mean if cosine else visual
        attended, weights = self.attention(visual, words, confidence)
        return visual, functional.normalize(attended, eps=1e-6) if cosine else attended, weights
