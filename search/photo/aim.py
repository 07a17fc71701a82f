"""Which of several objects in a photo the shopper aimed at."""

import logging

import numpy as np

from packlens.encoder.words.terms import centrality
from packlens.errors import ModelError
from packlens.indexer.loaded_model import LoadedModel
from packlens.photos import WHOLE, Photo
from packlens.records import Box
from packlens.search.photo import layout
from packlens.search.photo.looks import Look

_log = logging.getLogger(__name__)

_FILLS = 0.5  # Of the frame's area. A larger object was seen well enough at the glance.
_CENTRAL = 0.5
_MARGIN = 0.06  # Of a box's sides, each way.


def aimed_at(model: LoadedModel, look: Look, *, detect: bool) -> Photo | None:
    """The picture in a screenshot, or else, to `detect`, the large central one of several packs.

    None where it is the whole photo.
    """
    if picture := layout.picture_in_page(look.pixels, look.lines):
        return look.photo.part(in_frame(picture, look.photo))
    if not (detect and layout.shows_several(look.lines, 3)):  # Of two, neither is in the middle.
        return None
    try:
        boxes, scores = model.detector(look.pixels)
    except ModelError as error:
        _log.warning("A photo of several packs was answered as a whole, because the detector is missing. %s", error)
        return None
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    central = np.array([centrality(box, WHOLE) for box in boxes.tolist()])
    weights = np.sqrt(scores) * areas * central**3 * (central > _CENTRAL)
    if weights.any() and areas[weights.argmax()] < _FILLS:
        return look.photo.part(in_frame(widened(boxes[weights.argmax()]), look.photo))
    return None


def widened(box: np.ndarray) -> Box:
    """A box in fractions, with a little of its surroundings."""
    margin = _MARGIN * (box[2:] - box[:2])
    left, top, right, bottom = (box + np.concatenate([-margin, margin])).clip(0, 1).tolist()
    return left, top, right, bottom


def in_frame(box: Box, photo: Photo) -> Box:
    """From fractions of a photo's pixels to pixels of its original."""
    x, y, width, height = (
        photo.frame[0],
        photo.frame[1],
        photo.frame[2] - photo.frame[0],
        photo.frame[3] - photo.frame[1],
    )
    return (
        x + box[0] * width,
        y + box[1] * height,
        min(photo.frame[2], x + box[2] * width),
        min(photo.frame[3], y + box[3] * height),
    )
