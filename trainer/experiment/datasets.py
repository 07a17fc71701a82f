"""Labelled data sets on disk: the paper's two layouts, class folders and tables."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packlens.errors import SourceError
from packlens.indexer.sources import Folders, read_queries, read_source
from packlens.indexer.store.products import folded
from packlens.records import PhotoLink

FOLDS = 3
_PHOTO_FOLDERS = (".", "images", "data", "data/JPEGImages")  # Where the paths of a split file may begin.
_UNLABELLED = "x"


@dataclass(frozen=True)
class Item:
    """A labelled photo, and the file that lists it. `text` is its product's brand and title."""

    link: PhotoLink
    listed_in: Path
    product: str
    category: str
    text: str = ""

    @property
    def place(self) -> str:
        return f"{self.listed_in}, row {self.link.row}" if self.link.row else str(self.listed_in)


@dataclass(frozen=True)
class Dataset:
    """`splits` are pairs of training and test photos. Without any, `whole` is to be cut into folds.

    `levels` are the kinds of label that the test photos have, the finest first.
    """

    splits: tuple[tuple[list[Item], list[Item]], ...]
    whole: list[Item]
    levels: tuple[str, ...]

    @property
    def items(self) -> list[Item]:
        return [*self.whole, *(item for split in self.splits for side in split for item in side)]


def read_dataset(
    path: Path, queries: Path | None = None, columns: Mapping[str, str] | None = None, folders: Folders | None = None
) -> Dataset:
    """With `queries`, `path` is the training side of one split. So is a folder's train.csv beside its test.csv."""
    if queries is None and (path / "classes.txt").is_file() and (splits := _paper_splits(path)):
        return Dataset(splits, [], ("category",))
    if queries is None and (path / "train.csv").is_file() and (path / "test.csv").is_file():
        path, queries = path / "train.csv", path / "test.csv"
    listing = read_source(path, columns=columns, folders=folders)
    if listing.problems:
        raise SourceError(f"{listing.problems[0]}. An experiment needs every row.")
    items = [
        Item(
            link, path, entry.product.id, folded(entry.product.category), f"{entry.product.brand} {entry.product.title}"
        )
        for entry in listing.entries
        for link in entry.photos
    ]
    if queries is None:
        return Dataset((), items, _levels_for_folds(path, items))
    tests = [
        Item(query.link, queries, query.product, folded(query.category))
        for query in read_queries(queries, columns=columns, folders=folders)
    ]
    levels = tuple(level for level in ("product", "category") if any(getattr(item, level) for item in tests))
    return Dataset(((items, tests),), [], levels)


def _levels_for_folds(path: Path, items: Sequence[Item]) -> tuple[str, ...]:
    """Products are the classes where most photos share theirs with another photo."""
    categories = ("category",) if any(item.category for item in items) else ()
    shared = sum(count for count in Counter(item.product for item in items).values() if count > 1)
    levels = ("product", *categories) if 2 * shared > len(items) or not categories else categories
    sizes = Counter(getattr(item, levels[0]) for item in items)
    if small := [f"{name} has {size}" for name, size in sizes.items() if name and size < FOLDS]:
        more = f", and {len(small) - 5:,} more" if len(small) > 5 else ""
        raise SourceError(
            f"{path}: {FOLDS} folds need {FOLDS} photos of each {levels[0]}, but {', '.join(small[:5])}{more}. "
            "Add photos, leave these out, or give --queries."
        )
    return levels


def _paper_splits(root: Path) -> tuple[tuple[list[Item], list[Item]], ...]:
    """Of Drink Bottle or Con-Text; none where the folder has no split files."""
    classes = [line.strip() for line in _text(root / "classes.txt").splitlines() if line.strip()]

    def side(file: Path, rows: Iterable[tuple[int | None, str, str]]) -> list[Item]:
        items = [_item(root, file, classes, *row) for row in rows if row[2] != _UNLABELLED]
        if not items:
            raise SourceError(f"{file}: lists no labelled photos.")
        return items

    if files := sorted([*root.glob("split_?.json"), *root.glob("data/split_?.json")]):
        return tuple((side(file, _json_rows(file, "train")), side(file, _json_rows(file, "test"))) for file in files)
    pairs = [(folder / "train.txt", folder / "test.txt") for folder in sorted(root.glob("split?"))]
    return tuple((side(train, _text_rows(train)), side(test, _text_rows(test))) for train, test in pairs)


def _item(root: Path, file: Path, classes: Sequence[str], row: int | None, name: str, label: str) -> Item:
    found = next((path for folder in _PHOTO_FOLDERS if (path := root / folder / name).is_file()), None)
    place = f"{file}, row {row}" if row else file
    if found is None:
        raise SourceError(f"{place}: the photo {name} is not in {root}.")
    if not (label.isdecimal() and 1 <= int(label) <= len(classes)):
        raise SourceError(f"{place}: the class '{label}' of {name} is not a number from 1 to {len(classes)}.")
    return Item(PhotoLink(str(found.resolve()), row), file, name, folded(classes[int(label) - 1]))


def _json_rows(file: Path, side: str) -> list[tuple[None, str, str]]:
    try:
        return [(None, name, str(label)) for name, label in json.loads(_text(file))[side].items()]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SourceError(f'{file}: is not JSON with a "{side}" object of paths and classes.') from error


def _text_rows(file: Path) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(_text(file).splitlines(), 1):
        if fields := line.strip().rsplit(maxsplit=1):
            if len(fields) != 2:
                raise SourceError(f"{file}, row {number}: is not a path and a class.")
            yield number, fields[0], fields[1]


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SourceError(f"{file}: cannot be read: {error.strerror}.") from error
