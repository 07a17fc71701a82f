"""Measures a photo's pixels: how large, sharp and colourful its product is."""

from dataclasses import dataclass

import cv2
import numpy as np

from packlens import photos
from packlens.encoder.arrays import resized
from packlens.encoder.views import product_mask
from packlens.errors import PhotoError
from packlens.search.evaluation.copies import thumbnail

_SIDE = 256  # Sharpness is judged at this size, whatever the photo's own.
_TINT, _BLACK = 32, 64  # Of 255. Placeholders are grey or nearly so, and real things are often plain black.


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """Of the product, which is the whole photo unless that is a packshot.

    `side` is its longer one, in pixels. `contrast` is the span of its grey levels. `sharpness` is how much a blur
    weakens its edges, and 1 where they are blurred already. `flat` is the share of it, backdrop aside, in one plain
    grey. `colours` is (12, 6, 3).
    """

    side: int
    contrast: float
    sharpness: float
    flat: float
    colours: np.ndarray


def appearance_of(jpeg: bytes) -> Appearance | None:
    """None for a damaged file."""
    try:
        whole = photos.decode(jpeg).pixels
    except PhotoError:
        return None
    small = thumbnail(whole)
    mask = product_mask(small)
    left, top, width, height = (0, 0, *small.shape[1::-1]) if mask is None else cv2.boundingRect(mask)
    scale = max(whole.shape[:2]) / max(small.shape[:2])
    product = whole[round(top * scale) :, round(left * scale) :][: round(height * scale), : round(width * scale)]
    side = max(product.shape[:2])
    product = resized(product, max(8, product.shape[1] * _SIDE / side), max(8, product.shape[0] * _SIDE / side))
    grey = cv2.cvtColor(product, cv2.COLOR_RGB2GRAY)
    dark, light = np.percentile(grey, [0.5, 99.5])
    return Appearance(side, float(light - dark), _sharpness(grey), _flatness(product, grey), resized(product, 6, 12))


def _sharpness(grey: np.ndarray) -> float:
    """In the worse direction, since a shaken camera blurs only one."""
    fine, coarse = (cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur) for blur in (0.6, 2.5))

    def edges(picture: np.ndarray, axis: int) -> float:
        return float(np.percentile(np.abs(np.diff(picture, axis=axis)), 99.5)) + 1e-3

    return min(edges(fine, axis) / edges(coarse, axis) for axis in (0, 1))


def _flatness(pixels: np.ndarray, grey: np.ndarray) -> float:
    if np.mean(np.ptp(pixels, axis=2) > _TINT) > 0.01:
        return 0.0
    counts = np.bincount(grey[cv2.absdiff(grey, np.full_like(grey, grey[0, 0])) > 6], minlength=256)
    return float(np.convolve(counts[_BLACK:], np.ones(3)).max() / max(1, counts.sum()))
