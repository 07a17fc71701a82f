"""From a file to the pixels that are searched."""

import io
import struct
import warnings
from dataclasses import dataclass, field

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from packlens.errors import InvalidError, PhotoError
from packlens.photos import colours, files, memory
from packlens.photos.files import PhotoSource
from packlens.records import Box

MAX_PIXELS = 260_000_000  # The largest phone sensors have 200 million.
MAX_SIDE = 1024  # Of the copy that is searched and stored. A 12-megapixel JPEG decodes to this at 1/4 scale.
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
_FORMAT_NAMES = "JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF or BMP"
_JPEG_END = b"\xff\xd9"
_UPRIGHT = {  # By EXIF orientation.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Odd metadata costs the photo nothing, and one of too many pixels is refused here. No user can act on a warning.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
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


def decode(source: PhotoSource, crop: Box | None = None) -> Photo:
    """Decode a photo, or the part of it that `crop` gives in fractions of its width and height."""
    crop = crop or WHOLE
    if not (0 <= crop[0] < crop[2] <= 1 and 0 <= crop[1] < crop[3] <= 1):
        raise InvalidError("A crop is left,top,right,bottom in fractions of the photo, such as 0.2,0,0.8,1.")
    data = files.load(source)
    try:
        return _decode_bytes(data, crop) if isinstance(data, bytes) else _render(data, data.copy(), crop)
    except PhotoError:
        raise
    except UnidentifiedImageError as error:
        raise PhotoError(f"is not an image, or is incomplete; use {_FORMAT_NAMES}") from error
    except Image.DecompressionBombError as error:
        raise PhotoError(f"has more than {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # Decoders answer a file that breaks their assumptions with errors of every class.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise PhotoError(f"is damaged or incomplete, perhaps half downloaded ({cause})") from error


def to_jpeg(pixels: np.ndarray, side: int = MAX_SIDE) -> bytes:
    """A JPEG of at most `side` pixels each way, with no metadata."""
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def _decode_bytes(data: bytes, crop: Box) -> Photo:
    files.check(data)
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
    def opened() -> Image.Image:
        return Image.open(io.BytesIO(data), formats=_FORMATS)

    scale, cost = _plan(opened(), crop)
    return memory.in_turn(cost, lambda: _render(data, opened(), crop, scale))


def _plan(image: Image.Image, crop: Box) -> tuple[int, int]:
    """The scale at which to decode, and the memory that it takes."""
    width, height = image.size
    if not 0 < width * height <= MAX_PIXELS:
        raise PhotoError(f"has {width:,} × {height:,} pixels; the limit is {MAX_PIXELS:,} in all")
    scales = [1]
    if image.format in ("JPEG", "MPO"):
        # Slightly under MAX_SIDE, so that 4000 pixels decode as 1000 and not as 2000.
        share = 0.93 * MAX_SIDE / (max(width, height) * max(crop[2] - crop[0], crop[3] - crop[1]))
        spare = min(side // max(1, int(side * share)) for side in image.size)
        scales = [scale for scale in (1, 2, 4) if 2 * scale > spare] + [8]
    for scale in scales:
        if (cost := memory.needed(image, scale)) <= memory.BUDGET:
            return scale, cost
    raise PhotoError(
        f"has {width:,} × {height:,} pixels, too many to decode from this kind of file in "
        f"{memory.BUDGET // 1_000_000} MB of memory; make it smaller, or save it as a JPEG that is not progressive"
    )


def _render(source: bytes | Image.Image, image: Image.Image, crop: Box, scale: int = 1) -> Photo:
    """Each step lets go of the image before it, so that no more than two are in memory."""
    width, height = image.size
    if scale > 1:
        image.draft(None, (max(1, width // scale), max(1, height // scale)))
    image.load()
    space, turn = colours.declared(image, source), _turn(image)
    image = image if turn is None else image.transpose(turn)
    if (image.width > image.height) != (width > height):
        width, height = height, width
    if crop != WHOLE:
        left, top = int(crop[0] * image.width), int(crop[1] * image.height)
        right, bottom = round(crop[2] * image.width), round(crop[3] * image.height)
        image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    image = colours.eight_bit(image)
    image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.BILINEAR, reducing_gap=1.0)
    frame = (crop[0] * width, crop[1] * height, crop[2] * width, crop[3] * height)
    return Photo(np.asarray(colours.srgb_on_white(image, space)), (width, height), frame, source)


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Only reads the orientation. Pillow's `exif_transpose` writes every tag back, and fails on a mistyped one."""
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # The block is no EXIF at all.
        return None
