"""The memory budget for decoding. A file of a few bytes can unpack to gigabytes, so its header decides."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin

T = TypeVar("T")

BUDGET = 520_000_000  # Bytes for one photo: enough for a phone's 50-megapixel HEIC.
_SMALL = 24_000_000
# Measured peaks in bytes per pixel: the decoder's buffers, Pillow's image, and the copy that turning or cropping makes.
_BYTES = {"WEBP": 17, "AVIF": 18, "HEIF": 10}
_PLAIN_BYTES, _DEEP_BYTES, _FULL_PLANES_BYTES = 9, 7, 5

_few_small = threading.Semaphore(4)
_one_large = threading.Lock()


def needed(image: Image.Image, scale: int = 1) -> int:
    """Bytes to decode an image that was just opened. A JPEG can be decoded at a `scale` of 1/2, 1/4 or 1/8."""
    per_pixel = _BYTES.get(image.format or "", _PLAIN_BYTES)
    if image.mode.startswith(("I", "F")) or image.info.get("bit_depth", 8) > 8:
        per_pixel += _DEEP_BYTES
    if image.format == "HEIF" and (image.info.get("chroma", 420) > 420 or image.has_transparency_data):
        per_pixel += _FULL_PLANES_BYTES
    # The margin pays for the tables per row and column, which outweigh the pixels of a very thin image.
    return per_pixel * (image.width // scale + 8) * (image.height // scale + 8) + _held_whole(image)


def in_turn(cost: int, decode: Callable[[], T]) -> T:
    """Runs `decode` when there is room for `cost` bytes. Small photos never wait for a large one."""
    if cost <= _SMALL:
        with _few_small:
            return decode()
    # malloc keeps what a living thread has freed for that thread, so a server's threads would each hoard a share.
    with _one_large, ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(decode)
        if error := outcome.exception():
            traceback.clear_frames(error.__traceback__)  # They hold the pixels.
        return outcome.result()


def _held_whole(image: Image.Image) -> int:
    """Bytes of what a decoder holds at full size, however small the image that comes out."""
    if isinstance(image, JpegImagePlugin.JpegImageFile) and (image.info.get("progressive") or _is_planar(image)):
        blocks = [across * down for _, across, down, _ in image.layer]
        return 2 * image.width * image.height * sum(blocks) // max(blocks)  # The coefficients, until the last scan.
    if isinstance(image, TiffImagePlugin.TiffImageFile) and image.info.get("compression") != "raw":
        tags, names = image.tag_v2, ExifTags.Base
        rows = tags.get(names.TileLength) or min(tags.get(names.RowsPerStrip, 2**32), tags[names.ImageLength])
        return 8 * int(rows) * int(tags.get(names.TileWidth) or tags[names.ImageWidth])  # One tile or strip.
    return 0


def _is_planar(image: JpegImagePlugin.JpegImageFile) -> bool:
    """Whether the header of the first scan, which Pillow has just read past, is too short to name every colour."""
    assert image.fp
    length = 8 + 2 * image.layers
    image.fp.seek(-length, 1)
    return not image.fp.read(length).startswith(b"\xff\xda")
