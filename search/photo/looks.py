"""Looks at a query photo: a glance always; at its label, turned upright and zoomed in, where that leaves doubt."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.features import Features
from packlens.encoder.words.label import label_window
from packlens.encoder.words.reader import FAR, QUICK, Reading
from packlens.indexer.loaded_model import LoadedModel
from packlens.photos import Photo
from packlens.records import Box, Word
from packlens.search.evidence.overlays import Picture
from packlens.search.evidence.words import Print, amount, print_of
from packlens.search.photo import layout

_CLOSER_LOOKS = 4
_LABEL_BELOW = 0.7  # Of the frame's area. A larger label was seen well enough at the glance.
_LEGIBLE = 0.5  # The amount of one full word near the centre. With less, the print may be too small for a glance.


@dataclass(frozen=True, eq=False)
class Look:
    """`pixels` is `photo` after `turns` quarter turns, and then perhaps `mirrored`.

    `words` have their boxes in the original photo, and those of `reading` and `print` in `pixels`.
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
    picture: Picture

    @property
    def lines(self) -> Sequence[Box]:
        """The boxes in `pixels` of all print, read or not."""
        return self.reading.lines or [word.box for word in self.reading.words]

    @property
    def has_detail(self) -> bool:
        """Whether a part of it would show more than a glance at the whole does."""
        return self.pixels.shape[0] * self.pixels.shape[1] > 2 * QUICK.side**2

    @property
    def label_seen(self) -> bool:
        return self.features.label is not None

    def in_original(self, box: Box) -> Box:
        return _in_original(box, self.features.size, self.turns, self.mirrored, self.photo.frame)


def glance(model: LoadedModel, photo: Photo, turns: int = 0, mirrored: bool = False) -> Look:
    pixels = np.ascontiguousarray(np.rot90(photo.pixels, turns)[:, :: -1 if mirrored else 1])
    return look_at(model, photo, turns, mirrored, pixels, *model.extractor.glance(pixels))


def read_again(model: LoadedModel, look: Look, reading: Reading, label: np.ndarray | None = None) -> Look:
    return look_at(model, look.photo, look.turns, look.mirrored, look.pixels, look.features.visual, reading, label)


def at_label(model: LoadedModel, look: Look) -> Look | None:
    """The same look, joined by the label at the networks' full resolution. None where that would show no more."""
    if look.label_seen or not (look.has_detail and look.lines):
        return None
    rows, columns = label_window(look.picture.print, look.features.size)
    pixels = np.ascontiguousarray(look.pixels[rows, columns])
    if pixels.size > _LABEL_BELOW * look.pixels.size:
        return None
    label, read = model.extractor.glance(pixels)
    closer = [word.moved(columns.start, rows.start) for word in read.words]
    others = [word for word in look.reading.words if not any(_overlap(word.box, each.box) for each in closer)]
    joined = read_again(model, look, dataclasses.replace(look.reading, words=(*closer, *others)), label)
    # The label is what was aimed at, wherever it lies, so its words are central.
    around = (columns.start - len(pixels) / 2, rows.start, columns.stop + len(pixels) / 2, rows.stop)
    central = print_of(joined.reading.words, around)
    both = {term: max(each, central[term], key=lambda e: e.centrality) for term, each in joined.print.items()}
    return dataclasses.replace(joined, print=both, picture=look.picture)


def ever_closer(model: LoadedModel, first: Look) -> Iterator[Look]:
    """Looks that are turned upright or zoomed in, for as long as one could show something new."""
    look, strained = first, False
    for _ in range(_CLOSER_LOOKS):
        legible = amount(look.print) >= _LEGIBLE
        zooms = look.has_detail and (look.photo is first.photo or not legible)
        region = layout.small_label([look.in_original(box) for box in look.lines], look.photo.frame) if zooms else None
        if region or look.reading.turns:
            photo = look.photo.part(region) if region else look.photo
            look, strained = glance(model, photo, (look.turns + look.reading.turns) % 4), False
        elif look.has_detail and not legible and not strained:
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
    picture = Picture(lambda: pixels, [word.box for word in reading.words] or reading.lines)
    printed = print_of(reading.words, (0, 0, *size))
    return Look(photo, turns, mirrored, pixels, features, described.descriptor, words, printed, reading, picture)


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
