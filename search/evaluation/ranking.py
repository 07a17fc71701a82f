"""Ranks every photo of a search set by descriptor cosine. All retrieval figures come from here."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.arrays import unit
from packlens.indexer.store.database import batches
from packlens.search.evaluation import metrics

_SCORES_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Ranking:
    """Of one query: its average precision, whether the nearest photo is right, and its precision-recall curve."""

    precision: float
    first_right: bool
    curve: np.ndarray


class SearchSet:
    """`blocks` are descriptors (photos, width), kept at half precision. `labels` has each photo's by level."""

    def __init__(self, blocks: Iterable[np.ndarray], labels: Mapping[str, Sequence[str]]) -> None:
        self._blocks = [unit(block).astype(np.float16) for block in blocks]
        self._photos: dict[tuple[str, str], list[int]] = {}
        for level, names in labels.items():
            for photo, name in enumerate(names):
                self._photos.setdefault((level, name), []).append(photo)

    def has(self, level: str, label: str) -> bool:
        return (level, label) in self._photos

    def rank(
        self, queries: np.ndarray, truths: Sequence[Mapping[str, Collection[str]]]
    ) -> Iterator[dict[str, Ranking]]:
        """For descriptors (queries, width), and each one's right labels by level."""
        size = sum(map(len, self._blocks))
        for rows in batches(range(len(queries)), max(1, _SCORES_AT_ONCE // size)):
            cosines = np.hstack([unit(queries[rows]) @ block.astype(np.float32).T for block in self._blocks])
            for row, scores in zip(rows, cosines, strict=True):
                yield {level: self._ranking(scores, level, labels) for level, labels in truths[row].items()}

    def _ranking(self, scores: np.ndarray, level: str, labels: Collection[str]) -> Ranking:
        relevant = np.zeros(len(scores), bool)
        relevant[[photo for label in labels for photo in self._photos.get((level, label), ())]] = True
        precisions = metrics.precisions_at_hits(scores, relevant)
        average = float(precisions.mean()) if len(precisions) else 0.0
        return Ranking(average, bool(relevant[scores.argmax()]), metrics.curve(precisions))
