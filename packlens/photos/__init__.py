"""The one decoder for every photo: upright, sRGB, on white, of bounded size and in bounded memory."""

from packlens.photos.decoder import MAX_PIXELS, MAX_SIDE, WHOLE, Photo, decode, to_jpeg
from packlens.photos.files import MAX_BYTES, PhotoSource, content_hash, load, named_in_errors

__all__ = [
    "MAX_BYTES",
    "MAX_PIXELS",
    "MAX_SIDE",
    "WHOLE",
    "Photo",
    "PhotoSource",
    "content_hash",
    "decode",
    "load",
    "named_in_errors",
    "to_jpeg",
]
