"""Retrieval and classification metrics: pure functions over arrays, each from 0 to 1."""

import numpy as np

RECALLS = np.linspace(0.05, 1, 20)


def precisions_at_hits(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """P(k) at each relevant item, best first, for scores (n,) and a mask (n,). Tied scores share one threshold."""
    hits = np.sort(scores[relevant]).astype(float)
    contenders = np.sort(scores[scores >= hits.min(initial=np.inf)])
    hits_at_or_above = len(hits) - np.searchsorted(hits, hits)
    return (hits_at_or_above / (len(contenders) - np.searchsorted(contenders, hits)))[::-1]


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """AP = Σ P(k)·(R(k) − R(k−1)). It is 0 where nothing is relevant."""
    return float(precisions_at_hits(scores, relevant).mean()) if relevant.any() else 0.0


def curve(precisions: np.ndarray) -> np.ndarray:
    """At each of `RECALLS`, the best of `precisions_at_hits` at that recall or beyond."""
    if not len(precisions):
        return np.zeros(len(RECALLS))
    return np.maximum.accumulate(precisions[::-1])[::-1][np.ceil(RECALLS * len(precisions) - 1e-9).astype(int) - 1]


def first_rank(relevant: np.ndarray) -> float:
    """The place, from 1, of the first relevant item in a ranked mask; infinity where there is none."""
    return float(np.argmax(relevant) + 1) if np.any(relevant) else np.inf


def top_k(ranks: np.ndarray, k: int) -> float:
    return float(np.mean(ranks <= k))


def mean_reciprocal_rank(ranks: np.ndarray) -> float:
    return float(np.mean(1 / ranks))
