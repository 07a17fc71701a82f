"""What speaks against accepting a shopper's photo: it looks like another product, or repeats an accepted photo."""

import cv2
import numpy as np

from packlens import photos
from packlens.encoder.arrays import resized
from packlens.indexer.store import notes
from packlens.indexer.store.database import Connection
from packlens.search.answer import SearchResult

_SIDE = 400  # Pixels. A crop of a tenth of the area still has enough points.
_MIN_POINTS = 8  # That agree on one shift, scale and turn. Chance gives up to about six.
_COPY_FROM = 0.9  # On shop photos of cartons, crops that were saved again give over 0.97, and second shots under 0.77.


def doubt(connection: Connection, jpeg: bytes, product: str, state: notes.State, found: SearchResult) -> str:
    """A sentence for the manager, or "". `found` is the answer to a search with the photo."""
    families = [{hit.id, *(variant.id for variant in hit.variants)} for hit in found.results]
    ours = _Picture(jpeg)
    for note in notes.with_photos(connection, {product, ""}.union(*families)):
        clashes = note.state != state or note.product != product
        if clashes and ours.repeats(_Picture(notes.photo(connection, note.id)[1])):
            use = "learnt from" if note.state == "learnt" else "kept as a test"
            harm = "One photo cannot show both." if note.state == state else "A test on a learnt photo proves nothing."
            return f"This photo is a near copy of one that is {use} for {note.product or 'no product'}. {harm}"
    likely = families[: {"match": 1, "choose": len(found.choices)}.get(found.verdict or "", 0)]
    if state == "learnt" and likely and not any(product in family for family in likely):
        first = found.results[0]
        return (
            f"This photo looks like {first.title or first.id}, and not like {product}. A wrong one misleads searches."
        )
    return ""


class _Picture:
    def __init__(self, jpeg: bytes) -> None:
        pixels = photos.decode(jpeg).pixels
        scale = _SIDE / max(pixels.shape[:2])
        self.grey = cv2.cvtColor(resized(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale), cv2.COLOR_RGB2GRAY)
        found, self.patches = cv2.SIFT.create().detectAndCompute(self.grey, None)
        self.points = np.array([point.pt for point in found], np.float32)

    def repeats(self, other: "_Picture") -> bool:
        """Whether the two are the same wherever they overlap, as a crop is. A second shot has moved between them."""
        if min(len(self.points), len(other.points)) < _MIN_POINTS:
            return False
        pairs = cv2.BFMatcher(crossCheck=True).match(self.patches, other.patches)
        here, there = self.points[[pair.queryIdx for pair in pairs]], other.points[[pair.trainIdx for pair in pairs]]
        if len(pairs) < _MIN_POINTS:
            return False
        move, agrees = cv2.estimateAffinePartial2D(here, there)
        if move is None or agrees.sum() < _MIN_POINTS:
            return False
        if np.linalg.det(move[:, :2]) > 1:  # They are compared at the scale of the less detailed one.
            return _likeness(other.grey, self.grey, cv2.invertAffineTransform(move)) >= _COPY_FROM
        return _likeness(self.grey, other.grey, move) >= _COPY_FROM


def _likeness(moved: np.ndarray, fixed: np.ndarray, move: np.ndarray) -> float:
    """The correlation of two pictures' fine detail where they overlap."""
    size = fixed.shape[::-1]
    inside = cv2.erode(cv2.warpAffine(np.ones_like(moved), move, size), np.ones((9, 9), np.uint8)) > 0
    pair = (
        cv2.warpAffine(moved, move, size, borderMode=cv2.BORDER_REPLICATE).astype(np.float32),
        fixed.astype(np.float32),
    )
    first, second = ((cv2.GaussianBlur(grey, (0, 0), 1.5) - cv2.GaussianBlur(grey, (0, 0), 4))[inside] for grey in pair)
    return float(first @ second / max(1e-6, np.linalg.norm(first) * np.linalg.norm(second)))
