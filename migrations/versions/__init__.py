"""One module per catalog format version."""
