"""Fits the fusion network to examples. Nothing here knows of a catalog."""
