"""Runs the backbone and the reader on photos: the slow step, done once per catalog photo."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.backbone import Backbone
from packlens.encoder.easy_reader import EasyReader
from packlens.encoder.features import DEFAULT_READER, Extraction, Features
from packlens.encoder.reader import CLOSE, QUICK, PpOcrReader, Reading
from packlens.encoder.views import cut_out, shelf_views
from packlens.errors import ModelError

_RECIPE = 1  # Raise it when a change to decoding, reading or views makes stored features incomparable.


class Extractor:
    """`tuned` is the file that holds the weights which `extraction.tuned` names."""

    def __init__(self, extraction: Extraction, tuned: Path | None = None) -> None:
        self.extraction, self.tuned = extraction, tuned
        self._beside = ThreadPoolExecutor(thread_name_prefix="backbone")
        reader = self._beside.submit(_reader(extraction.reader))
        self.backbone = Backbone(extraction.backbone, tuned)
        self.reader = reader.result()
        parts = (_RECIPE, self.backbone.fingerprint, self.reader.fingerprint, extraction.ten_crop)
        self.fingerprint = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def glance(self, pixels: np.ndarray) -> tuple[np.ndarray, Reading]:
        """A query's visual feature and words, with the two networks running side by side."""
        visual = self._beside.submit(self.visual, [pixels])
        reading = self.reader.read(pixels)
        return visual.result()[0], reading

    def visual(self, images: Sequence[np.ndarray], device: str | None = None) -> np.ndarray:
        """(images, width)."""
        if not self.extraction.ten_crop:
            return self.backbone.features(images, device)
        side = self.backbone.side
        return np.stack([self.backbone.features(_ten_crops(pixels, side), device).mean(0) for pixels in images])

    def catalog_features(self, images: Sequence[np.ndarray], device: str | None = None) -> list[Features]:
        """Features of catalog photos. A packshot also gets synthetic views and a closer read."""
        found = []
        for pixels, visual in zip(images, self.visual(images, device), strict=True):
            product = cut_out(pixels)
            views = np.empty((0, len(visual)), np.float32)
            if product is not None:
                views = self.backbone.features(shelf_views(product), device)
            words = self.reader.read(pixels, QUICK if product is None else CLOSE).words
            found.append(Features(visual, words, (pixels.shape[1], pixels.shape[0]), views))
        return found


def _reader(name: str) -> Callable[[], PpOcrReader | EasyReader]:
    kind, _, languages = name.partition(":")
    if kind == "easyocr":
        return lambda: EasyReader((languages or "en").split(","))
    if name != DEFAULT_READER:
        raise ModelError(f"There is no reader '{name}'. Use {DEFAULT_READER}, easyocr or easyocr:ru,en.")
    return PpOcrReader


def _ten_crops(pixels: np.ndarray, side: int) -> list[np.ndarray]:
    """Four corners, the centre and their mirror images, cut as 224 pixels are from 255."""
    whole = resized(pixels, side * 255 / 224, side * 255 / 224)
    far = len(whole) - side
    starts = [(0, 0), (0, far), (far, 0), (far, far), (far // 2, far // 2)]
    crops = [whole[y : y + side, x : x + side] for y, x in starts]
    return crops + [np.ascontiguousarray(crop[:, ::-1]) for crop in crops]
