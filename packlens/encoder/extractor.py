"""Runs the backbone and the reader on photos: the slow step, done once per catalog photo."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.features import DEFAULT_READER, Extraction, Features, Title
from packlens.encoder.towers.backbone import Backbone
from packlens.encoder.views import FEW_VIEWS, cut_out, product_mask, shelf_views
from packlens.encoder.words.easy_reader import EasyReader
from packlens.encoder.words.label import label_window
from packlens.encoder.words.reader import CLOSE, PpOcrReader, Reading
from packlens.encoder.words.scripts import SCRIPTS
from packlens.errors import ModelError
from packlens.records import Word

T = TypeVar("T")
R = TypeVar("R")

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

    def side_by_side(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Two at a time, since one small network does not keep the cores busy."""
        first, second = items[: len(items) // 2], items[len(items) // 2 :]
        other = self._beside.submit(lambda: list(map(work, second)))
        done = list(map(work, first))
        # Work may call this again, so a half that no thread has taken is never waited for.
        return done + (list(map(work, second)) if other.cancel() else other.result())

    def visual(self, images: Sequence[np.ndarray], device: str | None = None) -> np.ndarray:
        """(images, width)."""
        if not self.extraction.ten_crop:
            return self.backbone.features(images, device)
        side = self.backbone.side
        return np.stack([self.backbone.features(_ten_crops(pixels, side), device).mean(0) for pixels in images])

    def catalog_features(self, images: Sequence[np.ndarray], device: str | None = None) -> list[Features]:
        """Features of catalog photos. A packshot is read more closely, and gets a few synthetic views."""
        found = []
        for pixels, visual in zip(images, self.visual(images, device), strict=True):
            (height, width), mask = pixels.shape[:2], product_mask(pixels)
            words = self.reader.read(pixels).words if mask is None else self._read_packshot(pixels, mask)
            features = Features(visual, words, (width, height), packshot=mask is not None)
            found.append(self.with_views(pixels, features, FEW_VIEWS, device) if features.packshot else features)
        return self.with_labels(images, found, device)

    def with_labels(
        self, images: Sequence[np.ndarray], found: Sequence[Features], device: str | None = None
    ) -> list[Features]:
        labels = [
            pixels[label_window([w.box for w in f.words], f.size)] for pixels, f in zip(images, found, strict=True)
        ]
        visuals = self.backbone.features(labels, device)
        return [dataclasses.replace(features, label=label) for features, label in zip(found, visuals, strict=True)]

    def with_views(self, pixels: np.ndarray, features: Features, count: int, device: str | None = None) -> Features:
        """A catalog photo's features, with its synthetic views made up to a larger `count`."""
        drawn = shelf_views(cut_out(pixels), range(len(features.views), count))
        return dataclasses.replace(features, views=np.vstack([*features.views, self.backbone.features(drawn, device)]))

    def title(self, text: str) -> Title:
        """Its meaning is remembered for a while, so ask before a transaction that will need it."""
        return Title(text, self.backbone.text_feature(text) if text and self.backbone.reads_text else None)

    def _read_packshot(self, pixels: np.ndarray, mask: np.ndarray) -> tuple[Word, ...]:
        """The product alone, without its backdrop."""
        left, top, width, height = cv2.boundingRect(cv2.dilate(mask, np.ones((15, 15), np.uint8)))
        words = self.reader.read(np.ascontiguousarray(pixels[top : top + height, left : left + width]), CLOSE).words
        return tuple(word.moved(left, top) for word in words)


def _reader(name: str) -> Callable[[], PpOcrReader | EasyReader]:
    kind, _, languages = name.partition(":")
    if kind == "easyocr":
        return lambda: EasyReader((languages or "en").split(","))
    if kind != DEFAULT_READER or languages not in ("", *SCRIPTS):
        others = ", ".join(f"{DEFAULT_READER}:{script}" for script in SCRIPTS)
        raise ModelError(f"There is no reader '{name}'. Use {DEFAULT_READER}, {others}, easyocr or easyocr:ru,en.")
    return lambda: PpOcrReader(languages)


def _ten_crops(pixels: np.ndarray, side: int) -> list[np.ndarray]:
    """Four corners, the centre and their mirror images, cut as 224 pixels are from 255."""
    whole = resized(pixels, side * 255 / 224, side * 255 / 224)
    far = len(whole) - side
    starts = [(0, 0), (0, far), (far, 0), (far, far), (far // 2, far // 2)]
    crops = [whole[y : y + side, x : x + side] for y, x in starts]
    return crops + [np.ascontiguousarray(crop[:, ::-1]) for crop in crops]
