"""What is extracted from a photo, and the settings that say how."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from packlens.records import Word

DEFAULT_BACKBONE = "google/siglip2-base-patch16-224"
DEFAULT_READER = "ppocr"


@dataclass(frozen=True)
class Extraction:
    """`tuned` is the content hash of fine-tuned backbone weights; `ten_crop` is the paper's test-time averaging."""

    backbone: str = DEFAULT_BACKBONE
    reader: str = DEFAULT_READER
    tuned: str = ""
    ten_crop: bool = False

    def changed(self, backbone: str | None, reader: str | None) -> "Extraction":
        """With another backbone, reader or both. A folder is recorded by its absolute path."""
        if backbone and Path(backbone).is_dir():
            backbone = str(Path(backbone).resolve())
        base = self if backbone in (None, self.backbone) else Extraction(str(backbone), self.reader)
        return dataclasses.replace(base, reader=reader or self.reader)


@dataclass(frozen=True, eq=False)
class Features:
    """`visual` (width,) is of the whole photo, and `label` of its label alone, where that was extracted.

    `views` (n, width) has a row per synthetic view, which only some photos get. The words' boxes lie within `size`,
    a width and a height.
    """

    visual: np.ndarray
    words: tuple[Word, ...]
    size: tuple[int, int]
    views: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    label: np.ndarray | None = None
    packshot: bool = False

    @property
    def real(self) -> np.ndarray:
        """(1 or 2, width): the visual features of the photo itself."""
        return np.stack([self.visual] if self.label is None else [self.visual, self.label])

    @property
    def visuals(self) -> np.ndarray:
        """(n, width): those of the photo itself, then its views'."""
        return np.vstack([self.real, *self.views])


@dataclass(frozen=True, eq=False)
class Title:
    """A product's name, and its `meaning` (width,) where the backbone has a text tower."""

    text: str = ""
    meaning: np.ndarray | None = None
