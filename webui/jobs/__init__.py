"""Imports, training runs and evaluations, each in a process of its own."""
