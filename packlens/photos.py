"""The one decoder for every photo: upright, sRGB, on white and of bounded size."""

import contextlib
import functools
import hashlib
import io
import os
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from packlens.errors import InvalidError, PhotoError
from packlens.records import Box

PhotoSource = str | os.PathLike[str] | bytes | Image.Image

MAX_BYTES = 200_000_000
MAX_PIXELS = 260_000_000  # The largest phone sensors have 200 million.
MAX_SIDE = 1024  # Of the copy that is searched and stored. A 12-megapixel JPEG decodes to this at 1/4 scale.
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
_JPEG_END = b"\xff\xd9"
_HUGE_PIXELS = 50_000_000
_huge_decode = threading.Lock()  # One at a time, so that a few large uploads cannot fill the memory.

# A damaged EXIF block costs the photo nothing, and is no news that a user can act on.
warnings.filterwarnings("ignore", "Corrupt EXIF|Possibly corrupt EXIF|Truncated File Read", module="PIL")
pillow_heif.register_heif_opener(thumbnails=False)
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded photo, or a part of one.

    `pixels` is (height, width, 3) RGB and shows `frame`, a box in pixels of the upright original, whose
    width and height are `size`.
    """

    pixels: np.ndarray
    size: tuple[int, int]
    frame: Box
    source: bytes | Image.Image = field(repr=False)

    def part(self, box: Box) -> "Photo":
        """A box of the original, given in its pixels, with all the detail that the original has there."""
        width, height = self.size
        return decode(self.source, (box[0] / width, box[1] / height, box[2] / width, box[3] / height))


def load(source: PhotoSource) -> bytes | Image.Image:
    """Read a path; pass bytes and images through."""
    if isinstance(source, bytes | Image.Image):
        return source
    try:
        with Path(source).open("rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES) + 1)
    except OSError as error:
        raise PhotoError(f"cannot be read: {error.strerror}") from error


@contextlib.contextmanager
def named_in_errors(source: PhotoSource) -> Iterator[None]:
    """Put the photo's path, if it has one, before the cause of a `PhotoError`."""
    try:
        yield
    except PhotoError as error:
        name = "The photo" if isinstance(source, bytes | Image.Image) else os.fspath(source)
        raise PhotoError(f"{name} {error}.") from error


def content_hash(data: bytes, crop: Box | None = None) -> str:
    """The name under which a photo and its features are stored."""
    digest = hashlib.sha256(data)
    if crop:
        digest.update(repr(crop).encode())
    return digest.hexdigest()


def decode(source: PhotoSource, crop: Box | None = None) -> Photo:
    """Decode a photo, or the part of it that `crop` gives in fractions of its width and height."""
    crop = crop or WHOLE
    if not (0 <= crop[0] < crop[2] <= 1 and 0 <= crop[1] < crop[3] <= 1):
        raise InvalidError("A crop is left,top,right,bottom in fractions of the photo, such as 0.2,0,0.8,1.")
    data = load(source)
    try:
        return _decode_bytes(data, crop) if isinstance(data, bytes) else _render(data, data.copy(), crop)
    except UnidentifiedImageError as error:
        raise PhotoError(_not_an_image(data)) from error
    except Image.DecompressionBombError as error:
        raise PhotoError(f"has more than {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise PhotoError(f"is damaged or incomplete, perhaps half downloaded ({cause})") from error


def to_jpeg(pixels: np.ndarray, side: int = MAX_SIDE) -> bytes:
    """A JPEG of at most `side` pixels each way, with no metadata."""
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def _not_an_image(data: bytes | Image.Image) -> str:
    if isinstance(data, bytes) and data[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "is a web page (HTML or XML), not an image"
    return "is not an image, or is incomplete; use JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF or BMP"


def _decode_bytes(data: bytes, crop: Box) -> Photo:
    if not data:
        raise PhotoError("is an empty file")
    if len(data) > MAX_BYTES:
        raise PhotoError(f"is larger than {MAX_BYTES // 1_000_000} MB")
    try:
        return _open(data, crop)
    except OSError:
        if not data.startswith(b"\xff\xd8"):
            raise
        # A JPEG that lacks only its end marker decodes the same whatever comes before an added one.
        closed, padded = (_open(data + tail + _JPEG_END, crop) for tail in (b"", b"\x5a\xa5\x3c" * 999))
        if not np.array_equal(closed.pixels, padded.pixels):
            raise
        return closed


def _open(data: bytes, crop: Box) -> Photo:
    return _render(data, Image.open(io.BytesIO(data), formats=_FORMATS), crop)


def _render(source: bytes | Image.Image, image: Image.Image, crop: Box) -> Photo:
    width, height = image.size
    if not 0 < width * height <= MAX_PIXELS:
        raise PhotoError(f"has {width:,} × {height:,} pixels; the limit is {MAX_PIXELS:,} in all")
    if image.format in ("JPEG", "MPO"):
        # Slightly under MAX_SIDE, so that 4000 pixels decode as 1000 and not as 2000.
        share = 0.93 * MAX_SIDE / (max(width, height) * max(crop[2] - crop[0], crop[3] - crop[1]))
        image.draft(None, (max(1, int(width * share)), max(1, int(height * share))))
    with _huge_decode if image.width * image.height > _HUGE_PIXELS else contextlib.nullcontext():
        ImageOps.exif_transpose(image, in_place=True)
        if (image.width > image.height) != (width > height):
            width, height = height, width
        profile = image.info.get("icc_profile")
        if crop != WHOLE:
            left, top = int(crop[0] * image.width), int(crop[1] * image.height)
            right, bottom = round(crop[2] * image.width), round(crop[3] * image.height)
            image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
        image = _eight_bit(image)
        image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.BILINEAR, reducing_gap=1.0)
    frame = (crop[0] * width, crop[1] * height, crop[2] * width, crop[3] * height)
    return Photo(np.asarray(_srgb_on_white(image, profile)), (width, height), frame, source)


def _eight_bit(image: Image.Image) -> Image.Image:
    """An image in a mode that resamples well: L, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        peak = values.max()
        white = 65535 if peak > 255 or "16" in image.mode else 1 if image.mode == "F" and peak <= 1 else 255
        return Image.fromarray((values * np.float32(255 / white) + 0.5).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _srgb_on_white(image: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    if alpha:
        image = image.convert("RGB")
    transform = _to_srgb(profile, image.mode) if profile else None
    image = transform.apply(image) if transform else image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


@functools.lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is sRGB already, or is broken: viewers ignore those too."""
    try:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (embedded.profile.profile_description or "").startswith("sRGB"):
            return None
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(embedded, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ImageCms.PyCMSError):
        return None
