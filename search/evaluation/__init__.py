"""Metrics, and the one ranking that they score."""
