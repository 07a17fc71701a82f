"""What the arrangement of print and backdrop says about a photo, at no cost to the networks."""

from collections.abc import Sequence

import cv2
import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.words.terms import centrality
from packlens.records import Box

_ZOOM_BELOW = 0.6  # Zoom only where the label's surroundings span less than this share of the frame.
_SURROUNDINGS = 2.4  # A product is about this many times as large as its block of words.
_RIVAL = 0.6  # Of the print in the fullest column. With less, another column is only the background's.
_PAGE = 0.3  # Share of a frame in one exact colour, which no camera gives.


def small_label(lines: Sequence[Box], frame: Box) -> Box | None:
    """A square around the block of print that the shopper most likely aimed at, if that is a small part."""
    if not lines:
        return None
    boxes = np.array(lines, float)
    centres, lengths = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(1)
    near = np.linalg.norm(centres[:, None] - centres, axis=2) <= 2 * lengths[:, None]
    weights = lengths * [0.2 + centrality(box, frame) for box in lines]
    block = boxes[near[(near @ weights).argmax()]]
    low, high = block[:, :2].min(0), block[:, 2:].max(0)
    start, end = np.array(frame[:2]), np.array(frame[2:])
    # From afar, a whole bottle is detected as one squarish letter.
    whole = len(block) == 1 and (high - low).max() < 2 * (high - low).min()
    half = max((1.3 if whole else _SURROUNDINGS) * (high - low).max(), 0.1 * (end - start).max()) / 2
    if 2 * half > _ZOOM_BELOW * (end - start).max():
        return None
    (left, top), (right, bottom) = (
        np.maximum((low + high) / 2 - half, start),
        np.minimum((low + high) / 2 + half, end),
    )
    return float(left), float(top), float(right), float(bottom)


def shows_several(lines: Sequence[Box], packs: int = 2) -> bool:
    """Whether print of one size stands in columns side by side, as that of so many packs or more does."""
    if len(lines) < 2:
        return False
    boxes = np.array(lines, float)
    inks, heights = (boxes[:, 2:] - boxes[:, :2]).prod(1), (boxes[:, 2:] - boxes[:, :2]).min(1)
    above = np.minimum(boxes[:, None, 2], boxes[:, 2]) > np.maximum(boxes[:, None, 0], boxes[:, 0])
    main = above[(above @ inks).argmax()]
    return bool(inks[~main & (2 * heights >= heights[main].max())].sum() > _RIVAL * (packs - 1) * inks[main].sum())


def picture_in_page(pixels: np.ndarray, lines: Sequence[Box]) -> Box | None:
    """The main picture of a screenshot, in fractions: a solid block on one flat colour, with print outside it."""
    height, width = pixels.shape[:2]
    grey = resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), width / 4, height / 4)
    counts = np.bincount(grey.ravel())
    if counts.max() < _PAGE * grey.size:
        return None
    page, side = int(counts.argmax()), max(3, min(grey.shape) // 10)
    drawn = cv2.morphologyEx((np.abs(grey.astype(int) - page) > 2).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((2, 2)))
    blocks = cv2.connectedComponentsWithStats(cv2.morphologyEx(drawn, cv2.MORPH_OPEN, np.ones((side, side))))[2][1:]
    # A picture has many shades in it, where a banner or a block of text has few.
    shades = [
        area * (np.bincount(grey[y : y + h, x : x + w].ravel() // 16).max() < 0.6 * w * h)
        for x, y, w, h, area in blocks
    ]
    if not any(shades):
        return None
    central = [0.1 + centrality((x, y, x + w, y + h), (0, 0, width / 4, height / 4)) for x, y, w, h, _ in blocks]
    x, y, w, h = (4 * blocks[np.argmax(np.multiply(shades, central))][:4]).tolist()
    outside = sum(not (x <= (a + c) / 2 <= x + w and y <= (b + d) / 2 <= y + h) for a, b, c, d in lines)
    return (x / width, y / height, min(1, (x + w) / width), min(1, (y + h) / height)) if outside > 1 else None
