"""The closed-form starts: linear discriminant analysis with shrinkage, and ridge regression for the words.

On a frozen backbone with few photos per class the discriminant beats a logistic regression, and gradient descent
from a random start, by several points: it learns what varies between photos of one product, and ignores that.
"""

import faiss
import numpy as np

from packlens.encoder.arrays import unit

_RIDGE = 0.5  # In units of one photo's weight. From 0.3 to 1, validation mAP moves by under half a point.
# The share of its variance that a direction keeps if no products differ along it. With less, products added after
# training are found worse; with more, a shop photo added after training draws other products' shop photos.
_FLOOR = 0.2
_RIVALS, _RIVAL_SHARE = 3, 0.8  # Products are told apart by how they differ from their nearest few.


class Discriminant:
    """Of centred features (n, D) and their classes (n,), numbered from 0; -1 marks a row to leave out."""

    def __init__(self, features: np.ndarray, classes: np.ndarray) -> None:
        features, classes = features[classes >= 0], classes[classes >= 0]
        sums = np.zeros((classes.max() + 1, features.shape[1]), np.float32)
        np.add.at(sums, classes, features)
        self.means = sums / np.bincount(classes).clip(1).astype(np.float32)[:, None]
        variances, self._axes = _principal_axes(features - self.means[classes])
        self._variances = variances / max(variances.sum() / features.shape[1], 1e-9)

    def weighting(self, shrinkage: float) -> np.ndarray:
        """(D, D): the whitening, then each direction weighted by how much look-alike classes differ along it.

        For a few classes this is nearly their `projection`, and for thousands nearly the plain whitening.
        """
        means = self._whitened(self.means, shrinkage)
        rivals = means[nearest_others(means, _RIVALS)].sum(1) / _RIVALS
        squares, axes = _principal_axes(means - _RIVAL_SHARE * rivals)
        telling = squares / (squares + squares.sum() / len(axes))
        gains = np.sqrt(_FLOOR + (1 - _FLOOR) * telling) - _FLOOR**0.5
        scaling = _FLOOR**0.5 * np.eye(len(axes), dtype=np.float32) + (axes * gains) @ axes.T
        return self._whitened(scaling, shrinkage).T

    def projection(self, shrinkage: float, width: int) -> np.ndarray:
        """(D, width): the whitening, then the directions in which the classes lie furthest apart."""
        directions = _principal_axes(unit(self._whitened(self.means, shrinkage)))[1].T[:width]
        return np.pad(self._whitened(directions, shrinkage).T, [(0, 0), (0, width - len(directions))])

    def _whitened(self, rows: np.ndarray, shrinkage: float) -> np.ndarray:
        """Evens out the variation within classes. `shrinkage` is in units of its mean variance."""
        beside = shrinkage**-0.5  # The scale of directions in which nothing varied.
        return beside * rows + (rows @ self._axes * ((self._variances + shrinkage) ** -0.5 - beside)) @ self._axes.T


def nearest_others(rows: np.ndarray, count: int) -> np.ndarray:
    """(rows, at most count): the places of the other rows with the highest cosines to each."""
    rows = unit(rows)
    return faiss.knn(rows, rows, min(count + 1, len(rows)), faiss.METRIC_INNER_PRODUCT)[1][:, 1:]


def ridge(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(E, width): the linear map that takes unit-length inputs (n, E) nearest to their targets (n, width)."""
    return np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1]), inputs.T @ targets)


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums of squares (k,), largest first, and their axes (D, k), from the smaller of the two Gram matrices."""
    few = len(rows) < rows.shape[1]
    squares, axes = np.linalg.eigh(rows @ rows.T if few else rows.T @ rows)
    kept = np.flatnonzero(squares > 1e-6 * squares.max())[::-1]
    return squares[kept], unit(axes[:, kept].T @ rows).T if few else axes[:, kept]
