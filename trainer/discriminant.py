"""The closed-form start of the visual branch: linear discriminant analysis with shrinkage.

On a frozen backbone with few photos per class it beats a logistic regression, and gradient descent from a
random start, by several points: it learns what varies between photos of one product, and ignores that.
"""

import numpy as np

from packlens.encoder.arrays import unit


class Discriminant:
    """Of centred features (n, D) and their classes (n,), numbered from 0; -1 marks a row to leave out."""

    def __init__(self, features: np.ndarray, classes: np.ndarray) -> None:
        features, classes = features[classes >= 0], classes[classes >= 0]
        sums = np.zeros((classes.max() + 1, features.shape[1]), np.float32)
        np.add.at(sums, classes, features)
        self.means = sums / np.bincount(classes).clip(1).astype(np.float32)[:, None]
        scatter = features - self.means[classes]
        variances, self._axes = np.linalg.eigh(scatter.T @ scatter)
        self._variances = variances.clip(0) / max(variances.mean(), 1e-9)

    def whitening(self, shrinkage: float) -> np.ndarray:
        """(D, D): evens out the variation within classes. `shrinkage` is in units of its mean variance."""
        return (self._axes / np.sqrt(self._variances + shrinkage)) @ self._axes.T

    def projection(self, shrinkage: float, width: int) -> np.ndarray:
        """(D, width): the whitening, then the directions in which the classes lie furthest apart."""
        whitening = self.whitening(shrinkage)
        directions = np.linalg.svd(unit(self.means @ whitening), full_matrices=False)[2][:width]
        return np.pad(whitening @ directions.T, [(0, 0), (0, width - len(directions))])
