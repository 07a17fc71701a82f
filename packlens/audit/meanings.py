"""How well a title describes a pack, by the backbone's text tower. It needs no word to be read."""

from collections.abc import Sequence

import numpy as np

from packlens.audit.inventory import Item
from packlens.encoder.arrays import unit

_TELLING_FROM = 0.09  # A cosine. English and Swedish titles of packshots give over 0.11; terse Chinese ones, 0.055.


class Meanings:
    def __init__(self, items: Sequence[Item]) -> None:
        known = [item for item in items if item.meaning is not None]
        self._centre = sum(unit(item.meaning) for item in known if item.meaning is not None) / max(1, len(known))
        self._usual = float(np.median([self._lead(item, item) for item in known])) if known else 0.0

    def fit(self, pack: Item, title: Item) -> float | None:
        """About 1 for a pack's own title, and 0 for any title. None where titles say little of this catalog's packs."""
        if title.meaning is None or self._usual < _TELLING_FROM:
            return None
        return self._lead(pack, title) / self._usual

    def gain(self, pack: Item, rival: Item) -> float:
        """How much better a pack fits a rival's title than its own."""
        theirs, own = self.fit(pack, rival), self.fit(pack, pack)
        return 0.0 if theirs is None or own is None else theirs - own

    def _lead(self, pack: Item, title: Item) -> float:
        if title.meaning is None:
            return 0.0
        return max(float(picture.visual @ (unit(title.meaning) - self._centre)) for picture in pack.pictures)
