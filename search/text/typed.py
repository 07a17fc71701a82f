"""Words that were typed beside a photo."""

from collections.abc import Sequence

import numpy as np

from packlens.encoder.towers.backbone import Backbone
from packlens.search.snapshot import Candidate, Snapshot
from packlens.search.text.matches import Matches
from packlens.search.text.meaning import Meaning
from packlens.search.text.spelling import Spelling, check_length

_SHORTLIST = 100
_BY_MEANING = 0.6  # What a photo that just fits the words is worth, where the words themselves are worth 1.


class TypedQuery:
    """For one search: it keeps the moment of the catalog that it first meets."""

    def __init__(self, text: str, backbone: Backbone) -> None:
        check_length(text)
        self._text, self._meaning = text, Meaning(text, backbone) if backbone.reads_text else None
        self._spelling: Spelling | None = None

    def products(self, snapshot: Snapshot, vector: np.ndarray) -> list[Candidate]:
        """Products that pass the filters and have all of the words, or else most. Of equals, the nearest is first."""
        spelling = self._spelt(snapshot)
        scores = Matches(snapshot, spelling.complete).best_complete(spelling, _SHORTLIST // 2)
        scores = scores or spelling.best_partial(_SHORTLIST)
        passing = [key for key, _, _ in Matches(snapshot, np.array(list(scores)), each_variant=True).leaders(scores)]
        return sorted(snapshot.among(vector, passing[:_SHORTLIST]), key=lambda each: -round(scores[each.product], 1))

    def scores(self, snapshot: Snapshot, candidates: Sequence[Candidate]) -> np.ndarray:
        """(candidates,) from 0 to 1: the share of the words that each has, or else how well it fits their meaning."""
        keys, spelling = [candidate.product for candidate in candidates], self._spelt(snapshot)
        shares = spelling.best_partial(len(keys), keys)
        fits = self._meaning.fits(snapshot, keys) if self._meaning else {}
        spelt = np.array([shares.get(key, 0) for key in keys]).clip(0, 1)
        # Where a word stands matters to a list of results, but says little of what a photo shows.
        spelt = np.where(np.isin(keys, spelling.complete), 0.9 + 0.1 * spelt, 0.8 * spelt)
        return np.maximum(spelt, (_BY_MEANING * np.array([fits.get(key, 0) for key in keys])).clip(0, 0.8))

    def _spelt(self, snapshot: Snapshot) -> Spelling:
        self._spelling = self._spelling or Spelling(snapshot.connection, snapshot.model, self._text)
        return self._spelling
