"""Finds packaged goods in a photo with OWL-ViT, which needs no training on the catalog."""

import cv2
import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.runtime import DYNAMIC_INT8, Network
from packlens.encoder.towers.converted import converted

DETECTOR = "google/owlvit-base-patch32"
SIDE = 768
GOODS = ("bottle", "milk carton", "box", "bag of chips", "packet", "can", "jar", "product package", "shoe", "toy")
"""What it is asked for. They are built into the conversion."""
# Scores are low on a full shelf. At these, 97% and 90% of the packs on two sets of development shelves have a box.
_LEAST, _LEAST_SHARE = 0.005, 0.05
_SAME_OBJECT = 0.3  # Overlap over union.


class Detector:
    def __init__(self) -> None:
        self._network = Network(converted("detection", DETECTOR) / "model.xml", DYNAMIC_INT8)

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (n, 4) in fractions of the photo, one per object, and their scores (n,), best first."""
        found, scores = (output[0] for output in self._network(resized(pixels, SIDE, SIDE)[None]))
        starts, ends = (found[:, :2] - found[:, 2:] / 2).clip(0, 1), (found[:, :2] + found[:, 2:] / 2).clip(0, 1)
        least = max(_LEAST, _LEAST_SHARE * float(scores.max()))
        kept = list(cv2.dnn.NMSBoxes(np.hstack([starts, ends - starts]).tolist(), scores.tolist(), least, _SAME_OBJECT))
        starts, ends, scores = starts[kept], ends[kept], scores[kept]
        shared = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)).clip(0).prod(2)
        holds = (shared > 0.75 * (ends - starts).prod(1)) & (scores > 0.7 * scores[:, None])
        single = holds.sum(1) < 3  # Itself and two others make a row of packs.
        return np.hstack([starts, ends])[single], scores[single]
