"""Looks at a query photo: a glance always; at its label, turned upright and zoomed in, where that leaves doubt."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.features import Features
from packlens.encoder.words.label import label_window
from packlens.encoder.words.reader import FAR, QUICK, Reading
from packlens.indexer.loaded_model import LoadedModel
from packlens.photos import Photo
from packlens.records import Box, Word
from packlens.search.evidence import geometry
from packlens.search.evidence.words import Print, information
from packlens.search.photo import layout

_CLOSER_LOOKS = 4
_LABEL_BELOW = 0.7  # Of the frame's area. A larger label was seen well enough at the glance.
_LEGIBLE = 1.0  # Full words near the centre. With fewer, the print may be too small for a glance.


@dataclass(frozen=True, eq=False)
class Look:
    """`pixels` is `photo` after `turns` quarter turns, and then perhaps `mirrored`.

    `words` have their boxes in the original photo, and those of `reading` in `pixels`. After a look at the label,
    `label` has its pixels and the words read on them.
    """

    photo: Photo
    turns: int
    mirrored: bool
    pixels: np.ndarray
    features: Features
    descriptor: np.ndarray
    words: tuple[Word, ...]
    print: Print
    reading: Reading
    label: tuple[np.ndarray, tuple[Word, ...]] | None = None

    @property
    def lines(self) -> Sequence[Box]:
        """The boxes in `pixels` of all print, read or not."""
        return self.reading.lines or [word.box for word in self.reading.words]

    @functools.cached_property
    def unseen_label(self) -> tuple[slice, slice] | None:
        """The label's rows and columns, where a look at those would show more than this one does."""
        if self.label or not (_has_detail(self) and self.lines):
            return None
        window = label_window([word.box for word in self.reading.words] or self.lines, self.features.size)
        return window if self.pixels[window].size <= _LABEL_BELOW * self.pixels.size else None

    def in_original(self, box: Box) -> Box:
        return _in_original(box, self.features.size, self.turns, self.mirrored, self.photo.frame)

    @functools.cached_property
    def landmarks(self) -> geometry.Landmarks:
        return geometry.landmarks(*self.label or (self.pixels, self.reading.words))


def glance(model: LoadedModel, photo: Photo, turns: int = 0, mirrored: bool = False) -> Look:
    pixels = np.ascontiguousarray(np.rot90(photo.pixels, turns)[:, :: -1 if mirrored else 1])
    return look_at(model, photo, turns, mirrored, pixels, *model.extractor.glance(pixels))


def read_again(model: LoadedModel, look: Look, reading: Reading, label: np.ndarray | None = None) -> Look:
    return look_at(model, look.photo, look.turns, look.mirrored, look.pixels, look.features.visual, reading, label)


def at_label(model: LoadedModel, look: Look) -> Look | None:
    """The same look, joined by the label at the networks' full resolution. None where that would show no more."""
    if not look.unseen_label:
        return None
    reading, (rows, columns) = look.reading, look.unseen_label
    pixels = np.ascontiguousarray(look.pixels[rows, columns])
    label, read = model.extractor.glance(pixels)
    closer = [word.moved(columns.start, rows.start) for word in read.words]
    others = [word for word in reading.words if not any(_overlap(word.box, each.box) for each in closer)]
    reading = dataclasses.replace(reading, words=(*closer, *others))
    joined = read_again(model, look, reading, label)
    both = look.print.joined(
        Print.of(read.words, (-len(pixels) / 2, 0, pixels.shape[1] + len(pixels) / 2, len(pixels)))
    )
    return dataclasses.replace(joined, print=both, label=(pixels, read.words))


def ever_closer(model: LoadedModel, first: Look) -> Iterator[Look]:
    """Looks that are turned upright or zoomed in, for as long as one could show something new."""
    look, strained = first, False
    for _ in range(_CLOSER_LOOKS):
        legible = information(list(look.print.weights)) @ list(look.print.weights.values()) >= _LEGIBLE
        has_detail = _has_detail(look)
        zooms = has_detail and (look.photo is first.photo or not legible)
        region = layout.small_label([look.in_original(box) for box in look.lines], look.photo.frame) if zooms else None
        if region or look.reading.turns:
            photo = look.photo.part(region) if region else look.photo
            look, strained = glance(model, photo, (look.turns + look.reading.turns) % 4), False
        elif has_detail and not legible and not strained:
            reading = model.extractor.reader.read(look.pixels, FAR)
            look, strained = read_again(model, look, reading), True
        else:
            return
        yield look


def look_at(
    model: LoadedModel,
    photo: Photo,
    turns: int,
    mirrored: bool,
    pixels: np.ndarray,
    visual: np.ndarray,
    reading: Reading,
    label: np.ndarray | None = None,
) -> Look:
    size = pixels.shape[1], pixels.shape[0]
    features = Features(visual, reading.words, size, label=label)
    described = model.network.describe(features)
    words = tuple(
        dataclasses.replace(w, box=_in_original(w.box, size, turns, mirrored, photo.frame)) for w in described.words
    )
    return Look(
        photo,
        turns,
        mirrored,
        pixels,
        features,
        described.descriptor,
        words,
        Print.of(reading.words, (0, 0, *size)),
        reading,
    )


def _has_detail(look: Look) -> bool:
    return look.pixels.shape[0] * look.pixels.shape[1] > 2 * QUICK.side**2


def _overlap(first: Box, second: Box) -> bool:
    """Whether the centre of one lies in the other."""
    return any(
        all(b[i] <= (a[i] + a[i + 2]) / 2 <= b[i + 2] for i in (0, 1)) for a, b in ((first, second), (second, first))
    )


def _in_original(box: Box, size: tuple[int, int], turns: int, mirrored: bool, frame: Box) -> Box:
    left, top, right, bottom = box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]
    if mirrored:
        left, right = 1 - right, 1 - left
    for _ in range(turns):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    x, y, width, height = frame[0], frame[1], frame[2] - frame[0], frame[3] - frame[1]
    return (
        round(x + left * width),
        round(y + top * height),
        round(x + right * width),
        round(y + bottom * height),
    )
