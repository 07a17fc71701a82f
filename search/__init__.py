"""Ranking, re-ranking, verdicts and retrieval evaluation."""
