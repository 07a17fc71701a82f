"""One pass over a catalog, which keeps the little that the checks need of each product and photo."""

from dataclasses import dataclass, field

import faiss
import numpy as np

from packlens.audit.appearance import Appearance, appearance_of
from packlens.audit.label import Label, tokens
from packlens.encoder.arrays import unit
from packlens.indexer.store import gallery, products, titles
from packlens.indexer.store.database import batches
from packlens.indexer.store.products import StoredProduct
from packlens.records import Progress
from packlens.search.snapshot import Snapshot

_NEIGHBOURS = 12
_BLOCK = 4096


@dataclass(eq=False, slots=True)
class Item:
    """A product. `name` has the terms of its brand and title, and `label` the print on its pictures.

    `meaning` is the text tower's feature of that name, if one is stored.
    """

    id: str
    title: str
    category: str
    barcode: str
    family: int
    name: tuple[str, ...]
    label: Label = field(default_factory=Label)
    pictures: list["Picture"] = field(default_factory=list, repr=False)
    meaning: np.ndarray | None = None

    @classmethod
    def of(cls, stored: StoredProduct) -> "Item":
        product = stored.product
        name = tokens(f"{product.brand} {product.title}")
        return cls(product.id, product.title, product.category, product.barcode, stored.family, name)

    @property
    def image(self) -> str:
        return self.pictures[0].hash if self.pictures else ""

    def title_has(self, term: str) -> bool:
        """Also as two of its words run together, or misread."""
        return Label(self.name).shows(term)

    def look_alikes(self) -> dict["Item", float]:
        """Other products with the cosine of their nearest picture, nearest first."""
        found: dict[Item, float] = {}
        for picture, cosine in sorted((pair for own in self.pictures for pair in own.near), key=lambda pair: -pair[1]):
            if picture.owners[0].family != self.family:
                found.setdefault(picture.owners[0], cosine)
        return found


@dataclass(eq=False, slots=True)
class Picture:
    """One photo, however many `owners` have it. `near` are the most similar others, with their cosines."""

    hash: str
    size: tuple[int, int]
    label: Label
    appearance: Appearance | None
    owners: list[Item] = field(default_factory=list, repr=False)
    near: list[tuple["Picture", float]] = field(default_factory=list, repr=False)
    visual: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)


@dataclass(frozen=True)
class Inventory:
    items: list[Item]
    pictures: list[Picture]


def take_inventory(snapshot: Snapshot, progress: Progress) -> Inventory:
    connection, keys = snapshot.connection, products.keys(snapshot.connection)
    items, pictures = list[Item](), dict[str, Picture]()
    for chunk in batches(keys, 100):
        stored, photos = products.by_keys(connection, chunk), gallery.photos_of(connection, chunk)
        named = titles.of_products(connection, snapshot.model.record.fingerprint, chunk)
        for key in chunk:
            progress("Examining photos", len(items), len(keys))
            items.append(item := Item.of(stored[key]))
            item.meaning = named[key].meaning if key in named else None
            own = [photo.hash for photo in photos[key] if photo.hash != gallery.BLANK]
            for digest, found in snapshot.features(digest for digest in own if digest not in pictures).items():
                looks = appearance_of(gallery.image(connection, digest))
                visual = unit(found.visual).astype(np.float16)
                pictures[digest] = Picture(digest, found.size, Label.read(found.words), looks, visual=visual)
            item.pictures = [pictures[digest] for digest in own if digest in pictures]
            item.label = Label.pooled([picture.label for picture in item.pictures])
            for picture in item.pictures:
                picture.owners.append(item)
    if len(pictures) > 1:
        _link_neighbours(list(pictures.values()), progress)
    return Inventory(items, list(pictures.values()))


def _link_neighbours(pictures: list[Picture], progress: Progress) -> None:
    """By the backbone's features alone. The model's descriptors have learnt the very titles that are in doubt."""
    # Short of the mean, so that two photos alone can still be alike.
    centre = sum(picture.visual.astype(np.float32) for picture in pictures) / (len(pictures) + 1)
    index = faiss.index_factory(len(pictures[0].visual), "HNSW16,SQfp16", faiss.METRIC_INNER_PRODUCT)
    faiss.ParameterSpace().set_index_parameter(index, "efSearch", 4 * _NEIGHBOURS)

    def block(start: int) -> np.ndarray:
        return unit(np.stack([picture.visual for picture in pictures[start : start + _BLOCK]]) - centre)

    starts = range(0, len(pictures), _BLOCK)
    for start in starts:
        progress("Comparing photos", start, 2 * len(pictures))
        index.add(block(start))
    for start in starts:
        progress("Comparing photos", len(pictures) + start, 2 * len(pictures))
        cosines, places = index.search(block(start), _NEIGHBOURS + 1)
        for own, row in enumerate(zip(places.tolist(), cosines.tolist(), strict=True), start):
            pictures[own].near = [(pictures[at], cos) for at, cos in zip(*row, strict=True) if at not in (own, -1)]
