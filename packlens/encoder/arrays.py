"""The two array operations that every stage needs."""

import cv2
import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., n) scaled to length 1, as float32. A zero vector stays zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def resized(pixels: np.ndarray, width: float, height: float) -> np.ndarray:
    """Pixels at another size, averaged when they shrink so that small print does not alias."""
    size = max(1, round(width)), max(1, round(height))
    shrinks = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
