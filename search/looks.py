"""Looks at a query photo: a glance always; a closer look, turned upright and zoomed in, where that leaves doubt."""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from packlens.encoder.features import Features
from packlens.encoder.reader import FAR, QUICK, Reading
from packlens.indexer.loaded_model import LoadedModel
from packlens.photos import Photo
from packlens.records import Box, Word
from packlens.search.evidence import geometry
from packlens.search.evidence.words import centrality, information, weighted_terms

_CLOSER_LOOKS = 4
_LEGIBLE = 1.0  # Full words near the centre. With fewer, the print may be too small for a glance.
_ZOOM_BELOW = 0.6  # Zoom only where the label's surroundings span less than this share of the frame.
_SURROUNDINGS = 2.4  # A product is about this many times as large as its block of words.


@dataclass(frozen=True, eq=False)
class Look:
    """`pixels` is `photo` after `turns` quarter turns. `words` have their boxes in the original photo, and
    those of `reading` in `pixels`."""

    photo: Photo
    turns: int
    pixels: np.ndarray
    features: Features
    descriptor: np.ndarray
    words: tuple[Word, ...]
    terms: dict[str, float]
    reading: Reading

    @functools.cached_property
    def landmarks(self) -> geometry.Landmarks:
        return geometry.landmarks(self.pixels, self.reading.words)


def glance(model: LoadedModel, photo: Photo, turns: int = 0) -> Look:
    pixels = np.ascontiguousarray(np.rot90(photo.pixels, turns))
    return look_at(model, photo, turns, pixels, *model.extractor.glance(pixels))


def ever_closer(model: LoadedModel, first: Look) -> Iterator[Look]:
    """The first look, then closer ones for as long as one could show something new. The caller stops when sure."""
    yield first
    look, strained = first, False
    for _ in range(_CLOSER_LOOKS):
        legible = information(list(look.terms)) @ list(look.terms.values()) >= _LEGIBLE
        has_detail = look.pixels.shape[0] * look.pixels.shape[1] > 2 * QUICK.side**2
        region = _label_region(look) if has_detail and (look.photo is first.photo or not legible) else None
        if region or look.reading.turns:
            photo = look.photo.part(region) if region else look.photo
            look, strained = glance(model, photo, (look.turns + look.reading.turns) % 4), False
        elif has_detail and not legible and not strained:
            reading = model.extractor.reader.read(look.pixels, FAR)
            look, strained = look_at(model, look.photo, look.turns, look.pixels, look.features.visual, reading), True
        else:
            return
        yield look


def look_at(
    model: LoadedModel, photo: Photo, turns: int, pixels: np.ndarray, visual: np.ndarray, reading: Reading
) -> Look:
    size = pixels.shape[1], pixels.shape[0]
    features = Features(visual, reading.words, size, np.empty((0, len(visual)), np.float32))
    described = model.network.describe(features)
    words = tuple(dataclasses.replace(w, box=_in_original(w.box, size, turns, photo.frame)) for w in described.words)
    terms = weighted_terms(reading.words, (0, 0, *size))
    return Look(photo, turns, pixels, features, described.descriptor, words, terms, reading)


def _in_original(box: Box, size: tuple[int, int], turns: int, frame: Box) -> Box:
    left, top, right, bottom = box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]
    for _ in range(turns):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    x, y, width, height = frame[0], frame[1], frame[2] - frame[0], frame[3] - frame[1]
    return (
        round(x + left * width),
        round(y + top * height),
        round(x + right * width),
        round(y + bottom * height),
    )


def _label_region(look: Look) -> Box | None:
    """A square around the block of print that the shopper most likely aimed at, if that is a small part."""
    frame, size = look.photo.frame, (look.pixels.shape[1], look.pixels.shape[0])
    lines = [_in_original(box, size, look.turns, frame) for box in look.reading.lines] or [w.box for w in look.words]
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
