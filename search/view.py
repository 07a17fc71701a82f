"""One consistent view of a catalog under one model: all that a search reads."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from packlens.encoder.arrays import unit
from packlens.encoder.describer import Describer
from packlens.encoder.features import Features
from packlens.indexer import gallery
from packlens.indexer.gallery import StoredPhoto
from packlens.indexer.lookup import Lookup
from packlens.indexer.models import Model
from packlens.indexer.schema import descriptors, photos, products, terms
from packlens.indexer.store import batches
from packlens.records import Filters
from packlens.search.words import Profile

_PAGE = 11
_KEYS: sa.BindParameter[int] = sa.bindparam("keys", expanding=True)
# "+ 0" keeps SQLite from walking all of a model's rows in place of the few that the keys name.
_PROFILES = sa.select(terms.c.product, terms.c.term, terms.c.weight).where(
    terms.c.product.in_(_KEYS), terms.c.model + 0 == sa.bindparam("model")
)
_DESCRIPTORS = (
    sa.select(photos.c.key, photos.c.product, descriptors.c.vector)
    .join(descriptors)
    .where(photos.c.product.in_(_KEYS), descriptors.c.model + 0 == sa.bindparam("model"))
)
_HAVING_TERM = (
    sa.select(terms.c.product, terms.c.weight)
    .where(terms.c.model == sa.bindparam("model"), terms.c.term == sa.bindparam("term"))
    .limit(sa.bindparam("limit"))
)
_PHOTOS = photos.select().where(photos.c.key.in_(_KEYS))
_PHOTO_COUNTS = sa.select(photos.c.product, sa.func.count()).where(photos.c.product.in_(_KEYS)).group_by("product")
_ANY_BARCODE = sa.select(products.c.key).where(products.c.gtin > "").limit(1)


@dataclass(frozen=True)
class Candidate:
    """A product, and the key and cosine of its photo nearest the query."""

    product: int
    photo: int
    cosine: float


@dataclass(frozen=True, eq=False)
class View:
    connection: sa.Connection
    model: Model
    lookup: Lookup
    describer: Describer
    filters: Filters = field(default_factory=Filters)
    _last: dict[tuple[bytes, int], list[Candidate]] = field(default_factory=dict, init=False)

    def nearest(self, vector: np.ndarray, count: int) -> list[Candidate]:
        """The nearest products that pass the filters, best first."""
        asked = vector.tobytes(), max(count, _PAGE)
        if asked not in self._last:  # The shortlist and the first page share one look-up.
            found = self.lookup.nearest(self.connection, vector, asked[1], self.filters)
            self._last.clear()
            self._last[asked] = _best_per_product(found.photos, found.products, found.cosines)
        return self._last[asked][:count]

    def among(self, vector: np.ndarray, product_keys: Collection[int]) -> list[Candidate]:
        """Those of some products that pass the filters, best first."""
        keys, owners, vectors = self._descriptors(product_keys)
        if not len(keys):
            return []
        cosines = vectors @ vector
        order = np.argsort(-cosines, kind="stable")
        order = order[self.lookup.passing(self.connection, keys[order], self.filters)]
        return _best_per_product(keys[order], owners[order], cosines[order])

    def descriptor_of(self, product_key: int) -> np.ndarray:
        return unit(self._descriptors([product_key])[2].mean(0))

    def profiles(self, product_keys: Collection[int]) -> list[Profile]:
        found: dict[int, dict[str, float]] = defaultdict(dict)
        for keys in batches(product_keys):
            for product, term, weight in self._rows(_PROFILES, keys=keys):
                found[product][term] = weight
        return [found[key] for key in product_keys]

    def having(self, term: str, limit: int) -> dict[int, float]:
        """Up to `limit` products that have a term, with its weight in each."""
        return {row.product: row.weight for row in self._rows(_HAVING_TERM, term=term, limit=limit)}

    def photos(self, photo_keys: Iterable[int]) -> dict[int, StoredPhoto]:
        """A photo that was added after this view began is left out."""
        rows = (row for keys in batches(photo_keys) for row in self.connection.execute(_PHOTOS, {"keys": keys}))
        return {row.key: StoredPhoto(*row) for row in rows}

    def photo_counts(self, product_keys: Collection[int]) -> dict[int, int]:
        return {key: count for keys in batches(product_keys) for key, count in self._rows(_PHOTO_COUNTS, keys=keys)}

    def features(self, digests: Iterable[str]) -> Mapping[str, Features]:
        return gallery.features_of(self.connection, digests, self.model.fingerprint)

    def has_barcodes(self) -> bool:
        return self.connection.scalar(_ANY_BARCODE) is not None

    def _descriptors(self, product_keys: Collection[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = [row for keys in batches(product_keys) for row in self._rows(_DESCRIPTORS, keys=keys)]
        keys, owners = np.array([row[:2] for row in rows], int).reshape(-1, 2).T
        return keys, owners, np.array([gallery.from_blob(row.vector) for row in rows])

    def _rows(self, query: sa.Executable, **values: object) -> sa.Result:
        return self.connection.execute(query, {"model": self.model.key} | values)


def _best_per_product(photo_keys: np.ndarray, owners: np.ndarray, cosines: np.ndarray) -> list[Candidate]:
    firsts = np.sort(np.unique(owners, return_index=True)[1])
    return [Candidate(*row) for row in zip(*(a[firsts].tolist() for a in (owners, photo_keys, cosines)), strict=True)]
