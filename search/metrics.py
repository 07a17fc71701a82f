"""Retrieval and classification metrics: pure functions over arrays, each from 0 to 1."""

import numpy as np


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """AP = Σ P(k)·(R(k) − R(k−1)) for scores (n,) and a mask (n,). Tied scores share one threshold.

    It is 0 where nothing is relevant.
    """
    hits = np.sort(scores[relevant])
    if not len(hits):
        return 0.0
    contenders = np.sort(scores[scores >= hits[0]])
    hits_at_or_above = len(hits) - np.searchsorted(hits, hits)
    return float(np.mean(hits_at_or_above / (len(contenders) - np.searchsorted(contenders, hits))))


def first_rank(relevant: np.ndarray) -> float:
    """The place, from 1, of the first relevant item in a ranked mask; infinity where there is none."""
    return float(np.argmax(relevant) + 1) if np.any(relevant) else np.inf


def top_k(ranks: np.ndarray, k: int) -> float:
    return float(np.mean(ranks <= k))


def mean_reciprocal_rank(ranks: np.ndarray) -> float:
    return float(np.mean(1 / ranks))
