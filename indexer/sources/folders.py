"""A folder of photos, whose subfolders name categories and products."""

import os
import re
import unicodedata
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Literal

from packlens.errors import SourceError
from packlens.indexer.sources import limits
from packlens.indexer.sources.locations import OUTSIDE, SUFFIXES, is_inside
from packlens.records import Coverage, Entry, Listing, PhotoLink, Problem, Product

Folders = Literal["category", "product"]
"""What a photo's folder names where it is the only level."""

# The bins, snapshots and thumbnails that operating systems and file servers keep among a user's folders.
_SYSTEM_FOLDERS = re.compile(
    r"(?i)[#@$~](?:recycle(?:\.bin)?|(?:recently-)?snapshots?|eaDir|tmp|sharebin|transcode|__thumb)|recycler"
    r"|__MACOSX|System Volume Information|lost\+found|Network Trash Folder|Temporary Items"
)


def read_folder(root: Path, folders: Folders | None, confine: Path | None) -> Listing:
    """The products of a folder. A photo's own depth decides its id, so other files never change it."""
    problems: list[Problem] = []
    entries: list[Entry] = []
    layouts: set[str] = set()
    for parts, photos in walk(root, confine, problems):
        product, category = labels(parts, folders)
        layouts.add("category/" * bool(category) + "product/" * bool(product) + "photo")
        if product:
            links = tuple(PhotoLink(location) for _, location in photos)
            entries.append(Entry(Product(product, parts[-1], category=category), links))
        else:
            prefix = category and f"{category}/"
            entries.extend(
                Entry(Product(prefix + name, name.rpartition(".")[0], category=category), (PhotoLink(at),))
                for name, at in photos
            )
    if not entries:
        raise no_photos(root, problems)
    kind = "flat folder" if layouts == {"photo"} else "folder of " + " and ".join(sorted(layouts))
    return Listing(kind, tuple(entries), tuple(problems), coverage=Coverage(guessed=True), folder=str(root))


def no_photos(root: Path, problems: list[Problem]) -> SourceError:
    return SourceError(str(problems[0]) if problems else f"{root}: holds no photos.")


def labels(parts: tuple[str, ...], folders: Folders | None) -> tuple[str, str]:
    """The product id, if the folder is a product's, and the category."""
    if len(parts) > 1 or folders == "product":
        return "/".join(parts), "/".join(parts[:-1])
    return "", "/".join(parts)


def walk(
    root: Path, confine: Path | None, problems: list[Problem]
) -> Iterator[tuple[tuple[str, ...], list[tuple[str, str]]]]:
    """Each folder that holds photos: its names below the root, and its photos' names and paths."""
    pending: list[tuple[str, tuple[str, ...], tuple[str, ...]]] = [(str(root), (), (str(root),))]
    seen = 0
    while pending:
        folder, parts, trail = pending.pop()
        try:
            with os.scandir(folder) as scan:
                children = sorted(scan, key=attrgetter("name"))
        except OSError as error:
            problems.append(Problem(folder, None, "", f"the folder cannot be read: {error.strerror}"))
            continue
        seen += len(children)
        limits.enforce(root, seen, limits.MAX_ROWS, "files")
        photos, subfolders = [], []
        for child in children:
            name = unicodedata.normalize("NFC", child.name)
            if name.startswith(".") or _SYSTEM_FOLDERS.fullmatch(name):
                continue
            is_photo = name.lower().endswith(SUFFIXES)
            if cause := _fault(child, is_photo, confine):
                problems.append(Problem(os.fsencode(child.path).decode(errors="replace"), None, "", cause))
            elif _is_folder(child):
                if real := _real_path(child, trail):
                    subfolders.append((child.path, (*parts, name), (*trail, real)))
            elif is_photo:
                photos.append((name, child.path))
        if photos:
            yield parts, photos
        pending.extend(reversed(subfolders))


def _real_path(child: os.DirEntry[str], trail: tuple[str, ...]) -> str:
    """Where a subfolder really is, or "" for a link back into the real paths that led to it."""
    if not child.is_symlink():
        return trail[-1].rstrip(os.sep) + os.sep + child.name
    real = os.path.realpath(child.path)
    return "" if any(Path(step).is_relative_to(real) for step in trail) else real


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:
        return False


def _fault(child: os.DirEntry[str], is_photo: bool, confine: Path | None) -> str:
    if child.is_symlink():
        if confine is not None and not is_inside(child.path, confine):
            return OUTSIDE
        if not is_photo and not os.path.exists(child.path):  # noqa: PTH110 (Path.exists can raise)
            return "the link leads nowhere. Mend or remove it"
    if child.name.encode(errors="replace").decode() != child.name and (is_photo or _is_folder(child)):
        return "the name is not UTF-8. Rename it"
    return ""
