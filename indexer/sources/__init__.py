"""Readers for folders, tables and feeds."""
