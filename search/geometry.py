"""Lays a catalog photo over the query by local features and a homography, and compares the two there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.views import cut_out

_AREA = 340**2  # Pixels that SIFT sees. Its time grows with them.
_PACKSHOT_AREA = 210**2
_POINTS = 700
_RATIO = 0.85  # Lowe's test, loose because a shelf repeats a label.
_MIN_INLIERS = 7  # Chance gives up to about six.
_CELL = 12


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`points` (n, 2) and RootSIFT `patches` (n, 128) on `pixels`; `mask` marks the product, as far as known."""

    pixels: np.ndarray
    mask: np.ndarray
    points: np.ndarray
    patches: np.ndarray


@dataclass(frozen=True)
class Overlay:
    """`pattern` and `colour` are 1 where the aligned labels agree. All is 0 where they cannot be aligned."""

    inliers: int = 0
    pattern: float = 0.0
    colour: float = 0.0


def landmarks(pixels: np.ndarray) -> Landmarks:
    product = cut_out(pixels)
    area = _AREA if product is None else _PACKSHOT_AREA
    image = pixels if product is None else product
    scale = min(math.sqrt(area / (image.shape[0] * image.shape[1])), 1000 / max(image.shape))
    image = resized(image, max(16, image.shape[1] * scale), max(16, image.shape[0] * scale))
    pixels = np.ascontiguousarray(image[..., :3])
    mask = np.ones(image.shape[:2], bool) if product is None else image[..., 3] > 200
    found, patches = cv2.SIFT.create(_POINTS, contrastThreshold=0.03).detectAndCompute(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None
    )
    patches = np.zeros((0, 128), np.float32) if patches is None else patches
    patches = np.sqrt(patches / np.maximum(patches.sum(1, keepdims=True), 1))
    return Landmarks(pixels, mask, np.array([point.pt for point in found], np.float32).reshape(-1, 2), patches)


def overlay(query: Landmarks, known: Landmarks) -> Overlay:
    if min(len(query.points), len(known.points)) < _MIN_INLIERS:
        return Overlay()
    pairs = cv2.BFMatcher(cv2.NORM_L2).knnMatch(query.patches, known.patches, 2)
    good = sorted(
        (best.distance / second.distance, best.queryIdx, best.trainIdx)
        for best, second in pairs
        if best.distance < _RATIO * second.distance
    )
    if len(good) < _MIN_INLIERS:
        return Overlay()
    here, there = query.points[[pair[1] for pair in good]], known.points[[pair[2] for pair in good]]
    warp, agrees = cv2.findHomography(there, here, cv2.USAC_PROSAC, 4.0, maxIters=1000)
    if warp is None:
        return Overlay()
    anchors = there[agrees.ravel() > 0]
    inliers = min(len(np.unique(points.round(), axis=0)) for points in (anchors, here[agrees.ravel() > 0]))
    if inliers < _MIN_INLIERS or not _plausible(warp, anchors.mean(0)):
        return Overlay()
    return Overlay(inliers, *_agreement(query, known, warp, anchors))


def _plausible(warp: np.ndarray, centre: np.ndarray) -> bool:
    """Whether the warp, around `centre`, neither mirrors nor flattens the label."""
    origin, right, down = cv2.perspectiveTransform((centre + np.array([[0, 0], [1, 0], [0, 1]]))[None], warp)[0]
    local = np.column_stack([right - origin, down - origin])
    if not np.isfinite(local).all() or np.linalg.det(local) <= 0:
        return False
    most, least = np.linalg.svd(local, compute_uv=False)
    return bool(least > 0.15 and most < 6 and most < 3.5 * least)


def _agreement(query: Landmarks, known: Landmarks, warp: np.ndarray, anchors: np.ndarray) -> tuple[float, float]:
    size = known.pixels.shape[1::-1]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    seen = cv2.warpPerspective(query.pixels, warp, size, flags=flags)
    covered = cv2.warpPerspective(query.mask.astype(np.uint8), warp, size, flags=flags) > 0
    near: np.ndarray = np.zeros(known.mask.shape, np.uint8)
    if known.mask.all():  # A scene: only the part around the matches is known to be the product.
        cv2.fillConvexPoly(near, cv2.convexHull(anchors.astype(np.int32)), (1,))
        near = cv2.dilate(near, np.ones((31, 31), np.uint8))
    else:
        near[:] = known.mask
    region = covered & (near > 0)
    if region.sum() < 200:
        return 0.0, 0.0
    a, b = (cv2.GaussianBlur(image, (0, 0), 1.5).astype(np.float32) for image in (seen, known.pixels))
    grey_a, grey_b = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (a, b))
    grey_a, grey_b = (grey - cv2.blur(grey, (_CELL, _CELL)) for grey in (grey_a, grey_b))
    both, only_a, only_b = (cv2.blur(x, (_CELL, _CELL))[region] for x in (grey_a * grey_b, grey_a**2, grey_b**2))
    pattern = (both / np.sqrt((only_a + 4) * (only_b + 4)) * np.sqrt(only_b + 1)).sum() / np.sqrt(only_b + 1).sum()
    # Shop light shifts every hue alike, so the typical shift is taken out first.
    shift = np.log(a[region][::7] + 20) - np.log(b[region][::7] + 20)
    shift -= shift.mean(1, keepdims=True)
    shift -= np.median(shift, axis=0)
    return float(pattern), float(np.exp(-(shift**2).sum(1) / 0.04).mean())
