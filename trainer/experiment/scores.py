"""The paper's figures for one trained network, in percent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.search.evaluation.metrics import average_precision
from packlens.search.evaluation.ranking import SearchSet
from packlens.trainer.examples import Example
from packlens.trainer.fusion.closed_form import Fitted

MEASURES = ("classification_map", "accuracy", "retrieval_map", "retrieval_top1")


@dataclass(frozen=True, eq=False)
class Tested:
    """A network's training and test photos, with the features that it is to see."""

    fitted: Fitted
    train: Sequence[Example]
    test: Sequence[Example]

    def scores(self, levels: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """`MEASURES` for each of the levels that the network has a head for."""
        queries = self.fitted.descriptors(self.test, queries=True)
        catalog = self.fitted.descriptors(self.train, queries=False)
        found: dict[str, tuple[float, ...]] = {}
        for level in levels:
            known, truth = (np.array([getattr(e, level) for e in side]) for side in (self.train, self.test))
            labelled = truth != ""
            if level in self.fitted.network.levels and labelled.any():
                chances = self.fitted.probabilities(self.test, level)[labelled]
                found[level] = (
                    *classification(chances, np.unique(known[known != ""]), truth[labelled]),
                    *retrieval(queries[labelled], catalog, truth[labelled], known),
                )
        return found


def classification(chances: np.ndarray, classes: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """mAP over the test photos' classes, and accuracy, for chances (photos, classes). An unlearnt class scores 0."""
    columns = dict(zip(classes, chances.T, strict=True))
    precisions = [
        average_precision(columns[name], truth == name) if name in columns else 0 for name in np.unique(truth)
    ]
    return 100 * float(np.mean(precisions)), 100 * float(np.mean(classes[chances.argmax(1)] == truth))


def retrieval(queries: np.ndarray, catalog: np.ndarray, truth: np.ndarray, known: np.ndarray) -> tuple[float, float]:
    """mAP and top-1 of ranking the catalog's descriptors by cosine."""
    ranked = SearchSet([catalog], {"": known.tolist()}).rank(queries, [{"": [label]} for label in truth.tolist()])
    precision, first = np.mean([(each[""].precision, each[""].first_right) for each in ranked], 0)
    return 100 * float(precision), 100 * float(first)
