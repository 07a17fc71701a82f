"""Where a photo's label is: the square that the backbone sees at its full resolution."""

from collections.abc import Sequence

import numpy as np

from packlens.records import Box

_REACH = 0.6  # Print belongs to a word's block within this many times that word's length.
_MARGIN = 1.25
_SMALLEST = 0.2  # Of the photo's longer side.
_WORDLESS = 0.6  # Of the longer side. With no print to go by, the middle of the photo stands in.


def label_window(print_boxes: Sequence[Box], size: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns around the largest central block of print, for a photo's width and height."""
    frame = np.array(size, float)
    centre, side = frame / 2, _WORDLESS * frame.max()
    if print_boxes:
        boxes = np.array(print_boxes, float)
        starts, ends = boxes[:, :2], boxes[:, 2:]
        centres, lengths = (starts + ends) / 2, (ends - starts).max(1)
        gaps = np.maximum(starts[:, None] - ends, starts - ends[:, None]).max(2)
        near = gaps <= _REACH * lengths[:, None]
        central = np.exp(-(((centres / frame - 0.5) / (0.33, 0.6)) ** 2).sum(1))
        block = near[((near @ np.sqrt((ends - starts).prod(1) * lengths)) * (0.1 + central)).argmax()]
        low, high = starts[block].min(0), ends[block].max(0)
        centre, side = (low + high) / 2, max(_MARGIN * (high - low).max(), _SMALLEST * frame.max())
    sides = np.minimum(side, frame)
    start = np.clip(centre - sides / 2, 0, frame - sides)
    (left, top), (right, bottom) = np.floor(start).astype(int), np.ceil(start + sides).astype(int)
    return slice(top, bottom), slice(left, right)
