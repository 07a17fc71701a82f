"""A reader for each kind of shop export."""
