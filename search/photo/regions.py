"""Finds every product in a photo: a detector's boxes, each glanced at, and the promising ones read and overlaid."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.words.reader import Effort, Reading
from packlens.photos import WHOLE, Photo
from packlens.records import Box
from packlens.search.photo import looks
from packlens.search.photo.aim import in_frame
from packlens.search.photo.sighting import Sighting, sight
from packlens.search.snapshot import Snapshot

MAX_BOXES, MAX_REGIONS = 120, 48
_MIN_SIDE = 30  # Pixels of the original.
_PACK = Effort(side=256, lines=5, upside_down=False)
_EQUAL = 0.9  # The visual cosine from which packs side by side are taken for the same product.
_WITHIN = 0.8
_QUARTERS = [(x, y, x + 0.65, y + 0.65) for x, y in itertools.product((0, 0.35), repeat=2)]


def find(snapshot: Snapshot, photo: Photo) -> list[Sighting]:
    """Those of the likeliest regions, from top to bottom. The snapshot has no filters."""
    model, extractor = snapshot.model, snapshot.model.extractor
    found = model.detector(photo.pixels)[0]
    size = np.subtract(photo.frame[2:], photo.frame[:2])
    boxes = found[((found[:, 2:] - found[:, :2]) * size).min(1) >= _MIN_SIDE][:MAX_BOXES]
    if not len(boxes):
        return []
    parts = list(map(_cutter(photo), boxes.tolist()))
    visuals = _with_equals(
        boxes, np.stack(extractor.side_by_side(lambda part: extractor.visual([part.pixels])[0], parts))
    )
    glances = [
        looks.look_at(model, part, 0, False, part.pixels, visual, Reading(()))
        for part, visual in zip(parts, visuals, strict=True)
    ]
    likeliest = sorted(glances, key=lambda look: -snapshot.nearest(look.descriptor, 1)[0].cosine)[:MAX_REGIONS]
    readings = extractor.side_by_side(lambda look: extractor.reader.read(look.pixels, _PACK), likeliest)
    regions = [sight(snapshot, looks.read_again(model, *pair)) for pair in zip(likeliest, readings, strict=True)]
    kept: list[Sighting] = []
    for seen in sorted(regions, key=lambda seen: -seen.merit):
        if not any(_nested(seen.look.photo.frame, other.look.photo.frame) for other in kept):
            kept.append(seen)
    return sorted(kept, key=lambda seen: seen.look.photo.frame[1::-1])


def _nested(first: Box, second: Box) -> bool:
    """Whether one lies mostly within the other, as a label's box does within its bottle's."""
    starts, ends = np.array([first[:2], second[:2]]), np.array([first[2:], second[2:]])
    return bool((ends.min(0) - starts.max(0)).clip(0).prod() > _WITHIN * (ends - starts).prod(1).min())


def _cutter(photo: Photo) -> Callable[[Box], Photo]:
    """Cuts boxes, in fractions, from a few closer decodings, since one for each box would take too long."""
    closer = functools.cache(lambda quarter: photo if quarter == WHOLE else photo.part(in_frame(quarter, photo)))
    reduced = photo.frame[2] - photo.frame[0] > 1.1 * photo.pixels.shape[1]

    def cut(box: Sequence[float]) -> Photo:
        holding = (
            q for q in _QUARTERS if reduced and q[0] <= box[0] and q[1] <= box[1] and box[2] <= q[2] and box[3] <= q[3]
        )
        quarter = next(holding, WHOLE)
        pixels = closer(quarter).pixels
        scale = np.array(pixels.shape[1::-1]) / np.subtract(quarter[2:], quarter[:2])
        (left, top), (right, bottom) = ((np.reshape(box, (2, 2)) - quarter[:2]) * scale).astype(int)
        frame = in_frame((box[0], box[1], box[2], box[3]), photo)
        return dataclasses.replace(photo, pixels=pixels[top : bottom + 1, left : right + 1].copy(), frame=frame)

    return cut


def _with_equals(boxes: np.ndarray, visuals: np.ndarray) -> np.ndarray:
    """Each pack's visual feature, joined by those of equal ones beside it: glare and creases differ between them."""
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    beside = (np.abs(centres[:, None] - centres) < sides[:, None] * (2.5, 0.4)).all(2)
    weights = 0.5 * (beside & (unit(visuals) @ unit(visuals).T > _EQUAL)) + 0.5 * np.eye(len(boxes))
    return (weights @ visuals / weights.sum(1, keepdims=True)).astype(np.float32)
