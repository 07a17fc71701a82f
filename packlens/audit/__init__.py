"""Finds what is wrong with a catalog, from its own photos and text alone."""
