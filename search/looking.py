"""Looks at a query photo: a glance always; a closer look, turned upright and zoomed in, where that leaves doubt."""

import dataclasses
import functools
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

from packlens.barcodes import gtin
from packlens.encoder.describer import Describer
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Features
from packlens.encoder.reader import CLOSE, QUICK, Reading
from packlens.photos import Photo
from packlens.records import Box, Word
from packlens.search import geometry
from packlens.search.words import centrality, weighted_terms

_ZOOM_BELOW = 0.6  # Zoom only where the label's surroundings span less than this share of the frame.
_SURROUNDINGS = 2.6  # A product is about this many times as large as its block of words.


@dataclass(frozen=True, eq=False)
class Look:
    """`pixels` is `photo` after `turns` quarter turns. `words` have their boxes in the original photo."""

    photo: Photo
    turns: int
    pixels: np.ndarray
    visual: np.ndarray
    descriptor: np.ndarray
    words: tuple[Word, ...]
    terms: dict[str, float]
    suggested_turns: int

    @functools.cached_property
    def landmarks(self) -> geometry.Landmarks:
        return geometry.landmarks(self.pixels)


def glance(extractor: Extractor, describer: Describer, photo: Photo, turns: int = 0) -> Look:
    pixels = np.ascontiguousarray(np.rot90(photo.pixels, turns))
    return look_at(describer, photo, turns, pixels, *extractor.glance(pixels))


def look_closer(extractor: Extractor, describer: Describer, first: Look) -> Look | None:
    """None where a second look could show nothing new."""
    photo = first.photo
    has_detail = photo.pixels.shape[0] * photo.pixels.shape[1] > 2 * QUICK.side**2
    if first.suggested_turns and not has_detail:
        return glance(extractor, describer, photo, first.suggested_turns)
    if not has_detail and sum(first.terms.values()) >= 1:
        return None
    close = look_at(describer, photo, 0, first.pixels, first.visual, extractor.reader.read(first.pixels, CLOSE))
    turns = close.suggested_turns or first.suggested_turns
    region = _label_region(close.words, photo.frame) if has_detail else None
    if region is None and not turns:
        return close
    zoomed = glance(extractor, describer, photo.part(region) if region else photo, turns)
    if zoomed.suggested_turns:
        return glance(extractor, describer, zoomed.photo, (turns + zoomed.suggested_turns) % 4)
    return zoomed


def barcodes(photo: Photo) -> list[str]:
    """The GTINs in a photo, the most central first."""
    grey = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY)
    kinds = zxingcpp.BarcodeFormats([zxingcpp.BarcodeFormat.EANUPC, zxingcpp.BarcodeFormat.ITF])

    def centred(code: zxingcpp.Barcode) -> float:
        start, end = code.position.top_left, code.position.bottom_right
        return centrality((start.x, start.y, end.x, end.y), (0, 0, grey.shape[1], grey.shape[0]))

    found = sorted(zxingcpp.read_barcodes(grey, kinds, try_invert=False), key=centred, reverse=True)
    return [code for code in (gtin(barcode.text) for barcode in found) if code]


def look_at(
    describer: Describer, photo: Photo, turns: int, pixels: np.ndarray, visual: np.ndarray, reading: Reading
) -> Look:
    size = pixels.shape[1], pixels.shape[0]
    described = describer.describe(Features(visual, reading.words, size, np.empty((0, len(visual)), np.float32)))
    words = tuple(dataclasses.replace(w, box=_in_original(w.box, size, turns, photo.frame)) for w in described.words)
    terms = weighted_terms(reading.words, (0, 0, *size))
    return Look(photo, turns, pixels, visual, described.descriptor, words, terms, reading.turns)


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


def _label_region(words: tuple[Word, ...], frame: Box) -> Box | None:
    """A square around the block of words that the shopper most likely aimed at, if that is a small part."""
    if not words:
        return None
    boxes = np.array([word.box for word in words], float)
    centres, lengths = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(1)
    near = np.linalg.norm(centres[:, None] - centres, axis=2) <= 2 * lengths[:, None]
    weights = np.array([len(word.text) * word.confidence * (0.2 + centrality(word.box, frame)) for word in words])
    block = boxes[near[(near @ weights).argmax()]]
    low, high = block[:, :2].min(0), block[:, 2:].max(0)
    start, end = np.array(frame[:2]), np.array(frame[2:])
    half = max(_SURROUNDINGS * (high - low).max(), 0.1 * (end - start).max()) / 2
    if 2 * half > _ZOOM_BELOW * (end - start).max():
        return None
    (left, top), (right, bottom) = (
        np.maximum((low + high) / 2 - half, start),
        np.minimum((low + high) / 2 + half, end),
    )
    return float(left), float(top), float(right), float(bottom)
