"""A photo as a file: its bytes, its name, and what can be wrong with it before any pixel is decoded."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from packlens.errors import PhotoError
from packlens.records import Box

PhotoSource = str | os.PathLike[str] | bytes | Image.Image

MAX_BYTES = 200_000_000
_MOST_BOXES = 100  # A photo has a handful at the top level.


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


def check(data: bytes) -> None:
    if not data:
        raise PhotoError("is an empty file")
    if len(data) > MAX_BYTES:
        raise PhotoError(f"is larger than {MAX_BYTES // 1_000_000} MB")
    if data[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise PhotoError("is a web page (HTML or XML), not an image")
    if data[4:8] == b"ftyp" and _is_cut(data):
        raise PhotoError("is incomplete, perhaps half downloaded")


def _is_cut(heif: bytes) -> bool:
    """Whether the box with the pixels runs past the file's end. libheif paints the missing tiles green."""
    start = 0
    for _ in range(_MOST_BOXES):
        size, kind = int.from_bytes(heif[start : start + 4]), heif[start + 4 : start + 8]
        start += int.from_bytes(heif[start + 8 : start + 16]) if size == 1 else size
        if start >= len(heif):
            return start > len(heif) and kind == b"mdat"
    return False
