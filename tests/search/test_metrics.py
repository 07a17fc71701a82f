import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, label_ranking_average_precision_score, top_k_accuracy_score

from packlens.search.evaluation import metrics


def test_worked_example():
    relevant = np.array([False, True, False, True, True])
    assert metrics.average_precision(np.array([5, 4, 3, 2, 1]), relevant) == pytest.approx((1 / 2 + 2 / 4 + 3 / 5) / 3)
    assert metrics.first_rank(relevant) == 2
    ranks = np.array([1, 2, 6, np.inf])
    assert (metrics.top_k(ranks, 1), metrics.top_k(ranks, 5)) == (0.25, 0.5)
    assert metrics.mean_reciprocal_rank(ranks) == pytest.approx((1 + 1 / 2 + 1 / 6) / 4)


def test_nothing_relevant_is_a_miss():
    assert metrics.average_precision(np.array([2.0, 1.0]), np.zeros(2, bool)) == 0
    assert metrics.first_rank(np.zeros(2, bool)) == np.inf


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans()), min_size=1).filter(lambda rows: any(r for _, r in rows)))
def test_average_precision_equals_scikit_learn_also_with_ties(rows):
    scores, relevant = map(np.array, zip(*rows, strict=True))
    assert metrics.average_precision(scores, relevant) == pytest.approx(average_precision_score(relevant, scores))


def test_rank_metrics_equal_scikit_learn():
    rng = np.random.default_rng(0)
    scores, truth = rng.random((200, 12)), rng.integers(12, size=200)
    ranks = np.array([metrics.first_rank(np.argsort(-row) == label) for row, label in zip(scores, truth, strict=True)])
    assert metrics.top_k(ranks, 5) == pytest.approx(top_k_accuracy_score(truth, scores, k=5))
    expected = label_ranking_average_precision_score(np.eye(12)[truth], scores)
    assert metrics.mean_reciprocal_rank(ranks) == pytest.approx(expected)
