"""From what an image cell says to an absolute path or a URL."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

from packlens.errors import PhotoError

OUTSIDE = "the image is outside the uploaded folder. Use a URL or a path inside that folder"
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif"),
    *(".tif", ".tiff", ".bmp", ".heic", ".heif", ".hif", ".avif"),
)

_SECRET = re.compile(r"(?i)key|token|secret|pass|pwd|auth|sig|credential|expires|^x-(amz|goog)-")


def looks_like_image(text: str) -> bool:
    return text.partition("?")[0].lower().endswith(SUFFIXES)


def is_url(location: str) -> bool:
    """Whether a photo is downloaded rather than read from a disk."""
    return location[:8].lower().startswith(("http://", "https://"))


def without_login(location: str) -> str:
    """A URL without its user and password, for messages and ids."""
    return re.sub(r"^(\w+://)(?:[^/?#]*|[^/?#:]*:(?!\d*/)[^@]*)@", r"\1", location)


def without_secrets(url: str) -> str:
    """A URL that stays the same when its key is renewed. A hash stands for the rest of its query."""
    address, _, query = without_login(url).partition("#")[0].partition("?")
    scheme, mark, rest = address.partition("://")
    pairs = sorted(pair for pair in parse_qsl(query, keep_blank_values=True) if not _SECRET.search(pair[0]))
    return scheme.lower() + mark + rest + (f"#{hashed(repr(pairs))}" if pairs else "")


def without_version(url: str) -> str:
    """Shops' image hosts add a version to a photo's URL, and count it up when the photo is corrected."""
    return re.sub(r"\?v(?:er)?=[\w.]+$", "", url)


def hashed(text: str, digits: int = 8) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:digits]


def is_absolute(location: str) -> bool:
    """Whether it is a URL or a path from the root, on any system. Either may tell a server's layout or a secret."""
    return bool(re.match(r"(?i)[/\\]|[a-z]:[/\\]|file:|[a-z][a-z0-9+.-]+://", location))


def split_urls(cell: str) -> list[str]:
    """The images of one cell. Only URLs are split, because a file's name may hold any separator."""
    if is_url(cell):
        return re.split(r"(?i)(?<![\s,;|])[\s,;|]+(?=https?://)", cell)
    return [cell] if cell else []


def is_inside(location: str, folder: Path) -> bool:
    """Whether a path is within a folder once its links are followed."""
    return Path(os.path.realpath(location)).is_relative_to(os.path.realpath(folder))


def locate(image: str, folder: str, confine: Path | None) -> str:
    """Resolve an image cell against its table's absolute folder, without opening the image. A feed has no folder."""
    if "\0" in image:
        raise PhotoError("the image's name holds a NUL character")
    if is_url(image):
        return image
    if image[:5].lower() == "gs://":
        return "https://storage.googleapis.com/" + quote(image[5:])
    if not folder:
        raise PhotoError("a feed may name only http(s) images")
    if local := re.match(r"(?i)file:(?://(?:localhost)?)?(?:/(?=[a-z]:))?", image):
        image = unquote(image[local.end() :]).replace("\0", "")
    elif scheme := re.match(r"(?i)([a-z][a-z0-9+.-]+)://|(data):", image):
        raise PhotoError(f"'{scheme[1] or scheme[2]}:' images cannot be fetched. Use a path or an http(s) URL")
    if not image.startswith("/"):
        image = image.replace("\\", "/")
    # os.path, because pathlib would be most of the time that a million rows take.
    location = os.path.normpath(os.path.join(folder, image))  # noqa: PTH118
    if confine is not None and not is_inside(location, confine):
        raise PhotoError(OUTSIDE)
    return location
