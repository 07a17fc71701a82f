"""Tells a picture that was saved again, in another format or size, from one that only looks like it."""

import functools
from collections.abc import Iterable

import cv2
import numpy as np

from packlens import photos
from packlens.encoder.arrays import resized
from packlens.indexer.store import gallery
from packlens.search.snapshot import Snapshot

_SIDE = 192  # Fine enough to show that one letter on a label differs.
_SAME_COLOUR = 35  # Of 255. Copies at a quarter of the size, or of poor quality, differ by up to 32.
_NOISE = 200  # The variance of JPEG's artefacts, generously.
COPY_BELOW = 0.5  # Copies stay under 0.1, or 0.45 if shrunk without averaging. Another word on a label gives over 0.9.


def has_same_shape(ours: tuple[int, ...], theirs: tuple[int, ...]) -> bool:
    """Whether one size could be the other scaled, and rounded to whole pixels."""
    return abs(ours[0] * theirs[1] - ours[1] * theirs[0]) <= 1.5 * max(*ours, *theirs)


def mismatch(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The most by which two pictures (height, width, 3) differ anywhere, against the contrast in that place.

    It is about 1 where they have other print, and infinite for other colours.
    """
    first, second = (_smoothed(pixels, min(ours.shape, theirs.shape), _SIDE // 2, 1) for pixels in (ours, theirs))
    if np.abs(first - second).max() > _SAME_COLOUR:
        return np.inf
    greys = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (ours, theirs))
    first, second = (_smoothed(grey, min(ours.shape, theirs.shape), _SIDE, 0.5) for grey in greys)
    contrast = sum(_around(grey**2) - _around(grey) ** 2 for grey in (first, second))
    return float((_around((first - second) ** 2) / (contrast + _NOISE)).max())


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """All that `mismatch` needs of a picture."""
    scale = min(1, 2 * _SIDE / max(pixels.shape[:2]))
    return resized(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale)


class Originals:
    """A catalog's photos as thumbnails, of which the last few are kept."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.thumbnail = functools.lru_cache(200)(self._thumbnail)

    def have(self, pixels: np.ndarray, suspects: Iterable[str]) -> bool:
        """Whether a picture is a copy of the photo with one of these hashes."""
        size, ours = (pixels.shape[1], pixels.shape[0]), thumbnail(pixels)
        shaped = (name for name, found in self._snapshot.features(suspects).items() if has_same_shape(size, found.size))
        return any(mismatch(ours, self.thumbnail(digest)) < COPY_BELOW for digest in shaped)

    def _thumbnail(self, digest: str) -> np.ndarray:
        return thumbnail(photos.decode(gallery.image(self._snapshot.connection, digest)).pixels)


def _smoothed(pixels: np.ndarray, smaller: tuple[int, ...], side: int, blur: float) -> np.ndarray:
    """At a size that the `smaller` picture's shape resolves well."""
    scale = min(side / max(smaller[:2]), 0.5)
    return cv2.GaussianBlur(resized(pixels, smaller[1] * scale, smaller[0] * scale).astype(np.float32), (0, 0), blur)


def _around(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), 2)
