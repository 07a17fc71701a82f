"""A shopper's photo travels in their page, so that they can refine and page while the server keeps nothing."""

import base64
import binascii
from dataclasses import dataclass

from packlens import photos
from packlens.errors import InvalidError

_AS_IT_IS = 1_500_000  # Bytes. A photo that the browser has shrunk is smaller.
MAX_FIELD = 2 * _AS_IT_IS + 1_000_000
_SHOWN_SIDE = 720


@dataclass(frozen=True)
class Carried:
    """Both in base64: `field` for the form to send back, and `preview`, an upright JPEG for any browser."""

    field: str
    preview: str

    @property
    def digest(self) -> str:
        return photos.content_hash(self.field.encode())


def carry(photo: bytes) -> Carried:
    pixels = photos.decode(photo).pixels
    copies = (photo if len(photo) <= _AS_IT_IS else photos.to_jpeg(pixels), photos.to_jpeg(pixels, _SHOWN_SIDE))
    return Carried(*(base64.b64encode(copy).decode() for copy in copies))


def brought_back(field: str) -> bytes:
    try:
        return base64.b64decode(field, validate=True)
    except (binascii.Error, ValueError) as error:
        raise InvalidError("The photo did not arrive whole. Choose it again.") from error
