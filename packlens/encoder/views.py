"""Synthetic shelf views of a packshot: what a shopper's photo of the same product might look like."""

from collections.abc import Iterable

import cv2
import numpy as np

from packlens.encoder.arrays import resized

# Every packshot gets a few, which in a large catalog do nearly as well as 16. Training tops a small catalog up.
FEW_VIEWS, VIEWS = 2, 16
_BACKDROP_TOLERANCE = 14  # Grey levels; above JPEG noise on a plain backdrop.


def cut_out(pixels: np.ndarray) -> np.ndarray:
    """The product of a packshot as RGBA, trimmed. A photo without a plain backdrop is taken whole."""
    mask = product_mask(pixels)
    mask = np.full(pixels.shape[:2], 255, np.uint8) if mask is None else mask
    x, y, width, height = cv2.boundingRect(mask)
    return np.dstack([pixels, mask])[y : y + height, x : x + width]


def product_mask(pixels: np.ndarray) -> np.ndarray | None:
    """(height, width), 255 on the product of a packshot."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    backdrop = np.median(border, axis=0)
    plain = (np.abs(border - backdrop).max(axis=1) <= _BACKDROP_TOLERANCE).mean()
    # A tight crop touches the border, so a white one need not be whole. Grey bars beside a scene are padding.
    if plain < (0.5 if backdrop.min() > 230 else 0.9):
        return None
    differs = 255 - cv2.inRange(pixels, backdrop - _BACKDROP_TOLERANCE, backdrop + _BACKDROP_TOLERANCE)
    outlines = cv2.findContours(cv2.medianBlur(differs, 3), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines or min(cv2.boundingRect(points := np.concatenate(outlines))[2:]) < 16:
        return None
    # The hull keeps the white parts of a white carton, which a flood fill would eat.
    return cv2.fillConvexPoly(np.zeros_like(differs), cv2.convexHull(points), (255,))


def shelf_views(product: np.ndarray, seeds: Iterable[int] = range(VIEWS)) -> list[np.ndarray]:
    """Every product gets the same poses and scenes, so that chance does not set two products' views apart."""
    return [shelf_view(_turned(product, seed) if seed % 4 == 3 else product, seed) for seed in seeds]


def shelf_view(product: np.ndarray, seed: int, side: int = 224) -> np.ndarray:
    """(side, side, 3): the RGBA product tilted, partly held and dimly lit before a blurred shelf."""
    rng, scenery = np.random.default_rng(seed).spawn(2)
    scene = _shelf(product, scenery, side)
    scale = side * rng.uniform(0.6, 1.05) / max(product.shape[:2])
    product = resized(product, product.shape[1] * scale, product.shape[0] * scale)
    height, width = product.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    outline = (corners - (width / 2, height / 2)) * (rng.uniform(0.8, 1.2), 1)
    # Seen from above or from one side, the far edge is the shorter.
    outline /= 1 + outline @ (np.array([rng.normal(0, 0.12) / width, rng.normal(0.15, 0.22) / height]))[:, None]
    angle = rng.normal(0, 0.28)
    outline = outline @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    outline += side * rng.normal(0.5, 0.05, 2)
    warp = cv2.getPerspectiveTransform(corners, outline.astype(np.float32))
    placed = cv2.warpPerspective(product, warp, (side, side)).astype(np.float32)
    scene += (placed[..., :3] * rng.uniform(0.72, 1) - scene) * (placed[..., 3:] / 255)
    if rng.random() < 0.7:
        _draw_hand(scene, outline, rng)
    ramp = np.linspace(-1, 1, side, dtype=np.float32)
    light = 1 + rng.normal(0, 0.1) * ramp[:, None, None] + rng.normal(0, 0.1) * ramp[None, :, None]
    warmth = rng.uniform(-0.03, 0.14)
    scene *= light * (rng.uniform(0.8, 1.05) * np.array([1, 1 - warmth / 2, 1 - warmth * 1.3], np.float32))
    return cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.2, 0.7)).clip(0, 255).astype(np.uint8)


def _turned(product: np.ndarray, seed: int) -> np.ndarray:
    """The pack seen from a corner: its front squeezed, beside a side face in its colours with small print."""
    rng, height = np.random.default_rng(seed), 192
    product = resized(product, max(16, min(1000, product.shape[1] * height / len(product))), height)
    width, shoulder, front = product.shape[1], int(height * rng.uniform(0.12, 0.25)), rng.uniform(0.35, 0.7)
    face = product[..., :3].copy()
    face[shoulder:] = cv2.resize(resized(face[shoulder:], 2, int(rng.integers(2, 6))), (width, height - shoulder))
    for baseline in range(shoulder + 6, height - 6, 5):
        line = "".join(rng.choice(list("aeionrstlm  "), 64))[: width // 4] * (rng.random() < 0.6)
        cv2.putText(face, line, (width // 8, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.17, (60, 60, 60), 1, cv2.LINE_AA)
    faces = [resized(product[..., :3], width * front, height), resized(face, width * (1.15 - front), height)]
    joined = np.hstack(faces[:: 1 if seed % 8 < 4 else -1])
    return np.dstack([joined, resized(product[..., 3], joined.shape[1], height)])


def _shelf(product: np.ndarray, rng: np.random.Generator, side: int) -> np.ndarray:
    """Rows of recoloured copies stand in for other goods, so that a view depends on its packshot alone."""
    canvas = np.full((2 * side, 2 * side, 3), rng.uniform(30, 170), np.float32)
    row = int(side * rng.uniform(0.25, 0.55))
    small = resized(product[::-1, ::-1, :3], row * rng.uniform(0.3, 0.6), row * 0.8).astype(np.float32)
    height, width = small.shape[:2]
    for top in range(0, 2 * side - row, row):
        for left in range(0, 2 * side - width, width + 2):
            if left == 0 or rng.random() < 0.4:
                shuffled = np.roll(small[..., rng.permutation(3)], rng.integers(height), axis=0)
                goods = 0.6 * shuffled * rng.uniform(0.4, 1, 3) + 0.4 * rng.uniform(0, 255, 3)
            canvas[top : top + height, left : left + width] = goods * rng.uniform(0.7, 1)
        canvas[top + height + 2 : top + row - 2] = rng.uniform(150, 235)
    canvas = 0.45 * canvas + 0.55 * canvas.mean(2, keepdims=True)
    turn = cv2.getRotationMatrix2D((side, side), rng.normal(0, 18), 1) - np.array([0, 0, side / 2])
    return cv2.GaussianBlur(cv2.warpAffine(canvas, turn, (side, side)), (0, 0), side / 224 * rng.uniform(0.7, 2))


def _draw_hand(scene: np.ndarray, outline: np.ndarray, rng: np.random.Generator) -> None:
    side = len(scene)
    top, bottom, outwards = (outline[0], outline[3], -1) if rng.random() < 0.7 else (outline[1], outline[2], 1)
    grip = top + (bottom - top) * rng.uniform(0.5, 0.8)
    skin = np.array([205, 145, 115]) * rng.uniform(0.45, 1.05)
    palm = grip + side * np.array([0.08 * outwards, 0.1])
    wrist = palm + side * np.array([0.4 * outwards, 0.45])
    thumb = grip - side * np.array([0.06 * outwards, 0.08])
    for end, thickness, shade in ((wrist, 0.19, 0.9), (thumb, 0.07, 1)):
        cv2.line(scene, palm.astype(int), end.astype(int), (skin * shade).tolist(), int(side * thickness))
