"""Everything that configures a training run."""

from dataclasses import dataclass, field
from pathlib import Path

from packlens.encoder.network import Architecture
from packlens.encoder.word_vectors import WordRule


@dataclass(frozen=True)
class Recipe:
    """The defaults were chosen on validation photos, and are the same for every catalog."""

    # The sum is the concatenation followed by a linear map; it retrieves a little better and is half as wide.
    architecture: Architecture = field(default_factory=lambda: Architecture(fusion="sum"))
    words: WordRule = field(default_factory=WordRule)
    vectors: Path | None = None
    """A fastText or GloVe file. Without one, fastText is trained on the catalog's own text."""
    branch_weight: float = 0.5
    """Of the visual and the text head's losses, beside the fused head's 1."""
    steps: int = 150
    batch: int = 256
    rate: float = 3e-3
    word_dropout: float = 0.3
    seed: int = 0
