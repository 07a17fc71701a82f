"""Everything that configures a training run, and the presets."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from packlens.encoder.network import Architecture
from packlens.encoder.words.word_vectors import WordRule
from packlens.errors import InvalidError

WHOLE = 1_000_000
"""More blocks than any backbone has."""

# Under fine-tuning a step runs the backbone, so batches are smaller and there are more of them.
_TUNING_STEPS, _TUNING_BATCH = 500, 32


@dataclass(frozen=True)
class Recipe:
    """The defaults were chosen on validation photos, and are the same for every catalog."""

    # The sum is the concatenation followed by a linear map; it retrieves a little better and is half as wide.
    architecture: Architecture = field(default_factory=lambda: Architecture(fusion="sum"))
    words: WordRule = field(default_factory=WordRule)
    vectors: Path | None = None
    """A fastText or GloVe file. Without one, fastText is trained on the catalog's own text."""
    backbone: str | None = None
    """Start from this backbone's pretrained weights, in place of the catalog's backbone."""
    tuned_blocks: int = 0
    """How many of the backbone's last blocks are fine-tuned: none, some, or `WHOLE`."""
    augmentation: Literal["gentle", "paper"] = "gentle"
    """Of the photos under fine-tuning."""
    ten_crop: bool = False
    optimiser: Literal["adamw", "sgd"] = "adamw"
    """AdamW has a cosine schedule. SGD has the paper's momentum, decay and schedule, stretched to `steps`."""
    branch_weight: float = 0.5
    """Of the visual and the text head's losses, beside the fused head's 1."""
    steps: int = 60
    batch: int = 256
    rate: float = 3e-3
    word_dropout: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 0 or self.tuned_blocks < 0 or self.batch < 2 or not self.rate > 0:
            raise InvalidError("A recipe needs a batch of two or more, a rate above zero, and no negative count.")

    @property
    def closed_form(self) -> bool:
        """Whether the network starts in closed form, with settings picked on validation folds. The paper's does not."""
        return self.architecture.heads == "cosine"

    @property
    def is_research(self) -> bool:
        """Whether it needs more than a plain `train`: new features, a backbone that learns, or a checkpoint."""
        return bool(self.backbone or self.ten_crop or self.tuned_blocks or not self.closed_form)

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"vectors": self.vectors and Path(self.vectors).name}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Recipe":
        """Without its vector file, of which a model keeps what it needs."""
        architecture, words = Architecture(**stored["architecture"]), WordRule(**stored["words"])
        return dataclasses.replace(cls(**stored), architecture=architecture, words=words, vectors=None)


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        architecture=Architecture(fusion="concat", heads="softmax"),
        words=WordRule(min_letters=4, limit=0),
        backbone="torchvision/googlenet",
        tuned_blocks=WHOLE,
        augmentation="paper",
        ten_crop=True,
        optimiser="sgd",
        steps=30_000,
        batch=64,
        rate=0.01,
        word_dropout=0.0,
    ),
}


def preset(name: str = "default", **changes: Any) -> Recipe:
    """A preset with some fields changed. A change of None is no change."""
    if name not in PRESETS:
        raise InvalidError(f"There is no preset '{name}'. Use {' or '.join(PRESETS)}.")
    given = {field: value for field, value in changes.items() if value is not None}
    if given.get("tuned_blocks") and not PRESETS[name].tuned_blocks:
        given = {"steps": _TUNING_STEPS, "batch": _TUNING_BATCH} | given
    return dataclasses.replace(PRESETS[name], **given)
