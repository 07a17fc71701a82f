"""From pixels to words, and from words to vectors."""
