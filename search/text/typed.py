"""Search by typed words: their spelling against the catalog's terms, their meaning against its photos."""

import threading
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from packlens.encoder.arrays import unit
from packlens.encoder.backbone import Backbone
from packlens.encoder.terms import terms
from packlens.errors import InvalidError
from packlens.indexer.store import changes, profiles
from packlens.indexer.store.database import batches
from packlens.search.evidence.words import resemblance
from packlens.search.snapshot import Candidate, Snapshot

MAX_LETTERS = 500
_SPELLINGS = 12  # Catalog terms tried for each typed one.
_PRODUCTS_PER_TERM = 2000
_SHORTLIST = 100
# SigLIP's text-to-photo cosines lie between about 0 and 0.2. At this weight they order products that have the
# same words, and decide alone where none has any.
_MEANING_WEIGHT = 2.0


class Vocabulary:
    """Every term of one model's catalog, kept up to date. Terms of removed products stay, and find nothing."""

    def __init__(self) -> None:
        self._terms: dict[str, None] = {}
        self._revision = changes.Revision()
        self._lock = threading.Lock()

    def spellings(self, snapshot: Snapshot, term: str) -> list[str]:
        with self._lock:
            self._catch_up(snapshot)
            close = process.extract(term, self._terms.keys(), scorer=fuzz.ratio, score_cutoff=60, limit=_SPELLINGS)
        return [spelling for spelling, _, _ in close]

    def _catch_up(self, snapshot: Snapshot) -> None:
        now = changes.revision(snapshot.connection)
        if now.number <= self._revision.number:
            return
        if (changed := changes.since(snapshot.connection, self._revision)) is None:
            self._terms = dict.fromkeys(profiles.vocabulary(snapshot.connection, snapshot.model.record.key))
        else:
            self._terms |= dict.fromkeys(term for profile in snapshot.profiles(changed) for term in profile)
        self._revision = now


class TypedQuery:
    def __init__(self, text: str, backbone: Backbone) -> None:
        if len(text) > MAX_LETTERS:
            raise InvalidError(f"Give at most {MAX_LETTERS} letters to search for.")
        self.terms = list(dict.fromkeys(terms(text)))
        self.meaning = unit(backbone.text_feature(text)) if backbone.reads_text else None

    def products(self, snapshot: Snapshot, vector: np.ndarray, count: int = 0) -> list[Candidate]:
        """The products that pass the filters and have most of the words: all, or at least `count`."""
        totals: Counter[int] = Counter()
        for term in self.terms:
            spellings, best = snapshot.model.cache(Vocabulary).spellings(snapshot, term), dict[int, float]()
            for spelling, alike in zip(spellings, resemblance([term], spellings)[0], strict=True):
                for product, weight in snapshot.having(spelling, _PRODUCTS_PER_TERM).items() if alike else ():
                    best[product] = max(best.get(product, 0), alike * weight**0.5)
            totals.update(best)
        found: list[Candidate] = []
        for keys in batches((product for product, _ in totals.most_common()), _SHORTLIST):
            found += snapshot.among(vector, keys)
            if len(found) >= max(count, _SHORTLIST):
                break
        return sorted(found, key=lambda candidate: -round(totals[candidate.product], 1))

    def scores(self, snapshot: Snapshot, candidates: Sequence[Candidate]) -> np.ndarray:
        """(candidates,) up to about 1: mostly the share of the typed words that each has."""
        scores = np.zeros(len(candidates))
        for place, profile in enumerate(snapshot.profiles([candidate.product for candidate in candidates])):
            if self.terms and profile:
                alike = resemblance(self.terms, list(profile)) * np.sqrt(list(profile.values()))
                scores[place] = alike.max(1).mean()
        if self.meaning is None:
            return scores
        photos = snapshot.photos(candidate.photo for candidate in candidates)
        features = snapshot.features(photo.hash for photo in photos.values())
        cosines = {key: unit(features[photo.hash].visual) @ self.meaning for key, photo in photos.items()}
        return 0.7 * (scores + _MEANING_WEIGHT * np.array([cosines.get(c.photo, 0) for c in candidates]))
