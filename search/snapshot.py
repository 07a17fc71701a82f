"""One consistent moment of a catalog under one model: all that a search reads."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.features import Features, Title
from packlens.indexer.loaded_model import LoadedModel, ModelLoader
from packlens.indexer.store import descriptors, gallery, models, products, profiles, titles
from packlens.indexer.store.database import Connection
from packlens.indexer.store.products import StoredProduct
from packlens.indexer.store.profiles import Profile
from packlens.records import Filters

_PAGE = 11
COMMON = 41  # A term that so many products have tells none of them.

Owners = Mapping[str, Mapping[int, float]]


@dataclass(frozen=True)
class Candidate:
    """A product, and the key and descriptor cosine of its photo nearest the query."""

    product: int
    photo: int
    cosine: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    connection: Connection
    model: LoadedModel
    filters: Filters = field(default_factory=Filters)
    _last: dict[tuple[bytes, int], list[Candidate]] = field(default_factory=dict, init=False)

    def nearest(self, vector: np.ndarray, count: int) -> list[Candidate]:
        """The nearest products that pass the filters, best first, and of variants only the nearest."""
        asked = vector.tobytes(), max(count, _PAGE)
        if asked not in self._last:  # The shortlist and the first page share one look-up.
            found = self.model.index.nearest(self.connection, vector, asked[1], self.filters)
            self._last.clear()
            self._last[asked] = _best_of_each(found.families, found.products, found.photos, found.cosines)
        return self._last[asked][:count]

    def among(self, vector: np.ndarray, product_keys: Collection[int]) -> list[Candidate]:
        """Those of some products that pass the filters, best first."""
        if not (blocks := list(descriptors.blocks(self.connection, self.model.record.key, product_keys))):
            return []
        keys, owners = (np.concatenate([block.columns[name] for block in blocks]) for name in ("key", "product"))
        cosines = np.concatenate([block.vectors @ vector for block in blocks])
        order = np.argsort(-cosines, kind="stable")
        order = order[self.model.index.passing(self.connection, keys[order], self.filters)]
        return _best_of_each(owners[order], owners[order], keys[order], cosines[order])

    def descriptor_of(self, product_key: int) -> np.ndarray:
        [block] = descriptors.blocks(self.connection, self.model.record.key, [product_key])
        return unit(block.vectors.mean(0))

    def products(self, product_keys: Collection[int]) -> list[StoredProduct]:
        return list(map(products.by_keys(self.connection, product_keys).__getitem__, product_keys))

    def titles(self, product_keys: Collection[int]) -> list[Title]:
        found = titles.of_products(self.connection, self.model.record.fingerprint, product_keys)
        return [found.get(key, Title()) for key in product_keys]

    def profiles(self, product_keys: Collection[int]) -> list[Profile]:
        return profiles.of_products(self.connection, self.model.record.key, product_keys)

    def owners(self, terms: Iterable[str]) -> Owners:
        """The products that have each term, with its weight in each. It stops at `COMMON`, however many there are."""
        return {term: profiles.having(self.connection, self.model.record.key, term, COMMON) for term in terms}

    def product_cosines(self, vector: np.ndarray, candidates: Sequence[Candidate]) -> np.ndarray:
        """(candidates,) by only the part of the descriptors that tells products apart, without category and print."""
        stored = descriptors.of_photos(self.connection, self.model.record.key, [each.photo for each in candidates])
        part = slice(self.model.calibration.trust.width)
        return unit(np.stack([stored[each.photo][part] for each in candidates])) @ unit(vector[part])

    def photos(self, photo_keys: Iterable[int]) -> dict[int, gallery.StoredPhoto]:
        """The index may be newer than this snapshot. A photo that was added since is left out."""
        return gallery.by_keys(self.connection, photo_keys)

    def features(self, digests: Iterable[str]) -> Mapping[str, Features]:
        return gallery.features_of(self.connection, digests, self.model.record.fingerprint)


@contextlib.contextmanager
def opened(loader: ModelLoader, state: models.State = "live") -> Iterator[Snapshot]:
    """Everything inside sees one model and one revision, also during a write or a swap."""
    with loader.store.read() as connection:
        model = loader.load(connection, state)
        if not len(model.index.refresh(connection)):
            raise loader.store.emptiness()
        yield Snapshot(connection, model)


def _best_of_each(groups: np.ndarray, *columns: np.ndarray) -> list[Candidate]:
    """The first row of each group. `columns` are a candidate's fields."""
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    return [Candidate(*row) for row in zip(*(column[firsts].tolist() for column in columns), strict=True)]
