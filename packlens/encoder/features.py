"""What is extracted from a photo, and the settings that say how."""

import dataclasses
from dataclasses import dataclass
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
    """`visual` is (width,). `views` is (n, width), one row per synthetic view, and empty unless it is a packshot.

    The words' boxes lie within `size`, a width and a height.
    """

    visual: np.ndarray
    words: tuple[Word, ...]
    size: tuple[int, int]
    views: np.ndarray

    @property
    def visuals(self) -> np.ndarray:
        """(1 + n, width): the photo's own visual feature, then its views'."""
        return np.vstack([self.visual, self.views])
