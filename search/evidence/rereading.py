"""Reads a missing or stray word again, where the overlay says that it should be on the other photo.

Most such words were only overlooked by the reader's detector. Those that are left, and above all those in whose
place another word stands, tell a sibling.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from rapidfuzz import fuzz

from packlens.encoder.words.terms import terms
from packlens.records import Box, Word
from packlens.search.evidence.geometry import Overlay
from packlens.search.evidence.spelling import is_number
from packlens.search.evidence.words import Agreement, Print, clearness

_WORDS = 3  # Of each side, the strongest. Each may cost one call of the recogniser.
_WORTH_READING = 0.2  # A weaker sign decides nothing.
_HEIGHT = 32  # Pixels, to which a word is scaled.
_REACH = np.array([40, 24])  # Pixels, across and down, by which a flat overlay may miss a word on a round bottle.
_SLACK = np.array([10, 3])  # Pixels around a word that are read with it.
_LOCATED = 0.45  # The correlation from which a place is taken for the word's own.
_SAME_SHAPE = (0.6, 0.8)  # The correlation up to which two words may be any, and from which they are the same.
_LEGIBLE = (7, 12)  # The height in pixels up to which no word can be read on a photo, and from which any.
_ALIKE = (45, 75)  # Percent of letters in common up to which a reading is another word, and from which the same.
_CLEARLY_ALIKE = (68, 82)  # The same for a reading that the reader is sure of.

LineReader = Callable[[np.ndarray], Sequence[Word]]


@dataclass(frozen=True)
class _Finding:
    """From 0 to 1, how surely a term is in its place, and whether it would be legible there; and the words that are."""

    sameness: float
    legibility: float
    words: Sequence[Word] = ()

    @property
    def absence(self) -> float:
        return (1 - self.sameness) * self.legibility


@dataclass(frozen=True, eq=False)
class _Direction:
    """From the photo that has a word to the `other`, where `warp` takes it."""

    own: np.ndarray
    other: np.ndarray
    warp: np.ndarray
    read: LineReader

    def look_for(self, term: str, box: Box) -> _Finding:
        word, around = _cut(self.own, box, np.eye(3), np.zeros(2)), _cut(self.other, box, self.warp, _REACH)
        likeness = cv2.matchTemplate(_smooth(around), _smooth(word), cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(likeness[_SLACK[1] : -_SLACK[1], _SLACK[0] : -_SLACK[0]])
        # One digit changes a number, and hardly its shape.
        by_shape = 0 if is_number(term) else float(np.interp(best, _SAME_SHAPE, (0, 1)))
        if (finding := _Finding(by_shape, _legibility(box, self.warp))).absence < _WORTH_READING:
            return finding
        left, top = place if best >= _LOCATED else _REACH - _SLACK
        height, width = word.shape[:2] + 2 * _SLACK[::-1]
        there = self.read(around[top : top + height, left : left + width].copy())
        roughly = 1 - (1 - by_shape) * (1 - _sameness(term, there, _ALIKE))
        # A clear reading is believed: MANGO has the shape of ORANGE and most of its letters, and is not it.
        clear = min(map(clearness, there), default=0)
        sameness = clear * _sameness(term, there, _CLEARLY_ALIKE) + (1 - clear) * roughly
        return _Finding(sameness, finding.legibility, there)


def reread(
    agreement: Agreement,
    query: Print,
    overlay: Overlay,
    ours: np.ndarray,
    theirs: Callable[[], np.ndarray],
    read: LineReader,
) -> Agreement:
    """`ours` are the query's pixels, and `theirs` gives those of the catalog's photo."""
    agreed, missing = dict(agreement.agreed), dict(agreement.missing)
    # What lies beside the pack, such as a price tag, is dropped.
    stray = {term: sign for term, sign in agreement.stray.items() if overlay.covers(query[term].word.box)}
    replaced = {term: (number, sign) for term, (number, sign) in agreement.replaced.items() if number in stray}
    # Only these count for the verdict. They are read again, the strongest first.
    lacked = _strongest({term: sign for term, sign in missing.items() if term in agreement.naming})
    extra = _strongest({term: sign for term, sign in stray.items() if not is_number(term)})
    known = theirs() if lacked or extra else ours
    to_query = _Direction(known, ours, overlay.warp, read)
    to_known = _Direction(ours, known, np.linalg.pinv(overlay.warp), read)
    for term in extra:
        stray[term] *= to_known.look_for(term, query[term].word.box).absence
    for term in lacked:
        finding = to_query.look_for(term, agreement.wording.label[term].word.box)
        agreed[term] = max(agreed.get(term, 0), finding.sameness)
        missing[term] *= finding.absence
        earlier = [replaced.pop(term)] if term in replaced else []
        # Another of its own words in that place shows only that the overlay is off.
        others = [(w.text, missing[term] * clearness(w)) for w in finding.words if not agreement.wording.has(w.text)]
        if finding.sameness < 1 and (others or earlier):
            replaced[term] = max(others + earlier, key=lambda other: other[1])
    return dataclasses.replace(agreement, agreed=agreed, missing=missing, stray=stray, replaced=replaced)


def _cut(pixels: np.ndarray, box: Box, warp: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """What lies on `pixels` where `warp` takes a box, scaled to `_HEIGHT`, with a margin across and down."""
    left, top, right, bottom = box
    scale = max(1, bottom - top, (right - left) / 20) / _HEIGHT
    to_box = np.array([[scale, 0, left - scale * margin[0]], [0, scale, top - scale * margin[1]], [0, 0, 1]])
    size = np.add((max(4, round((right - left) / scale)), _HEIGHT), 2 * margin).astype(int).tolist()
    return cv2.warpPerspective(pixels, warp @ to_box, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def _smooth(pixels: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 1)


def _strongest(signs: Mapping[str, float]) -> list[str]:
    return sorted((term for term in signs if signs[term] >= _WORTH_READING), key=lambda term: -signs[term])[:_WORDS]


def _sameness(term: str, there: Sequence[Word], percents: tuple[int, int]) -> float:
    """From 0 to 1. The place is known, so half a word is enough to recognise it by. A number must be whole."""
    parts = [part for word in there for part in terms(word.text)]
    if is_number(term):
        return float(term in parts)
    text = "".join(parts)
    alike = fuzz.partial_ratio if 2 * len(text) >= len(term) else fuzz.ratio
    return float(np.interp(alike(term, text), percents, (0, 1)))


def _legibility(box: Box, warp: np.ndarray) -> float:
    """From 0 to 1: whether a word in this box would be large enough to read where `warp` takes it."""
    top, bottom = cv2.perspectiveTransform(np.array([[box[:2], (box[0], box[3])]], float), warp)[0]
    return float(np.interp(np.linalg.norm(bottom - top), _LEGIBLE, (0, 1)))
