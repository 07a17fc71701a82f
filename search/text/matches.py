"""A set of products against the vector index's columns: which pass the filters, and how many of each kind."""

import dataclasses

import numpy as np

from packlens.indexer.store import products
from packlens.records import Filters
from packlens.search.snapshot import Snapshot
from packlens.search.text.spelling import BM25, Spelling

_FACET_VALUES = 30
_FEW = 2000  # So many keys are named to the full-text index. More are sifted from its answer.


class Matches:
    """Variants count as one product, unless `each_variant`."""

    def __init__(self, snapshot: Snapshot, product_keys: np.ndarray, *, each_variant: bool = False) -> None:
        self._snapshot = snapshot
        self._columns = snapshot.model.index.refresh(snapshot.connection).columns
        self._photos = np.flatnonzero(np.isin(self._columns["product"], product_keys))
        self._unit = "product" if each_variant else "family"
        self._passing = self._under(snapshot.filters)

    def leaders(self, scores: dict[int, float]) -> list[tuple[int, int, float]]:
        """Key, photo and score of the best of each family, among those scored that pass. `scores` is best first."""
        photos = self._passing[np.isin(self._of("product", self._passing), list(scores))][::-1]
        owners, units, sold_out = (self._of(name, photos).tolist() for name in ("product", self._unit, "sold_out"))
        known = dict(zip(owners, zip(units, photos.tolist(), sold_out, strict=True), strict=True))
        best: dict[int, tuple[int, int, float]] = {}
        for key in filter(known.__contains__, scores):
            unit, photo, is_sold_out = known[key]
            leader, _, score = best.setdefault(unit, (key, photo, scores[key]))
            # Where the words name no variant, one that can be bought stands for the product.
            if known[leader][2] and not is_sold_out and score - scores[key] < BM25:
                best[unit] = key, photo, score
        return list(best.values())

    def best_complete(self, spelling: Spelling, count: int) -> dict[int, float]:
        """Scores of enough products with every word to give `count` leaders, or of all."""
        among = self._of("product", self._passing) if len(self._passing) <= _FEW < len(spelling.complete) else None
        limit = 2 * count
        while len(scores := spelling.best_complete(limit, among)) == limit and len(self.leaders(scores)) < count:
            limit *= 8
        return scores

    def facets(self) -> dict[str, dict[str, int]]:
        """The commonest categories and brands. Each is counted under all filters but its own, to offer a choice."""
        return {name: self._counts(name) for name in ("category", "brand")}

    def _counts(self, name: str) -> dict[str, int]:
        photos = self._under(dataclasses.replace(self._snapshot.filters, **{name: ()}))  # type: ignore[arg-type]
        photos = photos[np.unique(self._of(self._unit, photos), return_index=True)[1]]
        column = self._of(name, photos)
        codes, counts = np.unique(column, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[: _FACET_VALUES + 1]
        examples = self._of("product", photos[[np.argmax(column == code) for code in codes[commonest]]]).tolist()
        stored = products.by_keys(self._snapshot.connection, examples)
        found = zip(examples, counts[commonest].tolist(), strict=True)
        named = {getattr(stored[key].product, name): count for key, count in found if key in stored}
        if name == "category":  # Its filter includes the subcategories.
            named = {top: sum(n for other, n in named.items() if products.within(other, [top])) for top in named}
        ordered = sorted(named.items(), key=lambda pair: (-pair[1], pair[0]))
        return dict([pair for pair in ordered if pair[0].strip()][:_FACET_VALUES])

    def _under(self, filters: Filters) -> np.ndarray:
        return self._photos[self._snapshot.model.index.passing(self._snapshot.connection, self._photos, filters)]

    def _of(self, column: str, photos: np.ndarray) -> np.ndarray:
        return self._columns[column].take(photos, mode="clip")  # Another thread may be growing the columns.
