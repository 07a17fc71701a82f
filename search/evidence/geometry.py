"""Lays a catalog photo over the query by local features and a homography, and compares the two there.

Siblings share a brand's artwork, so both align. What tells them apart is whether the aligned print and colours
agree in detail. The constants were chosen on validation photos.
"""

import math
from dataclasses import dataclass, field

import cv2
import faiss
import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.views import product_mask
from packlens.indexer.index.vectors import one_thread
from packlens.records import Box

_AREA = 260**2  # Pixels that SIFT sees. More take longer and align no better.
_PACKSHOT_AREA = 190**2
_POINTS = 700
_RATIO = 0.85  # Lowe's test, loose because a shelf repeats a label.
MIN_INLIERS = 7  # Chance gives up to about six.
_MIN_SIDE, _MAX_SIDE = 32, 1000
_CELL = (14, 14)  # The patch in which print is compared.
_HUE_STEP = 0.04  # A squared difference in log chromaticity that the eye calls another colour.


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`points` (n, 2) and RootSIFT `patches` (n, 128) on `pixels`, which `to_photo` (3, 3) takes to the photo's own.

    Only a packshot has the product's `mask`. `outline` (n, 2) goes round the product on the photo, or round all of it.
    """

    pixels: np.ndarray
    mask: np.ndarray | None
    points: np.ndarray
    patches: np.ndarray
    to_photo: np.ndarray
    outline: np.ndarray


@dataclass(frozen=True, eq=False)
class Overlay:
    """`pattern` and `colour` are 1 where the aligned labels agree. All are 0 where the photos cannot be aligned.

    `warp` (3, 3) takes the catalog photo's pixels to the query's, where the label's `centre` then lies. `outline` is
    the product's on the catalog photo.
    """

    inliers: int = 0
    pattern: float = 0.0
    colour: float = 0.0
    centre: tuple[float, float] = (0, 0)
    warp: np.ndarray = field(default_factory=lambda: np.eye(3))
    outline: np.ndarray = field(default_factory=lambda: np.zeros((1, 2), np.float32))

    def covers(self, box: Box) -> bool:
        """Whether the middle of a box of the query lies on the product."""
        middle = cv2.perspectiveTransform(np.reshape(box, (1, 2, 2)).mean(1, keepdims=True), np.linalg.pinv(self.warp))
        return cv2.pointPolygonTest(self.outline, middle[0, 0].tolist(), measureDist=False) > 0


def landmarks(pixels: np.ndarray, window: tuple[slice, slice] | None = None) -> Landmarks:
    """Of a photo's product, or of the part of it within a `window` of rows and columns."""
    whole = product_mask(pixels)
    product = np.full(pixels.shape[:2], 255, np.uint8) if whole is None else whole
    outline = cv2.findContours(product, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0][:, 0].astype(np.float32)
    rows, columns = window if window and product[window].any() else (slice(0, None), slice(0, None))
    left, top, width, height = np.add(cv2.boundingRect(product[rows, columns]), (columns.start, rows.start, 0, 0))
    area = _AREA if whole is None or window else _PACKSHOT_AREA
    scale = min(math.sqrt(area / (width * height)), _MAX_SIDE / max(width, height))
    part = np.s_[top : top + height, left : left + width]
    pixels = resized(pixels[part], max(_MIN_SIDE, width * scale), max(_MIN_SIDE, height * scale))
    mask = None if whole is None else resized(whole[part], *pixels.shape[1::-1]) > 200
    to_photo = np.array([[width / pixels.shape[1], 0, left], [0, height / len(pixels), top], [0, 0, 1]])
    found, patches = cv2.SIFT.create(_POINTS, contrastThreshold=0.03).detectAndCompute(_grey(pixels), None)
    patches = np.zeros((0, 128), np.float32) if patches is None else patches
    patches = np.sqrt(patches / np.maximum(patches.sum(1, keepdims=True), 1))
    points = np.array([point.pt for point in found], np.float32).reshape(-1, 2)
    return Landmarks(pixels, mask, points, patches, to_photo, outline)


def overlay(query: Landmarks, known: Landmarks) -> Overlay:
    if min(len(query.points), len(known.points)) < MIN_INLIERS:
        return Overlay()
    with one_thread():
        distances, neighbours = faiss.knn(query.patches, known.patches, 2)
    nearest, ratios = neighbours[:, 0], distances[:, 0] / np.maximum(distances[:, 1], 1e-9)  # Of squared distances.
    good = np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < _RATIO**2)]
    if len(good) < MIN_INLIERS:
        return Overlay()
    here, there = query.points[good], known.points[nearest[good]]
    warp, agrees = cv2.findHomography(there, here, cv2.USAC_PROSAC, 4.0, maxIters=1000)
    if warp is None:
        return Overlay()
    here, there = here[agrees.ravel() > 0], there[agrees.ravel() > 0]
    inliers = min(len(np.unique(points.round(), axis=0)) for points in (here, there))
    if inliers < MIN_INLIERS or not _plausible(warp, there.mean(0)):
        return Overlay()
    if not (agreement := _compare(query, known, warp, there)):
        return Overlay()
    across, down, _ = (query.to_photo @ np.append(here.mean(0), 1)).tolist()
    between_photos = query.to_photo @ warp @ np.linalg.inv(known.to_photo)
    return Overlay(inliers, *agreement, (across, down), between_photos, known.outline)


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _plausible(warp: np.ndarray, centre: np.ndarray) -> bool:
    """Whether the warp, around `centre`, neither mirrors nor flattens the label."""
    origin, right, down = cv2.perspectiveTransform((centre + np.array([[0, 0], [1, 0], [0, 1]]))[None], warp)[0]
    local = np.column_stack([right - origin, down - origin])
    if not np.isfinite(local).all() or np.linalg.det(local) <= 0:
        return False
    most, least = np.linalg.svd(local, compute_uv=False)
    return bool(least > 0.15 and most < 6 and most < 3.5 * least)


def _compare(query: Landmarks, known: Landmarks, warp: np.ndarray, anchors: np.ndarray) -> tuple[float, float] | None:
    """Pattern and colour; None where too little overlaps."""
    mask = known.mask
    if mask is None:  # In a scene, only the part around the matches is known to be the product.
        hull = cv2.fillConvexPoly(np.zeros(known.pixels.shape[:2], np.uint8), cv2.convexHull(anchors.astype(int)), (1,))
        mask = cv2.dilate(hull, np.ones((25, 25), np.uint8)) > 0
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if min(width, height) < _MIN_SIDE:
        return None
    window = np.s_[top : top + height, left : left + width]
    warp = warp @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    opaque = np.dstack([query.pixels, np.ones_like(query.pixels[..., 0])])
    seen = cv2.warpPerspective(opaque, warp, (width, height), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    region = cv2.erode(seen[..., 3] * mask[window], np.ones((9, 9), np.uint8), borderValue=(0,)) > 0
    if region.sum() < 200:
        return None
    ours, theirs = (
        cv2.GaussianBlur(image, (0, 0), 1.2).astype(np.float32)
        for image in (_unbent(seen[..., :3], known.pixels[window]), known.pixels[window])
    )
    # The middle counts most: fingers and the pack's other faces lie at the edges.
    down, across = np.nonzero(region)
    centre = anchors.mean(0) - (left, top)
    core = np.exp(-(((across - centre[0]) / (0.3 * width)) ** 2) - (down / height - 0.55) ** 2 / 0.16) + 1e-6
    a, b = (grey - cv2.blur(grey, (12, 12)) for grey in (_grey(ours), _grey(theirs)))
    both, only_a, only_b = (cv2.blur(product, _CELL)[region] for product in (a * b, a * a, b * b))
    correlation = both / np.sqrt((only_a + 4) * (only_b + 4))
    pattern = np.average(correlation.clip(0) ** 4, weights=core * np.sqrt(np.maximum(only_a, only_b) + 1))
    # Shop light shifts every hue alike, so the typical shift is taken out first.
    shift = np.log((cv2.blur(ours, (5, 5))[region] + 20) / (cv2.blur(theirs, (5, 5))[region] + 20))
    shift -= shift.mean(1, keepdims=True)
    hue = ((shift - np.median(shift[::7], axis=0)) ** 2).sum(1) / _HUE_STEP
    return float(pattern), float(np.average(np.exp(-hue), weights=core))


def _unbent(seen: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A homography fits a flat label. A smooth optical flow takes up the curve of a bottle or a dented carton."""

    def contrast(pixels: np.ndarray) -> np.ndarray:
        grey = cv2.GaussianBlur(_grey(pixels), (0, 0), 1).astype(np.float32)
        grey -= cv2.blur(grey, (21, 21))
        return (128 + 50 * grey / np.sqrt(cv2.blur(grey * grey, (21, 21)) + 60)).clip(0, 255).astype(np.uint8)

    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    matcher.setFinestScale(1)
    flow = matcher.calc(contrast(known), contrast(seen), None)  # type: ignore[call-overload]
    smooth = cv2.blur(cv2.blur(flow, (19, 19)), (19, 19))
    places = np.dstack(np.meshgrid(np.arange(seen.shape[1]), np.arange(seen.shape[0]))) + smooth
    across, down = places.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(seen, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
