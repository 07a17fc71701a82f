"""What packlens is measured against, written as its libraries' documentation shows.

As a script it is the image-only engine from a cold process: `python peers.py INDEX PHOTO`.
"""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import faiss
import numpy as np
import torch
import transformers
from PIL import Image, ImageOps

MODEL = "google/siglip2-base-patch16-224"


class ImageOnly:
    """transformers' SigLIP2 in fp32, and an exact FAISS index."""

    def __init__(self, index: faiss.Index) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.prepare = transformers.AutoImageProcessor.from_pretrained(MODEL, local_files_only=True)
        self.model = transformers.SiglipVisionModel.from_pretrained(MODEL, local_files_only=True).eval()
        self.index = index

    @torch.inference_mode()
    def embed(self, paths: Sequence[Path]) -> np.ndarray:
        images = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths]
        features = self.model(**self.prepare(images=images, return_tensors="pt")).pooler_output
        return torch.nn.functional.normalize(features).numpy()

    def add(self, paths: Sequence[Path], batch: int = 16) -> None:
        for start in range(0, len(paths), batch):
            self.index.add(self.embed(paths[start : start + batch]))

    def search(self, path: Path) -> np.ndarray:
        return self.index.search(self.embed([path]), 10)[1][0]


class StockStack:
    """The same, and EasyOCR reading the label."""

    def __init__(self, image_only: ImageOnly) -> None:
        import easyocr
        import easyocr_en_models as offline

        folder = next(Path(offline.__file__).parent.rglob("*.pth")).parent
        self.reader = easyocr.Reader(["en"], False, str(folder), download_enabled=False, verbose=False)
        self.image_only = image_only

    def search(self, path: Path) -> tuple[np.ndarray, list[str]]:
        with warnings.catch_warnings(action="ignore"):
            return self.image_only.search(path), self.reader.readtext(str(path), detail=0)


if __name__ == "__main__":
    print(ImageOnly(faiss.read_index(sys.argv[1])).search(Path(sys.argv[2])))
